"""What every store does. Each test runs on SQLite, PostgreSQL and Neo4j."""

from functools import partial

import pytest

from factmill.streams.stores import Overtaken
from factmill.streams.stores.contract import Position
from factmill.streams.stores.filling import embed_some, write_records
from factmill.streams.stores.items import Scope
from tests.support.memory import claim, entity, extraction, published, tombstone
from tests.support.stored import Stored, WordEmbedder, at

ORBEL = claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", text="I joined Orbel in June 2019.")
LEFT = claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", "2025-04-01", text="I joined Orbel in June 2019.")
QUILL = claim("Ines", "WORKS_AT", "Quill", "2025-04-01", fragment_id="f2", text="I am at Quill now.")


def said_by(made, speaker, **fields):
    made.provenance[0] = made.provenance[0].model_copy(update={"speaker": speaker} | fields)
    return made


async def test_claims_and_turns_are_found_with_their_evidence(store):
    await store.add(
        ORBEL,
        claim("Uma", "LIVES_IN", "Porto", fragment_id="u"),
        extraction("I joined Orbel in June 2019.", speaker="Ines"),
    )
    found, turn = (await store.search("Who joined Orbel?")).hits

    assert (found.text, found.state, found.claim) == ("Ines works at Orbel", "current", ORBEL)
    assert [(quote.fragment_id, quote.speaker, quote.quote) for quote in found.evidence] == [("f", "Ines", "Orbel")]
    assert (turn.kind, turn.id, turn.text) == ("turn", "f", "I joined Orbel in June 2019.")


@pytest.mark.parametrize("embed", [True, False])
async def test_meaning_finds_what_shares_no_word_even_before_its_vector_is_stored(store, embed):
    await store.add(extraction("My puppy.", "dog"), extraction("The rent.", "rent", conversation_id="b"), embed=embed)
    assert await store.turns("hound") == ["dog"]


async def test_a_search_never_crosses_groups(store):
    other = claim("Ines", "WORKS_AT", "Quill", group_id="G", id="other")
    await store.add(other, entity("Ines", group_id="G"), extraction("Ines works at Quill.", group_id="G"))
    await store.add(claim("Ines", "WORKS_AT", "Orbel", superseded_by="other"), extraction("Ines works."))

    for arguments in ({"query": "Ines works at Quill"}, {}, {"entity": "Ines"}, {"entity": "e-Ines"}):
        assert "Quill" not in (await store.search(**arguments)).model_dump_json(exclude={"query"})
    assert (await store.search("Ines", "nobody")).model_dump(exclude_defaults=True, exclude={"query", "note"}) == {
        "hits": [],
        "context": "",
    }


async def test_users_text_is_only_ever_text(store):
    texts = ["x'); DROP TABLE items; --", '" OR * NEAR(a b) AND', "%s ? $id \\ 100%", "}) DETACH DELETE n //", "a\0b"]
    texts += ["word_tokens:* +(^0", "東京に住んでいます", "ไปทำงาน", "🙂 ok", "".join(map(chr, range(0x4E00, 0x5200)))]
    for number, text in enumerate(texts):
        group = text.replace("\0", "")
        made = claim(text, text, text, group_id=group, id=f"c{number}", subject_id="e1", object_id="e2")
        await store.add(made, extraction(text, group_id=group, speaker=text))
        hits = (await store.search(text, group, speaker=text if "\0" not in text else None)).hits
        assert hits[-1].evidence[0].quote in text.replace("\0", "\ufffd")
    assert await store.turns("東京", group_id=texts[6]) == ["f"]
    assert not (await store.search("?!", texts[0])).hits


async def test_each_filter_narrows_claims_and_turns(store):
    early, late = "2024-01-10T09:00:00Z", "2025-02-20T09:00:00Z"
    await store.add(
        *map(entity, ("Ines", "Uma")),
        said_by(claim("Ines", "LIKES", "tea", namespace="g/home/kitchen", said_at=early), "Ines", source_id="mail"),
        said_by(claim("Uma", "LIKES", "rum", namespace="g/homework", said_at=late, fragment_id="b"), "Uma"),
        extraction("I like tea.", speaker="Ines", namespace="g/home/kitchen", source_id="mail", said_at=early),
        extraction("I like rum.", "b", speaker="Uma", namespace="g/homework", said_at=late),
    )
    for filters in (
        {"entity": "INÉS"},
        {"namespace": "g/home"},
        {"speaker": "ines"},
        {"source": "mail"},
        {"until": "2024-01-10"},
        {"since": "2024-01-10", "until": "2025-02-19", "speaker": "Ines"},
    ):
        for query in ("likes", ""):
            hits = (await store.search(query, **filters)).hits
            assert [hit.text for hit in hits] == ["Ines likes tea", "I like tea."], filters
    assert await store.states("likes", since="2024-01-11") == {"rum": "current"}
    assert not (await store.search("likes", entity="Nobody")).hits


async def test_a_filter_finds_its_match_behind_many_better_ones(store):
    crowd = [extraction("My dog.", f"t{n}", speaker="Uma") for n in range(150)]
    await store.add(extraction("We walked the old puppy.", "wanted", speaker="Ines"), *crowd)
    assert await store.turns("dog", speaker="Ines") == ["wanted"]


async def test_what_was_true_on_a_day(store):
    await store.add(LEFT, QUILL, claim("Ines", "LIKES", "tea", fragment_id="f3", said_at="2022-05-05T10:00:00Z"))
    await store.add(extraction("I joined Orbel in June 2019."), extraction("Ines is at Quill.", "f2"))

    assert await store.states("Ines") == {"Orbel": "past", "Quill": "current", "tea": "current"}
    assert not (await store.search("Ines", on="1990-01-01")).hits
    assert await store.states("Ines", on="2022-05-04") == {"Orbel": "current"}
    assert await store.states("Ines", on="2025-03-31") == {"Orbel": "current", "tea": "current"}
    assert await store.states("Ines", on="2025-04-01") == {"Quill": "current", "tea": "current"}
    assert "Quill" not in (await store.search("Ines Orbel Quill", on="2025-03-31")).context
    assert "Orbel" not in (await store.search("Ines Orbel Quill", on="2025-04-01")).context


