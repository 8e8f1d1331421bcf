from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from factmill.agents.dates import resolve_time
from factmill.agents.temporal.feasts import feast_day
from factmill.agents.temporal.vocabulary import LANGUAGES, vocabulary

# A Thursday.
NOW = datetime(2021, 6, 10, 15, 30, tzinfo=UTC)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def rows(table):
    return [tuple(cell.strip() for cell in line.split("|")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("phrase", "start", "precision"),
    rows("""
    May 19, 1896                     | 1896-05-19       | day
    the 4th of March 2020            | 2020-03-04       | day
    4-Mar-19                         | 2019-03-04       | day
    25/12/2019                       | 2019-12-25       | day
    Friday 7.6.2018                  | 2018-07-06       | day
    May 29th, nineteen eighty        | 1980-05-29       | day
    June 2019                        | 2019-06-01       | month
    2014                             | 2014-01-01       | year
    yesterday                        | 2021-06-09       | day
    last night                       | 2021-06-09       | day
    three weeks ago                  | 2021-05-20       | approximate
    two years ago                    | 2019-06-10       | year
    a year and a half ago            | 2019-12-10       | month
    a week from today                | 2021-06-17       | day
    in 3 business days               | 2021-06-15       | day
    last Thursday                    | 2021-06-03       | day
    last Tuesday                     | 2021-06-08       | day
    next Friday                      | 2021-06-11       | day
    Friday next week                 | 2021-06-18       | day
    two Fridays ago                  | 2021-05-28       | day
    last week                        | 2021-05-31       | approximate
    last weekend                     | 2021-06-05       | approximate
    week 3 of 2020                   | 2020-01-13       | approximate
    the last Friday of May 2020      | 2020-05-29       | day
    last September                   | 2020-09-01       | month
    the end of February 2020         | 2020-02-29       | approximate
    Q3-2020                          | 2020-07-01       | approximate
    summer of '69                    | 1969-06-01       | approximate
    the late 1990s                   | 1995-01-01       | approximate
    the 19th century                 | 1800-01-01       | approximate
    last Christmas                   | 2020-12-25       | day
    two days after Easter 2020       | 2020-04-14       | day
    Thanksgiving 2018                | 2018-11-22       | day
    half past seven this evening     | 2021-06-10T19:30 | exact
    tomorrow night at 1am            | 2021-06-12T01:00 | exact
    tomorrow at 8                    | 2021-06-11       | day
    3pm EST                          | 2021-06-10T20:00 | exact
    tomorrow 9:00 Europe/Tallinn     | 2021-06-11T06:00 | exact
    2021-03-04T10:00:00.123-05:00    | 2021-03-04T15:00 | exact
    an hour and a half ago           | 2021-06-10T14:00 | exact
    around 1850                      | 1850-01-01       | approximate
    hace tres días                   | 2021-06-07       | day
    mañana a las 8 de la tarde       | 2021-06-11T20:00 | exact
    el 20 del próximo mes            | 2021-07-20       | day
    hier soir à 20h                  | 2021-06-09T20:00 | exact
    le 1er janvier 2020              | 2020-01-01       | day
    vorgestern                       | 2021-06-08       | day
    Montag nächster Woche            | 2021-06-14       | day
    Tag der Deutschen Einheit 2019   | 2019-10-03       | day
    ontem à noite                    | 2021-06-09       | day
    no ano passado                   | 2020-01-01       | year
    二〇一八年五月三日               | 2018-05-03       | day
    前年                             | 2019-01-01       | year
    上周五                           | 2021-06-04       | day
    2020年春节                       | 2020-01-25       | day
    令和2年5月1日                    | 2020-05-01       | day
    明日の午後3時                    | 2021-06-11T15:00 | exact
    """),
)
def test_a_phrase_in_any_known_language_gives_its_start_and_precision(phrase, start, precision):
    resolved = resolve_time(phrase, NOW)
    assert (resolved.start, resolved.precision) == (utc(start), precision)


@pytest.mark.parametrize(
    ("phrase", "start", "end", "kind"),
    rows("""
    1876-79                          | 1876-01-01       | 1879-01-01       | range
    1999–03                          | 1999-01-01       | 2003-01-01       | range
    between March and August 2019    | 2019-03-01       | 2019-08-01       | range
    Nov-Feb 2017                     | 2016-11-01       | 2017-02-01       | range
    May 2-7, 2020                    | 2020-05-02       | 2020-05-07       | range
    10/2/16 to 13/2/16               | 2016-02-10       | 2016-02-13       | range
    from 3 to 5pm tomorrow           | 2021-06-11T15:00 | 2021-06-11T17:00 | range
    from 2pm till tomorrow 4:30pm    | 2021-06-10T14:00 | 2021-06-11T16:30 | range
    du 4 au 9 mars 2001              | 2001-03-04       | 2001-03-09       | range
    来月の4日から9日まで             | 2021-07-04       | 2021-07-09       | range
    for nine years                   | 2012-06-10       | 2021-06-10       | duration
    since August                     | 2020-08-01       |                  | since
    2015-present                     | 2015-01-01       |                  | since
    until 2010                       | 2010-01-01       | 2011-01-01       | until
    February 2020                    | 2020-02-01       | 2020-03-01       | period
    """),
)
def test_ranges_durations_and_open_ends(phrase, start, end, kind):
    resolved = resolve_time(phrase, NOW)
    assert (resolved.start, resolved.end, resolved.kind) == (utc(start), utc(end) if end else None, kind)


@pytest.mark.parametrize(
    "phrase",
    [
        *("03/04/2021", "3/4", "a few days ago", "three to four years ago", "in the coming months", "recently"),
        *("used to", "", "42", "out", "June 31", "29 February 2021", "2019 to 2015", "the day after my party"),
        *("FY2019", "农历八月初五", "99999999999999999999 years ago", "May " * 500),
    ],
)
def test_it_abstains_rather_than_guess(phrase):
    assert resolve_time(phrase, NOW) is None


def test_figures_need_an_order_unless_the_language_has_only_one():
    assert resolve_time("03/04/2021", NOW, date_order="DMY").start == utc("2021-04-03")
    assert resolve_time("03/04/2021", NOW, date_order="MDY").start == utc("2021-03-04")
    assert resolve_time("25/04/2021", NOW, date_order="MDY").start == utc("2021-04-25")
    assert resolve_time("03.04.2021", NOW, "de-AT").start == utc("2021-04-03")
    assert resolve_time("03.04.2021", NOW) is None


@pytest.mark.parametrize(
    ("phrase", "past", "future"),
    rows("""
    Monday      | 2021-06-07 | 2021-06-14
    Thursday    | 2021-06-03 | 2021-06-17
    in March    | 2021-03-01 | 2022-03-01
    on the 17th | 2021-05-17 | 2021-06-17
    29 February | 2020-02-29 | 2024-02-29
    this Sunday | 2021-06-06 | 2021-06-13
    """),
)
def test_the_tense_chooses_the_occurrence(phrase, past, future):
    assert resolve_time(phrase, NOW, tense="past").start == utc(past)
    assert resolve_time(phrase, NOW, tense="future").start == utc(future)


def test_days_count_from_the_writers_local_date():
    evening_in_los_angeles = datetime(2021, 6, 11, 3, tzinfo=UTC).astimezone(ZoneInfo("America/Los_Angeles"))
    assert resolve_time("yesterday", evening_in_los_angeles).start == utc("2021-06-09")


def test_the_clock_follows_daylight_saving():
    after_the_change = datetime(2021, 3, 28, 12, tzinfo=ZoneInfo("Europe/Berlin"))
    assert resolve_time("today at 9am", after_the_change).start == utc("2021-03-28T07:00")
    assert resolve_time("yesterday at 9am", after_the_change).start == utc("2021-03-27T08:00")
    assert resolve_time("24 hours ago", after_the_change).start == after_the_change.astimezone(UTC) - timedelta(1)


def test_seasons_follow_the_writers_hemisphere():
    assert resolve_time("last summer", NOW).start == utc("2020-06-01")
    assert resolve_time("last summer", NOW.astimezone(ZoneInfo("Australia/Sydney"))).start == utc("2020-12-01")


def test_a_language_that_we_lack_gives_nothing():
    assert resolve_time("yesterday", NOW, "et") is None


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_holiday_of_a_language_has_a_day(language):
    meanings = (meaning for entry in vocabulary(language).meanings.values() for meaning in entry)
    rules = {rule for symbol, rule in meanings if symbol == "FEAST"}
    assert rules
    assert [rule for rule in rules if feast_day(rule, 2024) is None] == []
