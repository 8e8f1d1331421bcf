from datetime import UTC, datetime

import pytest

from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import ClaimedDates, Question, check_dates
from factmill.agents.temporal.mentions import Episode
from factmill.agents.temporal.options import DateOptions

SAID = datetime(2025, 1, 10, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "starts"),
    [
        ("I live at 1999 Elm Street.", []),
        ("We're at 2010 5th Ave now.", []),
        ("My address is 1850 North Lake Shore Drive.", []),
        ("In 1987 Wall Street crashed.", ["1987-01-01T00:00"]),
        ("I joined on Sunday night 7th June 2015.", ["2015-06-07T00:00"]),
        ("On Friday evening, March 3, we left.", ["2024-03-03T00:00"]),
        ("I joined 1w ago.", ["2025-01-03T00:00"]),
        ("I joined 3d ago.", ["2025-01-07T00:00"]),
        ("I fly to Rome in 1h20m.", ["2025-01-10T10:20"]),
        ("I draw in 3d.", []),
        ("I paid for 60W bulbs, and swam for 50m.", []),
        ("The launch has been moved to 24 May.", ["2025-05-24T00:00"]),
        ("They put it off until March.", ["2025-03-01T00:00"]),
        ("I moved from Graz to Linz in May.", ["2024-05-01T00:00"]),
        ("It was due in May 1940, but was postponed until June.", ["1940-05-01T00:00", "1940-06-01T00:00"]),
    ],
)
def test_the_words_around_a_phrase_decide_what_it_names(text, starts):
    mentions = Episode(text, SAID, None, None).mentions

    assert [f"{mention.time.start:%Y-%m-%dT%H:%M}" for mention in mentions] == starts


def test_an_unsupported_date_does_not_borrow_the_phrase_of_another_clause():
    question = Question("Ines works at Orbel", Turn(text="I work at Orbel and my cat was sick yesterday", said_at=SAID))

    dating = check_dates(question, ClaimedDates(valid_at="1999-01-01T00:00:00Z"), DateOptions())

    assert dating.valid_at is None
    assert dating.problems == ["valid_at needs a time phrase in the text, and must be empty without one"]


def test_a_date_after_a_flood_of_time_words_is_still_found():
    text = "二〇一八年三月五日到明天下午三点" * 300 + "。\n我在2019年5月搬家。"

    assert Episode(text, SAID, None, None).mentions[-1].time.start == datetime(2019, 5, 1, tzinfo=UTC)
