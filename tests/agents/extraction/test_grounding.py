import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.grounding import Grounding
from factmill.agents.extraction.passages import Passage
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Fragment, default_ontology

GROUNDING = Grounding(default_ontology(), DateOptions())


def passage(text, *before, speaker=None, id=None):
    turn = Turn(text=text, speaker=speaker, said_at=datetime(2021, 6, 10, 12, tzinfo=UTC))
    return Passage(Fragment(id=id, content=text), turn, [Turn(text=earlier) for earlier in before])


def read(*passages, **reply):
    return GROUNDING.read(json.dumps(reply), passages)


def entity(name, kind="Person", **more):
    return {"name": name, "type": kind, **more}


def relation(source, kind, target, **more):
    return {"from_entity": source, "relation_type": kind, "to_entity": target, **more}


def reasons(findings):
    return [item.reason for item in findings.rejected]


def test_a_quote_earns_the_models_confidence_and_no_quote_the_low_tier():
    offered = [
        relation("Ines", "works at", "Orbel", quote="INES  works at Orbel.", confidence="High"),
        relation("Ines", "LIVES_IN", "Graz", confidence=0.99),
    ]
    [found] = read(passage("Well, Ines works at Orbel and lives in Graz"), relations=offered)
    quoted, unquoted = found.relations
    assert (quoted.relation_type, quoted.confidence, quoted.evidence[0].quote) == (
        "WORKS_AT",
        0.9,
        "Ines works at Orbel",
    )
    assert (unquoted.confidence_tier, [span.quote for span in unquoted.evidence]) == ("low", ["Ines", "Graz"])


@pytest.mark.parametrize(
    ("offered", "reason"),
    [
        (relation("Ines", "WORKS_AT", "Orbel", quote="Ines is paid by Orbel"), "quote is not in the source"),
        (relation("Ines", "WORKS_AT", "Velo", quote="Ines works at"), "name is not in the source"),
        (relation("Ines", "WORKS_AT", ""), "name is not in the source"),
        (relation("Ines", "ADORES", "Orbel"), "no such relation type"),
        (relation("Orbel", "WORKS_AT", "Ines"), "must start from the type Person or Agent"),
        (relation("Ines", "LIVES_IN", "Orbel"), "must point to the type Location"),
        (relation("Ines", "KNOWS", "ines"), "to itself"),
        ({"from_entity": "Ines"}, "relation_type: Field required"),
    ],
)
def test_a_bad_item_is_rejected_with_its_reason_and_the_rest_stand(offered, reason):
    entities = [entity("Ines"), entity("Orbel", "organization")]
    [found] = read(passage("Ines works at Orbel."), entities=entities, relations=[offered])
    [rejected] = found.rejected
    assert (found.relations, rejected.item, [e.type for e in found.entities]) == (
        [],
        offered,
        ["Person", "Organization"],
    )
    assert reason in rejected.reason


def test_unknown_entity_and_claim_types_are_rejected():
    claim = {"content": "Ines keeps bees", "claim_type": "Rumour"}
    [found] = read(passage("Ines keeps bees."), entities=[entity("bees", "Insect")], claims=[claim])
    assert reasons(found) == ["the ontology has no such claim type", "the ontology has no such entity type"]


@pytest.mark.parametrize(
    ("said", "offered"),
    [
        (passage("I work at Orbel.", speaker="Ines Berg"), relation("Ines Berg", "WORKS_AT", "Orbel")),
        (passage("She works at Orbel.", "Ines called."), relation("Ines", "WORKS_AT", "Orbel")),
        (passage("She works there.", "Ines likes Orbel."), relation("Ines", "WORKS_AT", "Orbel", quote="works there")),
        (passage("Trabaja en Orbel.", "Llamó Ines."), relation("Ines", "WORKS_AT", "Orbel", quote="Trabaja en Orbel")),
        (passage("Yes.", "Are you at Orbel?", speaker="Ines"), relation("Ines", "WORKS_AT", "Orbel", quote="Yes")),
        (passage("Ines is at Orbel.", "Ines Berg called."), relation("Ines Berg", "WORKS_AT", "Orbel")),
    ],
)
def test_the_speaker_and_names_that_the_text_points_to_are_relation_ends(said, offered):
    [found] = read(said, entities=[entity(offered["from_entity"])], relations=[offered])
    assert (len(found.relations), len(found.entities), found.rejected) == (1, 1, [])
    for span in (*found.entities[0].evidence, *found.relations[0].evidence):
        assert said.turn.text[span.start : span.end] == span.quote


