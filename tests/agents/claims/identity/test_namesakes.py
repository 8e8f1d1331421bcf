"""Who is who, from the names, aliases and descriptions that an extractor gives."""

import asyncio
import random
import re
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.claims.books import work_queue
from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, entity, lives, relation, works

NAME = re.compile(r"\[(.+?)\]")
CITIES = ["Oslo", "Graz", "Linz", "Porto", "Cork", "Riga", "Bern", "Lyon", "Bonn", "Nice", "Gent", "Faro"]


async def tell(mill, at, turn, kind="Person", **fields):
    """`turn` is "Speaker: text" with each [name] or [name|description] in brackets. The first visits a city."""
    speaker, _, text = turn.partition(": ")
    found = [one.partition("|")[::2] for one in NAME.findall(text)]
    named = [entity(name, kind) | {"disambiguating_context": context or None} for name, context in found]
    content = NAME.sub(lambda one: one[1].partition("|")[0], text)
    visit = relation(found[0][0], "VISITED", CITIES[at])
    await mill.say(*named, visit, id=f"t{at}", said=f"2025-{at + 1:02}-10", speaker=speaker, content=content, **fields)


def bearers(mill):
    """A letter for each turn, the same for turns that are about one entity."""
    ids = [one["subject_id"] for one in sorted(mill.claims, key=lambda one: CITIES.index(one["object"]))]
    assert all(mill.current(Topic.ENTITIES)[id]["merged_into"] is None for id in ids)
    return "".join(chr(ord("a") + list(dict.fromkeys(ids)).index(id)) for id in ids)


PEOPLE = [
    ("ab", "Ann: [Alex|Ann's brother]", "Bea: [Alex|Bea's husband]"),
    ("ab", "Ann: [Alex|my brother]", "Ann: [Alex|your brother]"),
    ("ab", "Ann: [Sam|my friend]", "Bea: [Sam|my friend]"),
    ("ab", "Ann: [jo|Ann's little sister]", "Ann: [Jo|Ann's new boss]"),
    ("ab", "Ann: [Chris|Ann's sparring opponent]", "Ann: [Chris|Ann's dad]"),
    ("ab", "Ann: [Patel|Ann's cardiologist]", "Ann: [Nina Patel]"),
    ("ab", "Ann: [Eva|Ann's daughter]", "Ann: [Eva|Ben's wife]"),
    ("ab", "Ann: [Tom|Ann's ex-husband]", "Ann: [Tom|Ann's husband]"),
    ("ab", "Alex: [Alex]", "Ann: [Alex|Ann's nephew]"),
    ("ab", "Ann: [Anna|Ann's sister]", "Ann: [Anna Kowal|our new accountant]"),
    ("ab", "Ann: [Tom|Ann's uncle]", "Ann: [Tom Reilly]"),
    ("ab", "Ann: [Hùng]", "Ann: [Hưng]"),
    ("ab", "Ann: [Hùng]", "Ann: [Hưng Trần]"),
    ("ab", "Ann: [Li Na]", "Ann: [Lina]"),
    ("aa", "Ann: [Eva|Ann's mum]", "Ann: [Eva|Ann's mother]"),
    ("aa", "Ann: [Alex|my brother]", "Bea: [Alex|your brother]"),
    ("aa", "Ann: [Alex|my brother]", "Bea: [Alex|Ann's brother]"),
    ("aa", "Ann: [Alex|Ann's brother]", "Bea: [Alex]"),
    ("aa", "Ann: [Priya Raman|Ann's wife]", "Ann: [Priya|Ann's wife]"),
    ("aa", "Ann: [Oskar Ilves|Ann's friend]", "Bea: [Oskar Ilves|Bea's colleague]"),
    ("aa", "Tim: [Tim]", "Ann: [Tim|Ann's friend]"),
    ("aa", "Ann: [Hùng]", "Ann: [Hung]"),
    ("aa", "Ann: [Mary-Jane Smith]", "Ann: [Maryjane Smith]"),
    ("abab", "Ann: [Al|my son]", "Bea: [Al|my dad]", "Ann: [Al]", "Bea: [Al]"),
    ("abc", "Ann: [Al|my son]", "Bea: [Al|my dad]", "Cy: [Al]"),
    ("aab", "Ann: [Anna Kowal|our accountant]", "Ann: [Anna]", "Ann: [Anna|my sister]"),
    ("abc", "Ann: [Anna|my sister]", "Ann: [Anna Kowal|our accountant]", "Ann: [Anna]"),
    ("abc", "Ann: [Hùng]", "Ann: [Hưng]", "Ann: [Hung]"),
]


@pytest.mark.parametrize("case", PEOPLE, ids=lambda case: " ".join(case))
async def test_who_is_who_in_either_order_of_arrival(case):
    expected, *turns = case
    for order in (list(enumerate(turns)), reversed(list(enumerate(turns)))):
        mill = Mill()
        for at, turn in order:
            await tell(mill, at, turn)
        assert bearers(mill) == expected


async def test_two_names_join_when_one_is_an_alias_until_that_is_forgotten():
    mill = Mill()
    await tell(mill, 0, "Ann: [Robert Hale] rang.")
    await tell(mill, 1, "Ann: [Bob] rang.")
    before = mill.current(Topic.ENTITIES)
    await mill.say(entity("Robert Hale", "Person", "Bob"), id="said")
    assert bearers(mill) == "aa"
    await mill.forget("said")
    assert (bearers(mill), mill.current(Topic.ENTITIES)) == ("ab", before)


async def test_an_assistant_joins_nobody():
    mill = Mill()
    await mill.say(entity("Bob"), entity("Robert Hale"), content="Bob is Robert Hale.", role="assistant")
    await mill.say(entity("Robert Hale", "Person", "Bob") | {"properties": {"age": 40}}, role="assistant")
    assert [one["properties"] for one in mill.entities.values()] == [{}, {}]


