import pytest

from factmill.schemas import Topic
from factmill.schemas.internal import Outcome
from tests.agents.claims.mill import claim, entity, lives, works

JOB = works("Ines", "Orbel", quote="Ines works at Orbel")


async def test_independent_sources_raise_confidence_code_and_tier(mill):
    seen = []
    for source in "abc":
        await mill.say(JOB, source_id=source)
        [one] = mill.claims
        seen.append((*one["confidence"].values(), one["nato"], one["tier"], one["source_count"]))
    assert seen == [
        (0.6, 0.9, "F3", "project", 1),
        (0.75, 0.99, "F2", "project", 2),
        (0.9, 0.999, "F1", "persistent", 3),
    ]


async def test_a_claim_never_rises_above_the_tier_asked_for(mill):
    await mill.say(JOB, tier="task", source_confidence="B2")
    assert (mill.claims[0]["tier"], mill.claims[0]["nato"]) == ("task", "B3")


@pytest.mark.parametrize("source", [{"source_id": "doc"}, {"speaker": "Bo"}, {"content": "the same text"}])
async def test_one_source_repeated_is_listed_but_counts_once(mill, source):
    await mill.say(JOB | {"confidence": 0.6}, agent_id="a", **source)
    receipt = await mill.say(JOB, agent_id="b", **source)
    [one] = mill.claims
    assert (one["confidence"], one["source_count"]) == ({"lower": 0.4, "upper": 0.6}, 1)
    assert [entry["agent_id"] for entry in one["provenance"]] == ["a", "b"]
    assert len(receipt["claims_corroborated"]) == 1


async def test_a_replay_or_duplicate_sends_the_receipt_and_changes_nothing(mill):
    first = await mill.say(JOB, id="a")
    await mill.say(JOB, source_id="other")
    state, published = dict(mill.store.changes), len(mill.topics[Topic.CLAIMS])

    await mill.apply(mill.sent["a"], replay="r")
    await mill.repeat("a")
    assert mill.receipts[-2:] == [first, first]
    assert (dict(mill.store.changes), len(mill.topics[Topic.CLAIMS])) == (state, published)


async def test_a_revision_replaces_only_what_changed(mill):
    await mill.say(JOB, lives("Ines", "Graz"), id="a", said="2024")
    job = next(one for one in mill.claims if one["object"] == "Orbel")
    receipt = await mill.say(
        JOB, lives("Ines", "Linz"), id="a", said="2024", source_id=job["provenance"][0]["source_id"]
    )

    assert mill.timeline == [("Linz", "", "", "active"), ("Orbel", "", "", "active")]
    assert [value for key, value in mill.topics[Topic.CLAIMS] if key == job["id"]] == [job]
    assert (receipt["revision"], len(receipt["claims_created"])) == (2, 2)
    assert not mill.holds("Graz")


async def test_a_claim_shows_its_latest_fifty_entries_and_counts_them_all(mill):
    for number in range(70):
        await mill.say(JOB, id=f"n{number}", source_id=str(number))
    [one] = mill.claims
    assert [entry["fragment_id"] for entry in one["provenance"]] == [f"n{number}" for number in range(20, 70)]
    assert one["source_count"] == 70


async def test_an_invalid_claim_is_reported_and_the_rest_persists(mill):
    rejected = [{"kind": "claim", "item": {"content": "Bo flies"}, "reason": "not in the source"}]
    receipt = await mill.say(JOB, claim(" "), works("Ines", "Halden", "2022", "2019"), rejected=rejected)
    assert [failure["reason"] for failure in receipt["failures"]] == [
        "not in the source",
        "invalid_at is before valid_at",
        "the claim has no text",
    ]
    assert [one["object"] for one in mill.claims] == ["Orbel"]


@pytest.mark.parametrize(("namespace", "reason"), [("a/b/c/d/e/f/g", "6 slashes"), ("a//b", "empty level")])
async def test_an_invalid_namespace_fails_its_claims_alone(mill, namespace, reason):
    receipt = await mill.say(entity("Ines"), JOB, namespace=namespace)
    await mill.say(JOB, namespace="a/b/c/d/e/f")
    assert reason in receipt["failures"][0]["reason"]
    assert [one["namespace"] for one in mill.claims] == ["a/b/c/d/e/f"]


async def test_a_claim_lists_its_entities_and_follows_them_when_they_are_joined_or_forgotten(mill):
    people = entity("Ines"), entity("Oskar"), entity("Porto", "Location")
    await mill.say(*people, claim("Ines took Oskar's bike to Porto", "Ines|took|Oskar's bike to Porto"))

    def named():
        [one], names = mill.claims, {one["id"]: name for name, one in mill.entities.items()}
        return names[one["object_id"]], [names[id] for id in one["entity_ids"]]

    assert named() == ("Porto", ["Ines", "Porto", "Oskar"])
    await mill.say(entity("Oskar Ilves", "Person", "Oskar"), id="full")
    assert named() == ("Porto", ["Ines", "Porto", "Oskar Ilves"])
    await mill.forget("full")
    assert named() == ("Porto", ["Ines", "Porto", "Oskar"])


async def test_each_property_has_the_value_that_was_said_last(mill):
    await mill.say(JOB | {"properties": {"title": "manager"}}, said="2024", id="later")
    await mill.say(JOB | {"properties": {"title": "welder", "site": "Graz"}}, said="2020")
    assert mill.claims[0]["properties"] == {"title": "manager", "site": "Graz"}
    await mill.forget("later")
    assert mill.claims[0]["properties"] == {"title": "welder", "site": "Graz"}


async def test_a_skipped_fragment_gets_its_receipt(mill):
    await mill.deliver(Outcome(kind="skipped", fragment_id="a"), mill.origin())
    assert [(one["status"], one["fragment_id"]) for one in mill.receipts] == [("SKIPPED", "a")]
