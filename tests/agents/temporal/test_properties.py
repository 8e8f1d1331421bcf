import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.core.turns import Turn
from factmill.agents.dates import find_time_phrases, resolve_time
from factmill.agents.temporal.dating import ClaimedDates, Question, check_dates
from factmill.agents.temporal.options import DateOptions

STRICT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
DATES = """yesterday|last Friday|in March|2019|June 2019|the 17th|three weeks ago|in 2 hours|tomorrow at 2:30 am
|29 February|next weekend|last summer|the 1990s|Easter|Q3 2020|now|11pm PST|two years later|999 centuries ago
|03/04/2021|the end of the month|Chinese New Year|昨日|vorgestern|hace dos días""".replace("\n", "").split("|")
WORDS = re.findall(
    r"\S+",
    """I Ines Orbel Graz joined left moved worked was married sold replaced from to until since and , . ( ) when who
    not the last next for nine years 5 12 of at pm - May week ago by former my ? : had""",
)

zones = st.sampled_from(["UTC", "Pacific/Kiritimati", "America/St_Johns", "Australia/Lord_Howe", "Europe/Berlin"])
all_time, our_time = (
    map(datetime.fromisoformat, ends) for ends in (("0002-01-01", "9998-01-01"), ("2015-01-01", "2030-01-01"))
)
moments = st.datetimes(*all_time) | st.datetimes(*our_time)
references = st.builds(lambda moment, zone: moment.replace(tzinfo=ZoneInfo(zone)), moments, zones)
dates = st.sampled_from(DATES)
phrases = dates | st.builds("from {} to {}".format, dates, dates) | st.sampled_from(["for nine years", "since May"])
jumbles = st.lists(st.sampled_from(WORDS + DATES), max_size=14).map(" ".join)
guesses = st.just("") | st.text(max_size=8) | moments.map(lambda moment: moment.isoformat(timespec="seconds") + "Z")


def assert_sound(dating, text):
    published = dating.model_dump(mode="json")
    times = [published[field] for field in ("valid_at", "invalid_at") if published[field]]
    assert all(STRICT.fullmatch(time) for time in times)
    assert times == sorted(times)
    assert bool(times) == bool(dating.evidence)
    assert all(text[each.start : each.end] == each.quote for each in dating.evidence)


@settings(max_examples=250)
@given(phrases | jumbles | st.text(), references, st.sampled_from([None, "past", "future"]))
def test_a_resolved_time_is_in_utc_and_never_ends_before_it_begins(phrase, reference, tense):
    if resolved := resolve_time(phrase, reference, tense=tense):
        assert resolved.start.tzinfo is UTC and resolved.start.microsecond == 0
        assert resolved.end is None or (resolved.end.tzinfo is UTC and resolved.start <= resolved.end)


@settings(max_examples=200)
@given(jumbles | st.text())
def test_found_phrases_are_ordered_slices_of_the_text(text):
    found = find_time_phrases(text)
    assert all(text[phrase.start : phrase.end] == phrase.text != "" for phrase in found)
    edges = [edge for phrase in found for edge in (phrase.start, phrase.end)]
    assert edges == sorted(edges)


@settings(max_examples=250)
@given(phrases, phrases, guesses, guesses, st.booleans(), references)
def test_whatever_a_model_claims_the_dates_are_strict_ordered_and_quoted(
    began, stopped, first, last, quotes, reference
):
    text = f"Ines came {began}; she left {stopped}."
    claimed = ClaimedDates(began * quotes, stopped * quotes, first, last)
    assert_sound(check_dates(Question("A fact.", Turn(text=text, said_at=reference)), claimed, DateOptions()), text)


class Agreeable:
    """Stands for the local models, so that hundreds of texts can be tried."""

    @property
    def entailment(self):
        return self

    def entails(self, pairs):
        return [1.0] * len(pairs)


@settings(max_examples=250)
@given(
    jumbles | st.text(),
    st.sampled_from(["Ines works at Orbel.", "Ines was married.", "Ines left Graz."]) | jumbles,
    references,
    st.booleans(),
)
def test_so_are_the_builtin_daters_for_any_text(text, fact, reference, focused):
    question = Question(fact, Turn(text=text, said_at=reference), focus=(0, len(text) // 2) if focused else None)
    assert_sound(BuiltinDater(Agreeable(), DateOptions()).date_facts([question])[0], text)


SCRIPT = """
import datetime, locale, sys, time

class Elsewhen(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        raise AssertionError("the clock was read")
    today = utcnow = now

try:
    locale.setlocale(locale.LC_ALL, "")
except locale.Error:
    pass
from factmill.agents.dates import resolve_time
for module in list(sys.modules.values()):
    if getattr(module, "__name__", "").startswith("factmill.agents.dates") and hasattr(module, "datetime"):
        module.datetime = Elsewhen
time.time = lambda: float(sys.argv[1])
for reference in ("2021-06-10T23:30:00", "2021-03-28T01:30:00+00:00", "2020-12-31T23:00:00-08:00"):
    for phrase in sys.argv[2:]:
        print(ascii(resolve_time(phrase, datetime.datetime.fromisoformat(reference))))
"""


def test_results_do_not_depend_on_the_machines_clock_zone_or_locale():
    machines = [("UTC", "C", 0), ("Pacific/Kiritimati", "de_DE.UTF-8", 4e9), ("America/St_Johns", "th_TH.UTF-8", 1e9)]
    outputs = {
        subprocess.run(
            [sys.executable, "-c", SCRIPT, str(clock), *DATES, "Thanksgiving", "Christi Himmelfahrt", "May '35"],
            env=os.environ
            | {"TZ": zone, "LC_ALL": name, "LANGUAGE": name, "PYTHONUTF8": "1", "PYTHONHASHSEED": str(n)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for n, (zone, name, clock) in enumerate(machines)
    }
    [output] = outputs
    assert output.count("ResolvedTime") > 70
