"""`version_1.jsonl` holds seven extractions, and the records and state that version 1 made of them."""

import re
from pathlib import Path

import pytest

from factmill.schemas import Entity, Topic
from factmill.streams.curation import drafts
from factmill.streams.curation.records import fragment_fields
from factmill.streams.curation.snapshot import Snapshot
from tests.agents.claims.mill import Mill, works


@pytest.fixture
def old():
    return Mill.restored(Path(__file__).with_name("version_1.jsonl"))


def ids(mill):
    return {name: one["id"] for name, one in mill.entities.items()}


async def test_its_entities_go_on_under_their_ids(old):
    before = ids(old)
    await old.say(
        works("Oskar", "Oxleaf"), works("Alex", "Oxford"), works("Cy", "Orbel"), speaker="Cy", speaker_id="u3"
    )
    assert ids(old) == before
    assert old.entities["Oxleaf Corp"]["aliases"] == ["Oxleaf"]


async def test_one_replay_repairs_its_wrong_merges_and_keeps_the_rest(old):
    before, claims = set(ids(old).values()), {one["id"] for one in old.claims}
    for extraction in old.sent.values():
        # A replay extracts again, and an extractor now says whose Alex each one is.
        for one in extraction.entities:
            if found := re.search(rf"My (\w+) {one.name}", extraction.content):
                one.disambiguating_context = f"my {found[1]}"
        await old.apply(extraction, replay="r")

    standing = {id: one["name"] for id, one in old.current(Topic.ENTITIES).items() if not one["merged_into"]}
    assert before <= standing.keys()
    assert sorted(standing[id] for id in standing.keys() - before) == ["Alex", "Oxford"]
    assert {one["id"] for one in old.claims} == claims
    assert [one["status"] for one in old.claims if one["predicate"] == "LIVES_IN"] == ["active", "active"]

    await old.forget(*old.sent)
    assert old.tables == {"fragment"}


@pytest.mark.parametrize(
    ("curation", "gone", "new"),
    [
        ((drafts.merge, "Cy", "Oskar Ilves"), {"Cy"}, set()),
        ((drafts.split, "Oxford Instruments", "Oxford", []), set(), {"Oxford"}),
    ],
)
async def test_its_entities_can_be_curated_before_any_replay(old, curation, gone, new):
    before, memory = ids(old).keys(), Snapshot("g")
    for key, value in old.current(Topic.ENTITIES).items():
        memory.apply(key, Entity.model_validate(value))
    fields = fragment_fields(curation[0](memory, *curation[1:]), "g", "sam", None)
    await old.say(content="", extra={"curation": fields["curation"]})
    assert (before - ids(old).keys(), ids(old).keys() - before) == (gone, new)
