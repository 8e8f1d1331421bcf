"""Several groups in one search, and the filters that narrow it."""

import pytest

from factmill.schemas import Fragment, RecordError
from tests.support.memory import claim, extraction


def told(drink, fragment_id, conversation_id=None, group_id="g", **metadata):
    text = f"I like {drink}."
    made = claim("Ines", "LIKES", drink, text=text, fragment_id=fragment_id, group_id=group_id)
    made.provenance[0].conversation_id = conversation_id
    fields = {"conversation_id": conversation_id, "group_id": group_id, "extra": {"metadata": metadata}}
    return made, extraction(text, fragment_id, **fields)


async def test_several_groups_share_one_ranking_and_no_other_is_read(store):
    await store.add(*told("tea", "a"), *told("rum", "a", group_id="team"), *told("gin", "a", group_id="other"))
    result = await store.search("Does Ines like rum?", ["g", "team", "g"])
    claims = [(hit.group_id, hit.claim.object) for hit in result.hits if hit.claim]
    assert claims == [("team", "rum"), ("g", "tea")]
    assert "tea" in result.context and "rum" in result.context and "gin" not in result.model_dump_json()


async def test_metadata_and_conversation_narrow_claims_and_turns_in_any_order_of_arrival(store):
    tea = told("tea", "a", "home", app="chat", level=7, paid=True)
    await store.add(tea[0], *told("rum", "b", "bar", app="chat", level=8), *told("gin", "c"))
    await store.add(tea[1])
    for filters in (
        {"conversation_id": "home"},
        {"metadata": {"app": "chat", "level": 7}},
        {"metadata": {"level": "7", "paid": "true"}},
    ):
        for query in ("likes", ""):
            hits = (await store.search(query, **filters)).hits
            assert [hit.text for hit in hits] == ["Ines likes tea", "I like tea."], filters
            assert all(hit.evidence[0].metadata == {"app": "chat", "level": 7, "paid": True} for hit in hits)
    assert not (await store.search("likes", metadata={"app": "mail"})).hits


async def test_asserted_facts_are_filtered_by_their_fragments_metadata(sqlite):
    await sqlite.add(claim("Ines", "LIKES", "tea"), extraction("", extra={"metadata": {"app": "crm"}}))
    assert [hit.text for hit in (await sqlite.search(metadata={"app": "crm"})).hits] == ["Ines likes tea"]


def test_metadata_is_a_known_field_and_what_is_not_flat_is_named():
    flat, nested = (Fragment(content="Hello.", metadata=one) for one in ({"app": "chat"}, {"app": {"id": 1}}))
    assert (flat.passed_on, flat.unknown_field_warnings()) == ({"metadata": {"app": "chat"}}, [])
    assert nested.unknown_field_warnings()[0].startswith("metadata: ")


@pytest.mark.parametrize(
    "wrong", [{"group_id": []}, {"group_id": ["g", ""]}, {"metadata": {"a": [1]}}, {"now": "soon"}]
)
async def test_a_wrong_scope_is_named(sqlite, wrong):
    with pytest.raises(RecordError, match=f"^{next(iter(wrong))}"):
        await sqlite.search("Ines", **wrong)
