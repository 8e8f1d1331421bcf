"""Who is who, from the words of a turn and the bare names that any extractor gives."""

import asyncio
import random
import re
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.claims import work_queue
from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, entity, lives, relation, works

NAME = re.compile(r"\[(.+?)\]")
CITIES = ["Oslo", "Graz", "Linz", "Porto", "Cork", "Riga", "Bern", "Lyon", "Bonn", "Nice", "Gent", "Faro"]


async def tell(mill, at, turn, kind="Person", **fields):
    """`turn` is "Speaker: text" with its [names] in brackets. The first of them visits the turn's own city."""
    speaker, _, text = turn.partition(": ")
    found = NAME.findall(text)
    items = [*(entity(name, kind) for name in found), relation(found[0], "VISITED", CITIES[at])]
    content = NAME.sub(r"\1", text)
    await mill.say(*items, id=f"t{at}", said=f"2025-{at + 1:02}-10", speaker=speaker, content=content, **fields)


def bearers(mill):
    """A letter for each turn, the same for turns that are about one entity."""
    ids = [one["subject_id"] for one in sorted(mill.claims, key=lambda one: CITIES.index(one["object"]))]
    assert all(mill.current(Topic.ENTITIES)[id]["merged_into"] is None for id in ids)
    return "".join(chr(ord("a") + list(dict.fromkeys(ids)).index(id)) for id in ids)


PEOPLE = [
    ("ab", "Ann: My brother [Alex] lives in Oslo.", "Bea: My husband [Alex] lives in Madrid."),
    ("ab", "Ann: My brother [Alex] called.", "Ann: How is your husband [Alex]?"),
    ("ab", "Ann: My brother [Alex] called.", "Ann: How is your brother [Alex]?"),
    ("ab", "Ann: My friend [Sam] called.", "Bea: My friend [Sam] wrote."),
    ("ab", "Ann: my little sister [jo] called", "Ann: [Jo], my new boss, wrote."),
    ("ab", "Ann: Our new hire, [Chris], starts today.", "Ann: My dad [Chris] called."),
    ("ab", "Ann: [Chris], my sparring opponent, moved away.", "Ann: My dad [Chris] called."),
    ("ab", "Ann: I saw my cardiologist [Patel].", "Ann: [Nina Patel] called."),
    ("aa", "Ann: [Chris], my goodness, what a day.", "Ann: My dad [Chris] called."),
    ("ab", "Ann: Our dog [Max] barks.", "Ann: [Max] from work wrote."),
    ("ab", "Ann: I have a cousin called [Tom].", "Ann: [Tom] the plumber came."),
    ("ab", "Ann: [Eva] is my daughter.", "Ann: Ben's wife [Eva] came."),
    ("ab", "Ann: My ex-husband [Tom] called.", "Ann: My husband [Tom] wrote."),
    ("ab", "Alex: [Alex] here.", "Ann: My nephew [Alex] is six."),
    ("ab", "Ann: My sister [Anna] lives in Leeds.", "Ann: [Anna Kowal], our new accountant, lives in Lyon."),
    ("ab", "Ann: My uncle [Tom] called.", "Ann: I met [Tom Reilly] at a fair."),
    ("ab", "Ann: [Hùng] called.", "Ann: [Hưng] wrote."),
    ("ab", "Ann: [Hùng] called.", "Ann: [Hưng Trần] wrote."),
    ("ab", "Ann: [Li Na] called.", "Ann: [Lina] wrote."),
    ("aa", "Ann: My mum [Eva] called.", "Ann: My mother, [Eva], wrote."),
    ("aa", "Ann: My brother [Alex] called.", "Bea: How is your brother [Alex]?"),
    ("aa", "Ann: My brother [Alex] called.", "Bea: Ann's brother [Alex] is kind."),
    ("aa", "Ann: My brother [Alex] called.", "Bea: How is [Alex]?"),
    ("aa", "Ann: My brother [Alex] called.", "Ann: [Alex] is my best friend."),
    ("aa", "Ann: My brother [Alex] called.", "Ann: Thanks to [Alex], my boss gave in."),
    ("aa", "Ann: My wife [Priya Raman] called.", "Ann: My wife [Priya] wrote."),
    ("aa", "Ann: My friend [Oskar Ilves] called.", "Bea: My colleague [Oskar Ilves] wrote."),
    ("aa", "Tim: [Tim] here.", "Ann: Thanks, my friend [Tim]!"),
    ("aa", "Ann: [Hùng] called.", "Ann: [Hung] wrote."),
    ("aa", "Ann: [Mary-Jane Smith] called.", "Ann: [Maryjane Smith] wrote."),
    ("abab", "Ann: My son [Al] ran.", "Bea: My dad [Al] ran.", "Ann: [Al] won.", "Bea: [Al] lost."),
    ("abc", "Ann: My son [Al] ran.", "Bea: My dad [Al] ran.", "Cy: [Al] won."),
    ("aab", "Ann: [Anna Kowal], our accountant, rang.", "Ann: [Anna] billed us.", "Ann: My sister [Anna] ran."),
    ("abc", "Ann: My sister [Anna] ran.", "Ann: Our accountant [Anna Kowal] rang.", "Ann: [Anna] billed us."),
    ("abc", "Ann: [Hùng] called.", "Ann: [Hưng] wrote.", "Ann: [Hung] came."),
    (
        "abcd",
        "Ann: My son [Bob] ran.",
        "Bea: My dad [Bob] ran.",
        "Cy: [Bob] won.",
        "Cy: [Robert Hale], aka [Bob], sang.",
    ),
]


