from datetime import datetime

import pytest

from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import ClaimedDates, Question, check_dates
from factmill.agents.temporal.options import DateOptions

SAID = datetime.fromisoformat("2021-06-10T12:00:00Z")


def check(text, *, earlier=(), order=None, **claimed):
    question = Question("Ines works at Orbel.", Turn(text=text, said_at=SAID), earlier)
    return check_dates(question, ClaimedDates(**claimed), DateOptions(date_order=order))


def days(dating):
    return tuple(moment and moment.date().isoformat() for moment in (dating.valid_at, dating.invalid_at))


def test_code_wins_over_the_models_arithmetic():
    dating = check("I joined Orbel last Friday.", began="last Friday", valid_at="2021-05-28T00:00:00Z")
    assert (days(dating), dating.precision, dating.problems) == (("2021-06-04", None), "day", [])
    assert [(each.start, each.end, each.quote) for each in dating.evidence] == [(15, 26, "last Friday")]


@pytest.mark.parametrize("quote", ["Friday", "LAST  friday", "joined Orbel last Friday."])
def test_a_quote_may_be_shorter_or_longer_than_its_phrase(quote):
    assert days(check("I joined Orbel last Friday.", began=quote)) == ("2021-06-04", None)


def test_the_sentences_tense_outranks_the_models_guess():
    assert days(check("I joined on 5 July.", began="5 July", valid_at="2021-07-05T00:00:00Z"))[0] == "2020-07-05"
    assert days(check("I start on 5 May.", began="5 May"))[0] == "2022-05-05"


def test_the_models_guess_gives_the_tense_in_another_language():
    assert days(check("Ich fange am 5. Mai an.", began="5. Mai", valid_at="2022-05-04T00:00:00Z"))[0] == "2022-05-05"


@pytest.mark.parametrize(
    "claimed",
    [
        {"began": "between March and August 2019"},
        {"stopped": "between March and August 2019"},
        {"began": "between March and August 2019", "stopped": "between March and August 2019"},
        {"began": "March", "stopped": "August 2019"},
        {"valid_at": "2019-03-01T00:00:00Z", "invalid_at": "2019-08-31T00:00:00Z"},
    ],
)
def test_a_range_gives_both_ends_however_it_is_quoted(claimed):
    dating = check("I was at Orbel between March and August 2019.", **claimed)
    assert (days(dating), dating.ended) == (("2019-03-01", "2019-08-01"), True)


def test_a_duration_counts_from_the_end_that_is_known():
    assert days(check("I have been here for nine years.", began="nine years")) == ("2012-06-10", None)
    text = "I left in May 2020. I had been there for two years."
    assert days(check(text, began="for two years", stopped="May 2020")) == ("2018-05-01", "2020-05-01")
    assert days(check("I was there for two years.", began="for two years", ended=True)) == (None, None)


def test_a_phrase_counts_from_the_time_just_mentioned():
    text = "She joined in May 1990 and left two years later."
    assert days(check(text, began="May 1990", stopped="two years later")) == ("1990-05-01", "1992-05-01")
    assert days(check("She came in May 1990 and left in June.", stopped="June")) == (None, "1990-06-01")
    assert days(check("The next day I left.", stopped="The next day")) == (None, None)


def test_a_phrase_in_an_earlier_turn_counts_from_that_turns_time():
    known = Turn(text="I joined yesterday.", said_at=datetime.fromisoformat("2020-01-10T09:00:00Z"))
    dating = check("It is Orbel.", earlier=[Turn(text="Hello."), known], began="yesterday")
    assert (days(dating)[0], dating.evidence[0].episode) == ("2020-01-09", 1)
    assert days(check("It is Orbel.", earlier=[Turn(text=known.text)], began="yesterday"))[0] == "2021-06-09"


@pytest.mark.parametrize(
    ("text", "quote"),
    [("I joined two days after my birthday.", "two days after my birthday"), ("Liitusin eile Orbeliga.", "eile")],
)
def test_the_models_value_stands_for_a_phrase_that_code_cannot_read(text, quote):
    dating = check(text, began=quote, valid_at="2021-06-09T00:00:00Z")
    assert (days(dating)[0], dating.precision) == ("2021-06-09", "approximate")


@pytest.mark.parametrize(
    ("text", "quote", "value"),
    [
        ("Ines used to work at Orbel.", "used to", "2020-01-01T00:00:00Z"),
        ("Ines joined Orbel.", "joined", "2020-01-01T00:00:00Z"),
        ("Ines joined Orbel.", "in 2020", "2020-01-01T00:00:00Z"),
        ("Ines joined Orbel in 2019.", "19", "2019-01-01T00:00:00Z"),
        ("Ines joined Orbel in 2019.", "", "2012-01-01T00:00:00Z"),
        ("Ines joined Orbel. Yesterday she baked.", "", "2012-01-01T00:00:00Z"),
        ("Ines joined Orbel a few days ago.", "a few days ago", "2021-06-07"),
        ("Ines joined Orbel a few days ago.", "a few days ago", "2021-02-30T00:00:00Z"),
        ("Ines joined Orbel a few days ago.", "a few days ago", "2024-06-07T00:00:00Z"),
        ("Ines joined Orbel in FY2019.", "FY2019", "2009-01-01T00:00:00Z"),
    ],
)
def test_a_date_without_support_is_null_and_the_problem_quotes_no_text(text, quote, value):
    dating = check(text, began=quote, valid_at=value)
    assert (days(dating), dating.evidence) == ((None, None), [])
    [problem] = dating.problems
    assert "valid_at" in problem and "Orbel" not in problem and (not quote or quote not in problem)


def test_figures_in_doubt_stay_null_whatever_the_model_says():
    claimed = {"began": "03/04/2021", "valid_at": "2021-03-04T00:00:00Z"}
    dating = check("I joined on 03/04/2021.", **claimed)
    assert (days(dating), dating.problems) == ((None, None), [])
    assert "FACTMILL_DATE_ORDER" in dating.warnings[0]
    assert days(check("I joined on 03/04/2021.", order="DMY", **claimed))[0] == "2021-04-03"


def test_an_end_in_the_year_of_the_start_is_not_before_it():
    dating = check("I joined in June 2019 and left in 2019.", began="June 2019", stopped="in 2019")
    assert (days(dating), dating.problems) == (("2019-06-01", "2019-06-01"), [])


def test_a_fact_that_will_end_has_not_ended():
    dating = check("My contract runs until December.", stopped="until December", ended=True)
    assert (days(dating), dating.ended) == ((None, "2021-12-01"), False)


@pytest.mark.parametrize("ended", [True, False])
def test_only_the_model_says_whether_a_fact_is_over(ended):
    question = Question("Ines lives in Graz.", Turn(text="I got used to living in Graz.", said_at=SAID))
    assert check_dates(question, ClaimedDates(ended=ended), DateOptions()).ended is ended
