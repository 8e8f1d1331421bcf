from pathlib import Path

import pytest

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import Question
from factmill.agents.temporal.options import DateOptions
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import values

SAID = "2021-06-10T12:00:00Z"
CASES = Path(__file__).with_name("builtin_cases.txt").read_text(encoding="utf-8").splitlines()[1:]


def summary(models, fact, text, *, earlier=(), focus=None):
    place = (text.index(focus), text.index(focus) + len(focus)) if focus else None
    turn = Turn(text=text, said_at=SAID, speaker="Ines" if focus else None)
    question = Question(fact, turn, [Turn(text=each) for each in earlier], place)
    [dating] = BuiltinDater(models, DateOptions()).date_facts([question])
    days = [moment.date().isoformat() if moment else "-" for moment in (dating.valid_at, dating.invalid_at)]
    return " ".join(days + ["ended"] * dating.ended)


@pytest.mark.parametrize(("text", "fact", "expected"), [case.split(" | ") for case in CASES])
def test_a_time_begins_ends_or_leaves_alone_a_fact(local_models, text, fact, expected):
    assert summary(local_models, fact, text) == expected


@pytest.mark.parametrize(
    ("text", "focus", "fact", "expected"),
    [
        (
            "I left Orbel yesterday. I start at Tessel on 5 July.",
            "I left Orbel",
            "Ines works at Orbel.",
            "- 2021-06-09 ended",
        ),
        (
            "I left Orbel yesterday. I start at Tessel on 5 July.",
            "I start at Tessel",
            "Ines works at Tessel.",
            "2021-07-05 -",
        ),
        ("I've worked at Orbel in Graz since 2019.", "Orbel in Graz", "Orbel is located in Graz.", "- -"),
        ("My brother Paul moved to Linz last May.", "My brother Paul", "Ines is a sibling of Paul.", "- -"),
        ("I joined Orbel two years ago, and I live in Graz.", "I live in Graz", "Ines lives in Graz.", "- -"),
        ("My wife Eva is a vet. We married on 4 May 2016.", "My wife Eva", "Ines is married to Eva.", "2016-05-04 -"),
        ("I work at Orbel. I quit smoking in May.", "I work at Orbel", "Ines works at Orbel.", "- -"),
        ("I work at Orbel. I'm off until Monday.", "I work at Orbel", "Ines works at Orbel.", "- -"),
        ("I live in Graz. Paul left yesterday.", "I live in Graz", "Ines lives in Graz.", "- -"),
        ("I work at Orbel. I left early yesterday.", "I work at Orbel", "Ines works at Orbel.", "- -"),
        ("I work at Orbel. We moved last week.", "I work at Orbel", "Ines works at Orbel.", "- -"),
        ("I finished my shift at Orbel yesterday.", "I finished my shift", "Ines works at Orbel.", "- -"),
        ("I closed a deal at Orbel yesterday.", "I closed a deal", "Ines works at Orbel.", "- -"),
        ("I might leave Orbel next year.", "I might leave Orbel", "Ines works at Orbel.", "- -"),
        ("Paul moved in October 2020, not September.", "Paul moved", "Paul moved.", "2020-10-01 -"),
        ("I worked late yesterday.", "I worked late", "Ines worked late yesterday.", "2021-06-09 -"),
        (
            "We moved to Linz last Friday. We had lived in Graz for nine years.",
            "We had lived in Graz",
            "Ines lives in Graz.",
            "2012-06-04 2021-06-04 ended",
        ),
    ],
)
def test_a_known_focus_says_which_clause_states_the_fact(local_models, text, focus, fact, expected):
    assert summary(local_models, fact, text, focus=focus) == expected


def test_earlier_turns_hold_the_question_or_the_date(local_models):
    fact = "Ines lives in Graz."
    assert summary(local_models, fact, "Back in 2019.", earlier=["When did you move to Graz?"]) == "2019-01-01 -"
    assert summary(local_models, fact, "I love it.", earlier=["I have lived in Graz since 2019."]) == "2019-01-01 -"
    assert summary(local_models, fact, "Back in 2019.", earlier=["When did you last see Paul?"]) == "- -"


def test_a_text_without_a_time_needs_no_model():
    assert summary(None, "Ines works at Orbel.", "Ines used to work at Orbel. She keeps bees.") == "- - ended"


async def test_the_facts_topic_answers_with_no_key_and_warns_of_another_language():
    asked = {"group_id": "g", "reference_timestamp": SAID, "edge_fact": "Ines works at Orbel."}
    async with DirectRunner() as runner:
        for text in ("I quit Orbel yesterday", "Я уволилась из компании вчера."):
            await runner.send("facts", {"input": asked | {"current_episode": text}})
        english, other = await values(runner, "fact-dates")

    assert english["output"] == {"valid_at": None, "invalid_at": "2021-06-09T00:00:00Z"}
    assert (english["ended"], english["provenance"]["model"]) == (True, "builtin")
    assert other["output"] == {"valid_at": None, "invalid_at": None}
    assert "only English" in other["warnings"][0]