async def test_a_denial_keeps_a_short_name_apart():
    mill = Mill()
    await mill.say(entity("Anna") | {"distinct_from": ["Anna Kowal"]}, entity("Anna Kowal"))
    assert len(mill.entities) == 2


@pytest.mark.parametrize(
    ("kind", "spellings", "expected"),
    [
        ("Organization", ["Oxleaf Corp", "Oxleaf, Inc.", "OXLEAF", "Ox Leaf GmbH"], "aaaa"),
        ("Organization", ["OpenAI", "Open AI", "Open-AI LLC"], "aaa"),
        ("Organization", ["Kopp & Co.", "Kopp S.A.", "Kopp Spa"], "aab"),
        ("Organization", ["Apple Records", "Apple", "Apple Inc"], "abb"),
        ("Organization", ["Oxford University Press", "Oxford University"], "ab"),
        ("Location", ["New York City", "NYC", "East Lake Yard", "Ely"], "aabc"),
        ("Artifact", ["T-1042", "T-1043", "t1042", "T-10 42"], "abac"),
    ],
)
async def test_spacing_case_and_legal_suffixes_do_not_count(kind, spellings, expected):
    for order in list(permutations(enumerate(spellings)))[::3]:
        mill = Mill()
        for at, spelling in order:
            await tell(mill, at, f"Ann: [{spelling}] is here.", kind)
        assert bearers(mill) == expected


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (relation("Ada", "STUDIED_AT", "Oxford"), works("Ben", "Oxford Instruments"), 2),
        (works("Ada", "Oxford Instruments"), relation("Ada", "STUDIED_AT", "Oxford"), 2),
        (works("Ben", "Delta Dental"), works("Ada", "Delta"), 2),
        (works("Ben", "Harnwell Optics"), relation("Ada", "STUDIED_AT", "Harnwell"), 2),
        (works("Ada", "Norvik"), works("Ben", "Norvik Freight"), 2),
        (works("Ben", "Norvik Freight"), works("Ada", "Norvik"), 1),
        (works("Ada Lind", "Delta"), works("Ada", "Delta Dental"), 1),
        (works("Ben", "Aalto University"), relation("Ada", "STUDIED_AT", "Aalto"), 1),
    ],
)
async def test_an_organisations_first_word_needs_a_reason_to_stand_for_it(first, second, count):
    mill = Mill()
    await mill.say(first)
    await mill.say(second)
    assert sum(one["type"] == "Organization" for one in mill.entities.values()) == count


async def test_an_extractors_context_and_family_relations_tell_namesakes_apart():
    mill = Mill()
    for at, context in enumerate(["Ann's brother", "Bea's husband", "Ann's older sibling"]):
        described = entity("Alex") | {"disambiguating_context": context}
        await mill.say(described, relation("Alex", "VISITED", CITIES[at]), speaker="Cy", content="…")
    await mill.say(relation("Bea", "MARRIED_TO", "Alex"), relation("Alex", "VISITED", CITIES[3]), speaker="Bea")
    visits = {one["object"]: one["subject_id"] for one in mill.claims if one["predicate"] == "VISITED"}
    assert visits["Oslo"] == visits["Linz"] != visits["Graz"] == visits["Porto"]


async def test_an_entity_keeps_its_id_when_a_namesake_comes_and_goes():
    mill = Mill()
    await tell(mill, 0, "Ann: [Alex] called.")
    before = mill.current(Topic.ENTITIES)
    await tell(mill, 1, "Ann: [Alex|my brother]")
    await tell(mill, 2, "Bea: [Alex|my husband]")
    assert before.items() <= mill.current(Topic.ENTITIES).items()
    await mill.forget("t1", "t2")
    assert mill.current(Topic.ENTITIES) == before


async def test_two_spellings_in_one_fragment_can_be_two_people():
    mill = Mill()
    await mill.say(entity("Hùng"), entity("Hưng"), lives("Hùng", "Oslo"), lives("Hưng", "Graz"))
    assert [(one["subject"], one["status"]) for one in mill.claims] == [("Hùng", "active"), ("Hưng", "active")]


TURNS = [
    *(turn for _, *turns in PEOPLE for turn in turns if re.search(r"\[(Alex|Anna|H.ng)", turn)),
    "Bea: [Alex Ruiz], my husband, rang.",
    "Cy: [Alex Ruiz] rang.",
    "Cy: [Lex] rang.",
    "Cy: [Alex|my son] met [Alex|your son]",
]


def memory(mill):
    claims = sorted((one["object"], one["subject"], one["subject_id"]) for one in mill.claims)
    return claims, {id: one for id, one in mill.current(Topic.ENTITIES).items() if not one["merged_into"]}


async def compare(turns, chance):
    shuffled, ordered, kept = Mill(), Mill(), {}
    for at in chance.sample(range(len(turns)), len(turns)):
        await tell(shuffled, at, turns[at])
        kept[at] = turns[at]
        if chance.random() < 0.25:
            del kept[gone := chance.choice(list(kept))]
            await shuffled.forget(f"t{gone}")
    for at in sorted(kept):
        await tell(ordered, at, kept[at])
    assert memory(shuffled) == memory(ordered)
    for at in kept:
        await shuffled.forget(f"t{at}")
    assert shuffled.tables <= {"fragment"} and not shuffled.current(Topic.ENTITIES)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(TURNS), max_size=9), st.integers(), st.sampled_from([12, 2500]))
def test_any_order_of_arrival_and_forgetting_gives_the_same_entities(turns, seed, step_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work_queue, "_MOST_WRITES", step_size)
        asyncio.run(compare(turns, random.Random(seed)))
