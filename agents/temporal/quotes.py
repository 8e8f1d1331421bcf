"""Finds the time phrase behind a model's quote, or behind a date that it gave with no quote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from factmill.agents.temporal.mentions import Episode, TimeMention
from factmill.agents.temporal.phrases import TIME_SYMBOLS, symbols_in
from factmill.agents.temporal.resolve import ResolvedTime
from factmill.agents.temporal.vocabulary import CJK, in_other_language

_STRICT_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z", re.ASCII)
_LONGEST_QUOTE = 300
# Beside a time phrase, these change what it names: "two days after the May holiday".
_SHIFTING = frozenset({"UNIT", "WEEKDAY", "MONTH", "WEEKEND", "FEAST", "SEASON"})
_SECOND_CLAUSE = re.compile(r"[.!?;]\s+\S|\b(?:and|but|so|because|while|whereas|although|though|who|which)\b", re.I)
_SLACK = timedelta(1)


@dataclass(frozen=True)
class Bound:
    """The phrase that begins or ends a fact. `side` is set for one end of a range, or of a duration from now on."""

    mention: TimeMention
    time: ResolvedTime | None
    side: Literal["start", "end"] | None = None


def strict_utc(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).replace(microsecond=0) if _STRICT_UTC.fullmatch(text) else None
    except ValueError:
        return None


def locate(quote: str, sources: Sequence[Episode], focus: tuple[int, int] | None) -> TimeMention | None:
    """Where the words stand, ignoring case and spacing: near the focus, or else in the latest turn that has them."""
    words = quote.strip().strip('"“”.,').split()
    if not words or len(quote) > _LONGEST_QUOTE:
        return None
    body = r"\s+".join(map(re.escape, words))
    body = re.sub(r"\\-|[–—]", "[-–—]", re.sub("['’]", "['’]", body))
    # Whole words only, so that "19" is not found in "2019".
    edge = rf"[^\W_{CJK}]"
    opens, closes = (bool(re.fullmatch(edge, letter)) for letter in (words[0][0], words[-1][-1]))
    pattern = re.compile(f"(?<!{edge})" * opens + body + f"(?!{edge})" * closes, re.IGNORECASE)
    for source in sources:
        places = [match.span() for match in pattern.finditer(source.text)]
        if places:
            return TimeMention(source, *min(places, key=lambda place: _distance(place, focus, source)))
    return None


def quoted_bound(quote: TimeMention) -> Bound:
    """Reads a quote that may be a little shorter or longer than the time phrase itself."""
    touched = [m for m in quote.source.mentions if m.start < quote.end and quote.start < m.end]
    if len(touched) == 1:
        phrase = touched[0].assuming(quote.assumed_tense)
        text = quote.source.text
        beyond = f"{text[quote.start : phrase.start]} {text[phrase.end : quote.end]}"
        if (phrase.start < quote.start or quote.end < phrase.end) and phrase.time:
            if phrase.time.kind != "range" or (quote.time and quote.time.kind == "range"):
                return Bound(phrase, phrase.time)
            nearer_start = quote.start - phrase.start < phrase.end - quote.end
            return Bound(quote, phrase.time, "start" if nearer_start else "end")
        if (phrase.start < quote.start or quote.end < phrase.end) or not _SHIFTING & symbols_in(beyond, text):
            # The wider quote is read only for what it adds, as "around" does.
            plain = phrase.time and quote.time and quote.time.precision == phrase.time.precision
            return Bound(quote, quote.time) if quote.time and phrase.time and not plain else Bound(phrase, phrase.time)
    return Bound(quote, quote.time)


def supporting_bound(value: datetime, sources: Sequence[Episode], focus: tuple[int, int] | None) -> Bound | None:
    """The time phrase that the model must have been reading when it gave this value."""
    for source in sources:
        tense: Literal["past", "future"] = "future" if source.reference and value > source.reference else "past"
        mentions = [mention.assuming(tense) for mention in source.mentions]
        near = [
            (miss, _distance((bound.mention.start, bound.mention.end), focus, source), n, bound)
            for n, (miss, bound) in enumerate(pair for mention in mentions for pair in _near(value, mention))
        ]
        if near:
            return min(near)[-1]
    # The only phrase of a single clause is the one meant, however bad the model's arithmetic.
    mentions = sources[0].mentions
    if len(mentions) == 1 and not mentions[0].absolute and not _SECOND_CLAUSE.search(sources[0].text):
        return Bound(mentions[0], mentions[0].time)
    return None


def fault_in_reading(value: datetime, mention: TimeMention) -> str | None:
    """Why a model's own reading of words that code cannot resolve is not to be believed."""
    symbols = symbols_in(mention.text, mention.source.text)
    if not symbols & (TIME_SYMBOLS - {"NUMBER", "ORDINAL"}) and not in_other_language(mention.source.text):
        return "is not a time phrase"
    years = [int(year) for year in re.findall(r"(?<!\d)[12]\d{3}(?!\d)", mention.text)]
    if years and "UNIT" not in symbols and all(abs(value.year - year) > 1 for year in years):
        return "names another year"
    reference = mention.source.reference
    if reference and symbols & {"AGO", "UNDATABLE"} and "LATER" not in symbols and value > reference.astimezone(UTC):
        return "is in the past, but its date is in the future"
    return None


def _near(value: datetime, mention: TimeMention) -> Iterator[tuple[timedelta, Bound]]:
    """Each point of the phrase that the value could be a reading of, with how far it misses."""
    time, reference = mention.time, mention.source.reference
    if time is None:
        return
    slack = {"year": timedelta(366), "month": timedelta(31)}.get(time.precision, _SLACK)
    if time.kind == "range" and time.end:
        for side, point in (("start", time.start), ("end", time.end)):
            if -_SLACK <= value - point < slack + _SLACK:
                yield abs(value - point), Bound(mention, time, "start" if side == "start" else "end")
        return
    end = time.start if time.kind == "duration" else time.end or time.start
    miss = max(time.start - value, value - end + timedelta(seconds=1), timedelta())
    # A model's arithmetic is allowed to be a week out, or as far out as the phrase reaches.
    allowed = _SLACK if mention.absolute or not reference else max(timedelta(7), abs(reference - time.start) / 2)
    if miss <= allowed:
        yield miss, Bound(mention, time)


def _distance(place: tuple[int, int], focus: tuple[int, int] | None, source: Episode) -> int:
    if focus is None or source.episode is not None:
        return 0
    return max(focus[0] - place[0], place[1] - focus[1], 0)
