import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from factmill.agents.claims import ClaimMatcher
from factmill.agents.claims.guards import cannot_be_same
from factmill.agents.claims.vectors import EXACT_UP_TO, VectorSet


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("Ines bought a new car.", "Ines purchased a new car.", "same"),
        ("Lena founded Orbel in 2012.", "In 2012, Orbel was founded by Lena.", "same"),
        ("Ines eats fish.", "Ines doesn't eat fish.", "contradicts"),
        ("Ines eats fish.", "Ines does not own a bicycle.", "different"),
        ("Ines is a good cook.", "Ines cooks without recipes.", "different"),
        ("Ines has a dog.", "Ines has a dog and a large garden.", "different"),
        ("Ines reports to Bo.", "Bo reports to Ines.", "different"),
        ("", "Ines eats fish.", "different"),
    ],
)
async def test_the_local_models_compare_two_sentences(local_models, a, b, verdict):
    matcher = ClaimMatcher(SimpleNamespace(gateway=None, local=local_models))
    assert (await matcher.compare(a, b), await matcher.compare(b, a)) == (verdict, verdict)


async def test_related_statements_from_chat_stay_apart_and_most_paraphrases_merge(local_models):
    rows = [json.loads(line) for line in Path(__file__).with_name("chat_pairs.jsonl").read_text().splitlines()]
    matcher = ClaimMatcher(SimpleNamespace(gateway=None, local=local_models))
    merged = [row for row in rows if await matcher.compare(row["a"], row["b"]) == "same"]
    assert [row for row in merged if not row["same"]] == []
    assert len(merged) >= 11


async def test_a_matcher_needs_no_arguments():
    assert await ClaimMatcher().compare("Ines eats fish.", "ines eats fish") == "same"


@pytest.mark.parametrize(
    ("a", "b", "apart"),
    [
        ("It costs 1,500 euros", "It costs 1500 euros", False),
        ("Twenty-five guests came", "25 guests came", False),
        ("They raised 2.5 million", "They raised 2,500,000", False),
        ("We met on 3rd May", "We met on May 3", False),
        ("Ines and Bo sing", "Bo and Ines sing", False),
        ("Ines manages Bo", "Bo is managed by Ines", False),
        ("Ines not only sings but dances", "Ines sings and dances", False),
        ("It costs $40", "It costs 40 dollars", False),
        ("Ines has a dog", "Ines owns a dog", False),
        ("Ines knows C", "Ines knows C#", True),
        ("Ines got a B+", "Ines got a B-", True),
        ("Ines got a B", "Ines got a B-", True),
        ("It costs $40", "It costs £40", True),
        ("It costs ₹40", "It costs 40", True),
        ("The dose is <5 mg", "The dose is >5 mg", True),
        ("Ines has a bird", "Ines has a talking bird", True),
        ("It was 5 degrees", "It was -5 degrees", True),
        ("It weighs 1.5 kg", "It weighs 15 kg", True),
        ("We meet on Monday", "We meet on Friday", True),
        ("Ines can swim", "Ines cannot swim", True),
        ("She flew from Graz to Linz", "She flew from Linz to Graz", True),
    ],
)
def test_what_no_judge_may_merge(a, b, apart):
    assert cannot_be_same(a, b) == cannot_be_same(b, a) == apart


def test_a_large_set_finds_a_near_vector_whatever_order_it_was_filled_in():
    random = np.random.default_rng(0)
    vectors = random.integers(-80, 80, (4 * EXACT_UP_TO, 384), dtype=np.int8)
    query = vectors[7] + random.integers(-40, 40, 384, dtype=np.int8)
    answers = []
    for order in (range(len(vectors)), reversed(range(len(vectors)))):
        found = VectorSet()
        for row in order:
            found.add(str(row), vectors[row])
        found.discard("3")
        answers.append(found.nearest(query, 0, 5))
    assert answers[0] == answers[1]
    assert next(iter(answers[0])) == "7"