@pytest.mark.parametrize("case", PEOPLE, ids=lambda case: " ".join(case))
async def test_who_is_who_in_either_order_of_arrival(case):
    expected, *turns = case
    for order in (list(enumerate(turns)), reversed(list(enumerate(turns)))):
        mill = Mill()
        for at, turn in order:
            await tell(mill, at, turn)
        assert bearers(mill) == expected


@pytest.mark.parametrize(
    ("text", "joins"),
    [
        ("[Bob] is [Robert Hale].", True),
        ("By the way, [Bob] is really [Robert Hale]!", True),
        ("[Robert Hale] goes by [Bob].", True),
        ("I met [Robert Hale], also known as [Bob], today.", True),
        ("[Bob]'s full name is [Robert Hale].", True),
        ("[Bob] and [Robert Hale] are the same person.", True),
        ("When I say [Bob], I mean [Robert Hale].", True),
        ("That's [Robert Hale], but everyone calls him [Bob].", True),
        ("Just so you know, [Bob] is [Robert Hale].", True),
        ("In my dream, [Bob] is [Robert Hale].", False),
        ("[Bob] is [Robert Hale]?", False),
        ("I doubt that [Bob] is [Robert Hale].", False),
        ("If [Bob] is [Robert Hale], tell me.", False),
        ("[Bob] is [Robert Hale]'s son.", False),
        ("[Bob] is not [Robert Hale].", False),
        ("[Bob] and [Robert Hale] are the same age.", False),
    ],
)
async def test_two_names_join_when_they_are_said_to_be_one_until_that_is_forgotten(text, joins):
    mill = Mill()
    await tell(mill, 0, "Ann: [Robert Hale] rang.")
    await tell(mill, 1, "Ann: [Bob] rang.")
    before = mill.current(Topic.ENTITIES)
    await mill.say(entity("Bob"), entity("Robert Hale"), id="said", content=NAME.sub(r"\1", text))
    assert bearers(mill) == ("aa" if joins else "ab")
    await mill.forget("said")
    assert (bearers(mill), mill.current(Topic.ENTITIES)) == ("ab", before)


async def test_an_assistant_joins_nobody():
    mill = Mill()
    await mill.say(entity("Bob"), entity("Robert Hale"), content="Bob is Robert Hale.", role="assistant")
    await mill.say(entity("Robert Hale", "Person", "Bob") | {"properties": {"age": 40}}, role="assistant")
    assert [one["properties"] for one in mill.entities.values()] == [{}, {}]


async def test_a_denial_keeps_a_short_name_apart():
    mill = Mill()
    await mill.say(entity("Anna"), entity("Anna Kowal"), content="Anna and Anna Kowal are different people.")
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
    for at, context in enumerate(["Ann's brother", "husband of Bea", "Ann's older sibling"]):
        described = entity("Alex") | {"disambiguating_context": context}
        await mill.say(described, relation("Alex", "VISITED", CITIES[at]), speaker="Cy", content="…")
    await mill.say(relation("Bea", "MARRIED_TO", "Alex"), relation("Alex", "VISITED", CITIES[3]), speaker="Bea")
    visits = {one["object"]: one["subject_id"] for one in mill.claims if one["predicate"] == "VISITED"}
    assert visits["Oslo"] == visits["Linz"] != visits["Graz"] == visits["Porto"]


async def test_an_entity_keeps_its_id_when_a_namesake_comes_and_goes():
    mill = Mill()
    await tell(mill, 0, "Ann: [Alex] called.")
    before = mill.current(Topic.ENTITIES)
    await tell(mill, 1, "Ann: My brother [Alex] wrote.")
    await tell(mill, 2, "Bea: My husband [Alex] wrote.")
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
    "Cy: [Lex] is [Alex Ruiz].",
    "Cy: [Lex] rang.",
    "Cy: My son [Alex] met your son [Alex].",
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
