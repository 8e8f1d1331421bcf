"""Curations give the same memory whenever they arrive, and leave nothing behind."""

import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.claims.books import work_queue
from factmill.schemas import Claim, Entity, RecordError, Topic
from factmill.streams.curation import drafts
from factmill.streams.curation.records import fragment_fields
from factmill.streams.curation.snapshot import Snapshot
from tests.agents.claims.mill import Mill, lives

NAMES = st.sampled_from(["Bob", "Rob", "Oskar", "Oskar Ilves", "Oskar Berg", "Ilves"])
CITIES = st.sampled_from(["Graz", "Linz", "Porto"])
CURATIONS = st.one_of(
    st.tuples(st.just(drafts.merge), NAMES, NAMES),
    st.tuples(st.just(drafts.split), NAMES, NAMES, st.just([])),
    st.tuples(st.just(drafts.split), NAMES, st.none(), st.sampled_from([["t0"], ["t1", "t2"]])),
    st.tuples(st.sampled_from([drafts.reject, drafts.pin]), CITIES),
)


def snapshot(mill):
    memory = Snapshot("g")
    for topic, kind in ((Topic.CLAIMS, Claim), (Topic.ENTITIES, Entity)):
        for key, value in mill.current(topic).items():
            memory.apply(key, kind.model_validate(value))
    return memory


def described(mill):
    entities = {id: one for id, one in mill.current(Topic.ENTITIES).items() if not one["merged_into"]}
    assert all(one["subject_id"] in entities for one in mill.claims)
    return entities, sorted((one["subject_id"], one["object"], one["status"], one["pinned"]) for one in mill.claims)


async def compare(said, curations, chance):
    ordered, shuffled = Mill(), Mill()
    records = {f"t{at}": ([lives(*one)], {}) for at, one in enumerate(said)}
    days = {id: f"2025-01-{at + 1:02}" for at, id in enumerate([*records, *(f"c{at}" for at in range(9))])}
    for id, (items, _) in records.items():
        await ordered.say(*items, id=id, said=days[id])
    uncurated, memory = described(ordered), snapshot(ordered)
    # All are made from one snapshot, as when several people curate at once. So merges may form loops.
    for at, (action, *arguments) in enumerate(curations):
        try:
            curation = fragment_fields(action(memory, *arguments), "g", "sam", None)["curation"]
        except RecordError:
            continue
        records[f"c{at}"] = [], {"content": "", "extra": {"curation": curation}}
        await ordered.say(id=f"c{at}", said=days[f"c{at}"], **records[f"c{at}"][1])
    for id in chance.sample(list(records), len(records)):
        await shuffled.say(*records[id][0], id=id, said=days[id], **records[id][1])
    assert described(shuffled) == described(ordered)

    for id in records.keys() - {f"t{at}" for at in range(len(said))}:
        await ordered.forget(id)
    assert described(ordered) == uncurated
    for id in chance.sample(list(records), len(records)):
        await shuffled.forget(id)
    assert shuffled.tables <= {"fragment"}


@settings(max_examples=20)
@given(
    st.lists(st.tuples(NAMES, CITIES), min_size=3, max_size=6, unique_by=lambda one: one[0]),
    st.lists(CURATIONS, min_size=2, max_size=8),
    st.integers(),
    st.sampled_from([12, 2500]),
)
def test_any_order_of_fragments_and_curations(said, curations, seed, step_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work_queue, "_MOST_WRITES", step_size)
        asyncio.run(compare(said, curations, random.Random(seed)))
