import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from factmill.agents.backends.models import Models
from factmill.agents.claims import ClaimMatcher
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.judging.trial import OnTrial
from factmill.agents.claims.judging.vectors import EXACT_UP_TO, VectorSet
from factmill.agents.config import AgentConfig
from factmill.agents.pipeline import build_judge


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


class Agreeable:
    async def judge(self, pairs, group_id):
        return ["same"] * len(pairs)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("It costs 1,500 euros", "It costs 1500 euros", "same"),
        ("Twenty-five guests came", "25 guests came", "same"),
        ("Ines has two cats", "Ines hat zwei Katzen", "same"),
        ("Ines lives in Porto", "Ines mora no Porto", "same"),
        ("It weighs 1.5 kg", "It weighs 15 kg", "different"),
        ("Ines has 2 cats", "Ines has 3 cats", "different"),
    ],
)
async def test_only_digits_overrule_a_judge(a, b, verdict):
    assert await Matcher(Agreeable()).compare(a, b) == verdict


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


class Scripted:
    def __init__(self, verdict_of):
        self.verdict_of, self.calls = verdict_of, 0

    async def judge(self, pairs, group_id):
        self.calls += 1
        return [self.verdict_of(earlier, later) for earlier, later in pairs]


def _capable(earlier, later):
    return "ends" if {"scooter", "choir"} & set(earlier.split()) & set(later.split()) else "different"


@pytest.mark.parametrize(
    ("verdict_of", "passes"),
    [(_capable, True), (lambda *_: "ends", False), (lambda *_: "different", False), (lambda *_: None, False)],
)
async def test_a_small_model_judges_only_if_it_passes_its_trial(verdict_of, passes):
    small = Scripted(verdict_of)
    judge = OnTrial(small, Agreeable())
    for _ in range(2):
        assert await judge.judge([("Ines keeps bees", "Ines sings")], "g") == ["different" if passes else "same"]
    assert small.calls == (3 if passes else 1)


@pytest.mark.parametrize(("model", "is_tried"), [("ollama:any", True), ("openai:any", False)])
async def test_only_a_local_model_is_put_on_trial(model, is_tried):
    models = Models(AgentConfig(model=model, api_key="k"))
    assert isinstance(build_judge(models), OnTrial) == is_tried
    await models.aclose()
