"""Whatever arrives in whatever order, the memory is that of the surviving fragments in order."""

import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.claims.books import work_queue
from factmill.agents.claims.timelines import keeper, shortcuts
from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, entity, relation, said_of

DATES = st.sampled_from([None, None, None, "2010", "2012-03", "2012-03-09", "2020", "2021-02-10", "2030"])
RARELY = st.sampled_from([False] * 5 + [True])


@st.composite
def statements(draw):
    kind = draw(st.sampled_from(["WORKS_AT", "LIVES_IN", "LIVES_IN"]))
    subject = draw(st.sampled_from(["Oskar", "Oskar", "Oskar Ilves", "Oskar Ilves", "Oskar M Ilves", "Oskar Berg"]))
    target = draw(st.sampled_from(["Graz", "Linz"] if kind == "LIVES_IN" else ["Norvik", "Norvik Freight"]))
    flags = {name: draw(RARELY) for name in ("ended", "negated", "hedged")}
    flags |= {"modality": "planned"} if draw(RARELY) else {}
    return relation(
        subject, kind, target, draw(DATES), draw(DATES), confidence=draw(st.sampled_from([0.6, 0.9])), **flags
    )


FRAGMENTS = st.lists(st.tuples(st.lists(statements(), min_size=1, max_size=2), st.sampled_from("abc")), max_size=10)


def memory(mill):
    """Without the claims' ids, which may differ."""
    claims, entities = mill.current(Topic.CLAIMS), mill.current(Topic.ENTITIES)

    def name(id):
        one = claims[id]
        return one["predicate"], one["object"], [entry["fragment_id"] for entry in one["provenance"]]

    described = []
    for one in claims.values():
        assert entities[one["subject_id"]]["merged_into"] is None
        assert not (one["valid_at"] and one["invalid_at"]) or one["valid_at"] <= one["invalid_at"]
        links = {
            "id": name(one["id"]),
            "superseded_by": one["superseded_by"] and name(one["superseded_by"]),
            "contradicts": sorted(map(name, one["contradicts"])),
        }
        described.append(one | links | dict.fromkeys(["change", "event", "changed_at", "provenance"]))
    return sorted(described, key=repr), mill.entities


async def compare(fragments, chance, *, at_once=1):
    """`at_once` fragments in a row have one timestamp."""
    months = {f"f{n}": n // at_once for n in range(len(fragments))}
    said = {id: f"{2011 + n // 12 * 10}-{n % 12 + 1:02}-10" for id, n in months.items()}
    told = dict(zip(said, fragments, strict=True))
    shuffled, ordered, standing = Mill(most=0), Mill(most=0), {}
    for id in chance.sample(list(told), len(told)):
        await shuffled.say(*told[id][0], id=id, said=said[id], source_id=told[id][1])
        standing[id] = told[id]
        other, roll = chance.choice(list(standing)), chance.random()
        if roll < 0.2:
            await shuffled.forget(other)
            del standing[other]
        elif roll < 0.3:
            items, source = standing[other] = chance.choice(fragments)
            await shuffled.say(*items, id=other, said=said[other], source_id=source)
        elif roll < 0.4:
            await shuffled.repeat(other)
            await shuffled.apply(shuffled.sent[other], replay="r")

    with pytest.MonkeyPatch.context() as plain:
        plain.setattr(shortcuts, "_SHORTEST_RUN", 10**6)
        plain.setattr(shortcuts, "_TAIL_FROM", 10**6)
        for id in sorted(standing, key=said.get):
            await ordered.say(*standing[id][0], id=id, said=said[id], source_id=standing[id][1])
    assert memory(shuffled) == memory(ordered)

    for id in chance.sample(list(standing), len(standing)):
        await shuffled.forget(id)
    assert shuffled.tables <= {"fragment"}
    assert not shuffled.current(Topic.CLAIMS) and not shuffled.current(Topic.ENTITIES)


@given(FRAGMENTS, st.integers(), st.sampled_from([12, 2500]), st.sampled_from([1, 3]))
def test_any_order_with_retractions_revisions_and_duplicates(fragments, seed, step_size, at_once):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work_queue, "_MOST_WRITES", step_size)
        asyncio.run(compare(fragments, random.Random(seed), at_once=at_once))


@settings(max_examples=40)
@given(st.lists(st.tuples(statements(), st.integers(1, 14)), min_size=1, max_size=3), st.integers(), st.booleans())
def test_the_short_cut_for_repeats_changes_nothing(repeats, seed, alternate):
    chance = random.Random(seed)
    fragments = [
        ([item | {"from_entity": "Oskar", "confidence": chance.choice([0.6, 0.9])}], chance.choice("abcdefg"))
        for item, times in repeats
        for _ in range(times)
    ]
    if alternate:
        chance.shuffle(fragments)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortcuts, "_SHORTEST_RUN", 2)
        patch.setattr(keeper, "MOST_SHOWN", 3)
        asyncio.run(compare(fragments, chance, at_once=chance.choice([1, 3])))


SEEDS = range(8)
IN_WORDS = "has|a red car, has|a blue car, has|a car, sold|her car, sold|her red car, loves|tea, hates|tea, likes|tea"


@pytest.mark.parametrize("seed", SEEDS)
async def test_endings_and_opposites_in_free_words_in_any_order(seed, monkeypatch):
    monkeypatch.setattr(shortcuts, "_SHORTEST_RUN", 2)
    chance = random.Random(seed)
    wordings = chance.sample(IN_WORDS.split(", "), 4)

    def fragment():
        flags = {name: chance.random() < 0.15 for name in ("ended", "negated", "hedged")}
        return [entity("Ines"), said_of(f"Ines|{chance.choice(wordings)}", **flags)], chance.choice("aab")

    await compare([fragment() for _ in range(14)], chance, at_once=chance.choice([1, 3]))


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_short_cuts_for_statements_that_come_in_order_change_nothing(seed, monkeypatch):
    chance = random.Random(seed)
    fragments, month, place = [], 0, "Graz"
    for _ in range(30):
        month += chance.choice([0, 1, 1, 2])
        said = f"{2000 + month // 12}-{month % 12 + 1:02}-10"
        items = []
        for _ in range(chance.choice([1, 1, 1, 2])):
            place = chance.choice(["Graz", "Linz", "Wels", "Leeds", *[place] * (seed % 3 * 12)])
            date = chance.choice([None, None, None, said, said[:7], said[:4], "2000"])
            flags = {name: chance.random() < 0.07 for name in ("ended", "negated", "hedged")}
            items.append(relation("Ines", "LIVES_IN", place, *((None, date) if flags["ended"] else (date,)), **flags))
        fragments.append((items, said, chance.choice("aab")))

    memories = []
    for threshold in (2, 10**6):
        monkeypatch.setattr(shortcuts, "_SHORTEST_RUN", threshold)
        monkeypatch.setattr(shortcuts, "_TAIL_FROM", threshold if seed % 2 else 10**6)
        mill, seen = Mill(), []
        for items, said, source in fragments:
            await mill.say(*items, said=said, source_id=source)
            seen.append(memory(mill))
        memories.append(seen)
    assert memories[0] == memories[1]
