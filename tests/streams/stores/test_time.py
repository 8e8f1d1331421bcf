"""Time in a question, and days as the speaker lived them."""

from datetime import datetime

import pytest

from factmill.streams.stores.search.question import Question
from tests.support.memory import claim, extraction

NOW = "2025-06-11T09:00:00Z"


def said(moment, text, fragment_id):
    offset = datetime.fromisoformat(moment).utcoffset().total_seconds() // 60
    return extraction(text, fragment_id, said_at=moment, utc_offset=offset, conversation_id=fragment_id, speaker="Ana")


@pytest.mark.parametrize(
    ("query", "days"),
    [
        ("What did I do two days ago?", "2025-06-09"),
        ("What did I buy last month?", "2025-05"),
        ("Whom did I meet on Tuesday?", "2025-06-10"),
        ("What did I cook in the last 3 days?", "2025-06-08 to 2025-06-11"),
        ("What have I read since March?", "2025-03-01 to 2025-06-11"),
        ("What did I do from Monday to Tuesday?", "2025-06-09 to 2025-06-10"),
        ("Was habe ich gestern gemacht?", "2025-06-10"),
        ("¿Qué hice la semana pasada?", "2025-06-02 to 2025-06-08"),
        ("昨日何をしましたか", "2025-06-10"),
        ("May I eat nuts?", None),
        ("What did April say about OPS-2024?", None),
    ],
)
def test_the_days_that_a_question_asks_about(query, days):
    periods = Question.read(query, datetime.fromisoformat(NOW), []).periods
    assert list(map(str, periods)) == ([days] if days else [])


async def test_a_question_finds_what_was_said_in_its_time_or_about_it_and_nothing_else(store):
    await store.add(
        said("2025-05-06T10:00:00Z", "We discussed the warehouse lease.", "lease"),
        said("2025-06-04T10:00:00Z", "We discussed the packaging supplier.", "packaging"),
        said("2025-06-10T18:00:00Z", "Yesterday I descaled the kettle.", "kettle"),
        said("2025-06-10T19:00:00Z", "On 2 April I sprained my wrist.", "wrist"),
    )
    assert await store.turns("What did we discuss last week?", now=NOW) == ["packaging"]
    assert await store.turns("What did I do two days ago?", now=NOW) == ["kettle"]
    assert await store.turns("What happened in April?", now=NOW) == ["wrist"]
    assert (await store.search("What did I do three days ago?", now=NOW)).context == ""
    assert "(Yesterday = 2025-06-09)" in (await store.search("kettle")).context
    assert await store.turns("What shall we discuss about the lease tomorrow?", now=NOW) != []


@pytest.mark.parametrize("query", ["Which supplier did we discuss most recently?", "the latest supplier"])
async def test_the_latest_of_the_good_matches_comes_first(sqlite, query):
    await sqlite.add(
        said("2025-01-06T10:00:00Z", "We discussed the supplier.", "old"),
        said("2025-05-06T10:00:00Z", "We discussed the new paper and packaging supplier.", "new"),
        said("2025-06-06T10:00:00Z", "It rained.", "rain"),
    )
    assert await sqlite.turns(query, now=NOW) == ["new", "old"]


async def test_days_are_the_speakers_own(store):
    evening = "2025-03-10T21:30:00-08:00"
    adopted = claim("Ana", "OWNS", "Rufus", "2025-03-10", said_at=evening, fragment_id="dog")
    adopted.provenance[0].conversation_id = "dog"
    await store.add(adopted, said(evening, "I adopted Rufus.", "dog"))
    result = await store.search("Rufus")
    assert "said 2025-03-10" in result.context and "2025-03-11" not in result.context
    assert await store.turns("What did I do yesterday?", now="2025-03-11T20:00:00-08:00") == ["dog"]
    assert await store.turns("What did I do today?", now="2025-03-11T20:00:00-08:00") == []


async def test_a_fact_of_today_is_current_where_today_has_begun(sqlite):
    morning = "2025-03-11T07:15:00+09:00"
    await sqlite.add(claim("Ana", "WORKS_AT", "Orbel", "2025-03-11", said_at=morning))
    assert await sqlite.states("Orbel", now=morning) == {"Orbel": "current"}
