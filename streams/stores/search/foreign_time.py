"""Time in a question whose language the grammar cannot read.

The embedder puts a phrase very near to its translation. So it says which English phrase some words of the question
mean, and the grammar dates that one.
"""

import re
from datetime import datetime
from itertools import product
from typing import NamedTuple

import numpy as np

from factmill.streams.stores.contract import Vector, cosines
from factmill.streams.stores.days import NamedPeriod, periods_in

_TRANSLATION = 0.9
_MOST_WORDS, _LONGEST_RUN = 12, 3
_WORD = re.compile(r"[^\s.,;:!?¿¡؟\"«»()]+")
_UNITS = ("week", "weekend", "month", "year")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_TIMES = (
    *("yesterday", "today", "tomorrow", "the day before yesterday", "the day after tomorrow", "last night"),
    *map(" ".join, product(("last", "this", "next"), _UNITS)),
    *map(" ".join, product(("two", "three", "four", "five", "six", "ten"), ("days", "weeks", "months"), ["ago"])),
    *("a week ago", "a month ago", "a year ago", "two years ago"),
    *(f"on {day}" for day in _WEEKDAYS),
    *(f"in {month}" for month in _MONTHS),
)
# These name no days, and keep what means them from being taken for the nearest that does.
_OTHERS = (*_UNITS, "day", "at night", "on weekends", "days ago", "weeks ago", "months ago", "years ago")
PHRASES = (*_TIMES, *_OTHERS)


class Translation(NamedTuple):
    words: str
    english: str

    def periods_in(self, text: str, written: datetime) -> list[NamedPeriod]:
        """If the text has the words. Its tense is not known, so "on Friday" is both the last and the next."""
        if not (found := re.search(rf"(?<!\w){re.escape(self.words)}(?!\w)", text, re.IGNORECASE)):
            return []
        readings = (periods_in(f"It {verb} {self.english}.", written) for verb in ("was", "will be"))
        periods = dict.fromkeys(one.period for named in readings for one in named)
        return [NamedPeriod(*found.span(), period, is_relative=True) for period in periods]


def runs_of_words(text: str) -> list[str]:
    words = list(_WORD.finditer(text))[:_MOST_WORDS]
    ends = ((first, last) for at, first in enumerate(words) for last in words[at : at + _LONGEST_RUN])
    return [text[first.start() : last.end()] for first, last in ends]


def translated_time(runs: list[str], vectors: list[Vector], known: list[Vector]) -> Translation | None:
    """`vectors` are those of the runs, and `known` those of `PHRASES`."""
    phrases, found = np.array(known), []
    for run, vector in zip(runs, vectors, strict=True):
        cosine, english = max(zip(cosines(phrases, vector), PHRASES, strict=True))
        # Marta and Julia are not months.
        is_a_name = english.removeprefix("in ") in _MONTHS and not run.islower()
        if cosine >= _TRANSLATION and english in _TIMES and not is_a_name:
            found.append((cosine, Translation(run, english)))
    return max(found)[1] if found else None
