"""Words that were rejected are neither shown nor matched."""

import pytest

from tests.support.memory import claim, extraction, rejection, tombstone

SAID = "I live in Linz. I work at Orbel."
TURN = extraction(SAID, speaker="Ines")
REJECTED = rejection(TURN, "I live in Linz.")


def job():
    made = claim("Ines", "WORKS_AT", "Orbel", raw_expression=SAID, text=SAID)
    whole = made.provenance[0].evidence[0].model_copy(update={"start": 0, "end": len(SAID), "quote": SAID})
    made.provenance[0] = made.provenance[0].model_copy(update={"evidence": [whole]})
    return made


@pytest.mark.parametrize("order", [list, reversed])
async def test_rejected_words_are_hidden_in_any_order_until_that_is_undone(store, order):
    for message in order([REJECTED, job(), TURN]):
        await store.add(message)

    assert not (await store.search("Linz")).hits
    for arguments in ({"query": "Orbel"}, {}, {"known_at": "2999-01-01"}):
        result = await store.search(**arguments)
        assert "Linz" not in result.model_dump_json()
        assert [[quote.quote for quote in hit.evidence] for hit in result.hits] == [["I work at Orbel."]] * 2
        assert all(SAID[quote.start : quote.end] == quote.quote for hit in result.hits for quote in hit.evidence)

    await store.add(tombstone(REJECTED))
    assert SAID in (await store.search("Linz")).context


async def test_a_claim_hides_the_words_of_a_turn_that_the_store_lacks(sqlite):
    await sqlite.add(REJECTED, job())
    assert "Linz" not in (await sqlite.search("Orbel")).model_dump_json()


async def test_words_on_both_sides_of_a_rejection_stay_and_a_wholly_rejected_turn_goes(sqlite):
    turn = extraction("Tea is nice. I live in Linz. Tea is cheap.", "b")
    await sqlite.add(turn, rejection(turn, "I live in Linz."), TURN, rejection(TURN, SAID))
    assert [hit.text for hit in (await sqlite.search()).hits] == ["Tea is nice. … Tea is cheap."]


async def test_spans_outlast_a_replay_but_not_an_edit(sqlite):
    await sqlite.add(TURN, REJECTED, extraction(SAID, speaker="Ines", revision=2))
    assert await sqlite.turns("Linz") == []
    await sqlite.add(extraction("My home is Graz.", revision=3))
    assert "My home is Graz." in (await sqlite.search("Graz")).context


async def test_a_turn_is_hidden_while_the_revision_that_was_rejected_is_on_its_way(sqlite):
    edited = extraction(f"Well, hello there. {SAID}", revision=2)
    await sqlite.add(TURN, rejection(edited, "I live in Linz."))
    assert await sqlite.turns() == []