async def test_what_was_believed_at_a_time(store):
    await store.add(at("2025-03-01T09:00:00.200Z", ORBEL))
    await store.add(*(at("2025-06-01T09:00:00Z", one) for one in (LEFT, QUILL, extraction("Ines is at Quill.", "f2"))))

    assert not (await store.search("Ines", known_at="2025-03-01T09:00:00.100Z")).hits
    assert await store.states("Ines", known_at="2025-05-31") == {"Orbel": "current"}
    assert await store.turns("Ines", known_at="2025-05-31") == []
    assert await store.states("Ines", on="2025-05-01", known_at="2025-05-31") == {"Orbel": "current"}
    assert await store.states("Ines", on="2025-05-01", known_at="2025-06-01") == {"Quill": "current"}


async def test_an_entity_comes_with_its_claims_and_neighbours_under_any_of_its_names(store):
    ines = entity("Ines Duarte", id="e-Ines", aliases=["Nessa"], external_id="crm-7")
    await store.add(LEFT, QUILL, claim("Uma", "WORKS_AT", "Vela"))
    await store.add(ines, entity("I. D.", merged_into="e-Ines"), *map(entity, ("Orbel", "Quill", "Uma", "Vela")))

    for name in ("ines duarte", "Nessa", "I. D.", "Duarte", "crm-7", "e-Ines"):
        result = await store.search(entity=name)
        assert result.entities == [ines]
        assert {hit.id for hit in result.hits} == {LEFT.id, QUILL.id}
        assert [(n.entity.name, n.claim_ids) for n in result.neighbours] == [
            ("Orbel", [LEFT.id]),
            ("Quill", [QUILL.id]),
        ]
    assert [n.entity.name for n in (await store.search(entity="Nessa", on="2020-01-01")).neighbours] == ["Orbel"]


async def test_the_answer_that_follows_a_question_is_found(store):
    texts = ["Hello.", "Nice weather.", "Indeed.", "Which team did you sign with?", "The Wolves!"]
    origins = [{"topic": "t", "partition": 0, "offset": n, "time": "2025-03-01T09:00:00Z"} for n in range(5)]
    turns = [extraction(text, f"t{n}", origin=origins[n]) for n, text in enumerate(texts)]
    await store.add(*reversed(turns), extraction("Elsewhere.", "other", conversation_id="c2"))
    found = await store.turns("team signed")
    assert found[:2] == ["t3", "t4"] and not {"t0", "other"} & set(found)


async def test_an_edit_replaces_words_and_vector(store):
    await store.add(extraction("My puppy."))
    await store.add(extraction("The rent.", revision=2))
    assert (await store.turns("puppy"), await store.turns("hound"), await store.turns("rent")) == ([], [], ["f"])


async def test_what_is_forgotten_is_found_by_no_route_and_at_no_time(store):
    messages = [ORBEL, entity("Ines"), entity("Orbel")]
    await store.add(*messages, LEFT, extraction("I joined Orbel in June 2019."))
    await store.add(*map(tombstone, messages), extraction("", status="RETRACTED", revision=2))

    for arguments in ({"query": "Orbel"}, {}, {"entity": "Ines"}, {"known_at": "2025-01-01"}, {"on": "2020-01-01"}):
        result = await store.search(**arguments)
        assert (result.hits, result.entities, result.context) == ([], [], "")
    [vector] = await WordEmbedder().embed(["Orbel"])
    for scope in (Scope("g", "claim"), Scope("g", "turn"), Scope("g", "entity")):
        assert (
            await store.run(lambda s, scope=scope: s.by_meaning(scope, vector, 5) | s.by_words(scope, ["orbel"], 5))
            == {}
        )


async def test_data_and_offsets_move_together_or_not_at_all(store):
    def write(message, *moves):
        moved = {("claims", number): (expected, Position(to, 1)) for number, expected, to in moves}
        return store.run(partial(write_records, records=[published(message)], moves=moved))

    await write(ORBEL, (0, 0, 5))
    with pytest.raises(Overtaken):
        await write(QUILL, (1, 0, 3), (0, 0, 7))
    assert await store.run(lambda s: s.positions()) == {("claims", 0): (5, 1)}
    assert await store.states() == {"Orbel": "current"}

    await store.run(lambda s: s.clear())
    assert (await store.run(lambda s: s.positions()), await store.states()) == ({}, {})


async def test_a_vector_of_replaced_text_is_not_stored(store):
    await store.add(extraction("My puppy."), embed=False)
    [waiting] = await store.run(lambda s: s.unembedded(5))
    await store.add(extraction("The rent.", revision=2), embed=False)
    [vector] = await WordEmbedder().embed([waiting.text])
    await store.run(lambda s: s.put_vectors("words", [(waiting, vector)]))
    assert [item.text for item in await store.run(lambda s: s.unembedded(5, "g"))] == ["The rent."]


async def test_another_embedder_makes_the_vectors_again(store):
    await store.add(extraction("My puppy."))
    async with Stored(store.settings, WordEmbedder("longer", 320)) as changed:
        assert await embed_some(store.connection) == 0
        assert await embed_some(changed.connection) == 1
        assert await changed.turns("hound") == ["f"]
    assert (await store.turns("hound"), await store.turns("puppy")) == ([], ["f"])