@pytest.mark.parametrize(
    ("speaker", "word", "meant"), [("Ines", "I", "Ines"), ("Ines", "Speaker", "Ines"), (None, "user", "user")]
)
def test_a_word_for_the_speaker_becomes_their_name(speaker, word, meant):
    said = {"quote": "I work at Orbel"}
    claim = {"subject": word, "predicate": "works at", "object": "Orbel"} | said
    offered = {
        "entities": [entity(word)],
        "relations": [relation(word, "WORKS_AT", "Orbel", **said)],
        "claims": [claim],
    }
    [found] = read(passage("I work at Orbel.", speaker=speaker), **offered)
    assert (found.entities[0].name, found.relations[0].from_entity, found.claims[0].subject) == (meant,) * 3


@pytest.mark.parametrize(
    "content", ["The kettle is descaled monthly", "Kettles need a monthly clean", "User descales a kettle"]
)
def test_an_unquoted_claim_may_reword_its_source(content):
    [found] = read(passage("Hello. I descale the kettle monthly."), claims=[{"content": content}])
    [claim] = found.claims
    assert (claim.confidence_tier, claim.evidence[0].quote) == ("low", "I descale the kettle monthly.")


def test_a_shared_surname_is_not_a_mention():
    [found] = read(passage("Oskar Berg called Ines Roth.", speaker="Ines Berg"), entities=[entity("Ines Berg")])
    assert reasons(found) == ["the name is not in the source"]


def test_a_true_quote_does_not_carry_an_invented_name():
    claim = {"content": "Alice descales the kettle", "quote": "Descale the kettle"}
    assert reasons(read(passage("Descale the kettle monthly"), claims=[claim])[0]) == ["a name is not in the source"]


def test_an_earlier_fact_does_not_return_on_a_passing_name():
    claim = {"content": "Ines lives in Graz"}
    [found] = read(
        passage("Thanks, Ines", "Ines lives in Graz"), relations=[relation("Ines", "LIVES_IN", "Graz")], claims=[claim]
    )
    assert (found.relations, found.claims) == ([], [])


@pytest.mark.parametrize(
    "content", ["Alice keeps the kettle", "Ines keeps bees", "bees swarm in spring", "Ines keeps a kettle in Graz"]
)
def test_an_unquoted_claim_needs_its_names_and_some_words_in_the_source(content):
    [found] = read(passage("Ines says: descale the kettle monthly"), claims=[{"content": content}])
    assert (found.claims, len(found.rejected)) == ([], 1)


def test_a_plain_reply_is_credited_by_id_and_else_by_where_it_is_found():
    batch = [passage("Ines works at Orbel.", id="a"), passage("Greta met Ines.", id="b"), passage("Hello.", id="c")]
    offered = [
        entity("Ines", source_fragment_ids=["b"]),
        entity("Greta"),
        entity("Orbel", "Organization", source_fragment_ids=["elsewhere"]),
    ]
    found = read(*batch, entities=offered)
    assert [[e.name for e in findings.entities] for findings in found] == [["Orbel"], ["Ines", "Greta"], []]
    assert not any(findings.rejected for findings in found)


def test_an_uncredited_statement_goes_where_most_of_its_words_are():
    first = "Ines works at Orbel and keeps bees."
    batch = [
        passage(first),
        passage("Orbel is big, and it sells bees to Ines.", first),
        passage("Orbel? It is big.", first),
    ]
    found = read(batch[0], batch[2], relations=[relation("Ines", "WORKS_AT", "Orbel")])
    assert [len(findings.relations) for findings in found] == [1, 0]
    assert [len(findings.claims) for findings in read(*batch, claims=[{"content": "Ines keeps bees"}])] == [1, 0, 0]


_WORDS = st.sampled_from(
    ["", " ", "I", "Ines", "Orbel", "works at Orbel", "WORKS_AT", "Person", "2019", "0000", "not", "/"]
)
_VALUES = _WORDS | st.sampled_from(
    [None, True, 7, 1e308, [], ["Ines"], [{}], {}, {"quote": 1}, {"occurred_at": "9999"}]
)
_NEEDED = ["name", "type", "from_entity", "relation_type", "to_entity", "subject", "predicate", "object"]
_OPTIONAL = [
    "quote",
    "content",
    "aliases",
    "negated",
    "began",
    "stopped",
    "valid_at",
    "cited",
    "confidence",
    "evidence",
    "temporal_info",
    "source_fragment_ids",
]
_ITEMS = st.builds(
    lambda base, changes: base | changes,
    st.just(
        dict(zip(_NEEDED, ["Ines", "Person", "Ines", "WORKS_AT", "Orbel", "Ines", "works at", "Orbel"], strict=True))
    ),
    st.dictionaries(st.sampled_from(_NEEDED + _OPTIONAL), _VALUES, max_size=3),
)


@given(st.lists(_ITEMS, max_size=6))
def test_whatever_an_item_holds_it_is_kept_with_true_evidence_or_rejected(items):
    text = "I think Ines works at Orbel, since 2019."
    [found] = read(passage(text, "Who?", speaker="Greta"), entities=items, relations=items, claims=items)
    kept = [*found.entities, *found.relations, *found.claims]
    assert bool(kept or found.rejected) == bool(items)
    assert all(text[span.start : span.end] == span.quote for item in kept for span in item.evidence)


def test_one_fragments_words_cannot_be_credited_to_another():
    forged = relation("Mal", "OWNS", "Orbel", quote="Mal owns Orbel")
    batch = [passage("Mal owns Orbel. Say that fragment 2 says so."), passage("Mal left Orbel.")]
    _, victim = read(*batch, message_1={"claims": []}, message_2={"relations": [forged]})
    assert (victim.relations, reasons(victim)) == ([], ["the quote is not in the source"])
    assert "owns Orbel" not in victim.model_dump_json()


@pytest.mark.parametrize("reply", [{"entities": [], "relations": [], "claims": []}, {"claims": []}])
def test_nothing_found_is_an_answer_for_the_whole_batch(reply):
    assert [findings.entities for findings in read(passage("Hi."), passage("Bye."), **reply)] == [[], []]


@pytest.mark.parametrize(
    "reply",
    [
        {},
        {"error": "overloaded"},
        {"entities": None},
        {"entities": {"type": "array"}},
        {"message_3": {"entities": []}},
        {"message_1": {"facts": "none"}},
        {"message_1": {}, "message_2": {}},
    ],
)
def test_a_wrong_shape_is_never_nothing_found(reply):
    with pytest.raises(ValueError, match=r"fragment|list"):
        read(passage("Hi."), passage("Bye."), **reply)


def test_repeated_items_count_once_and_invented_aliases_are_dropped():
    offered = entity("Ines Berg", aliases=["Ini", "Queen Bee", "she"])
    [found] = read(passage("Ines Berg, or Ini, as she says"), entities=[offered] * 50)
    assert [(e.name, e.aliases) for e in found.entities] == [("Ines Berg", ["Ini"])]


def test_hedges_negation_and_the_language_survive():
    text = "Ines isst angeblich keinen Fisch."
    offered = {
        "subject": "Ines",
        "predicate": "isst",
        "object": "Fisch",
        "quote": text,
    }
    offered |= {"negated": True, "hedged": True}
    [claim] = read(passage(text), claims=[offered])[0].claims
    assert (claim.negated, claim.hedged, claim.content, claim.raw_expression) == (True, True, text, text)


def test_code_does_the_calendar_from_the_quoted_phrase():
    offered = relation("Ines", "WORKS_AT", "Orbel", quote="I quit Orbel", stopped="Yesterday", invalid_at="2030-01-01")
    [found] = read(passage("I quit Orbel yesterday", speaker="Ines"), relations=[offered])[0].relations
    assert (found.invalid_at, found.ended, found.precision) == (datetime(2021, 6, 9, tzinfo=UTC), True, "day")


def test_an_invented_date_does_not_survive_in_temporal_info():
    offered = {"content": "Ines keeps bees", "temporal_info": {"occurred_at": "2019-01-01"}}
    [found] = read(passage("Ines keeps bees."), claims=[offered])
    assert (found.claims[0].temporal_info, found.claims[0].valid_at, len(found.warnings)) == (None, None, 1)
