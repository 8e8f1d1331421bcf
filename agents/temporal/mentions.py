"""A time phrase where it stands in a turn, read with the words around it."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from factmill.agents.temporal.periods import DateOrder, Tense
from factmill.agents.temporal.phrases import find_time_phrases, symbols_in
from factmill.agents.temporal.resolve import ResolvedTime, resolve_time
from factmill.agents.temporal.tense import tense_at
from factmill.agents.temporal.vocabulary import likely_languages
from factmill.agents.text.sentences import sentence_spans
from factmill.schemas import TimeEvidence

# Two references that share no year, month, day or weekday. A phrase that reads the same at both is absolute.
_PROBES = (datetime(2001, 2, 6, tzinfo=UTC), datetime(2018, 9, 20, tzinfo=UTC))
# How far back, in characters, "the next year" may look for the time that it counts from.
_ANCHOR_REACH = 400
_MOST_LINKS = 8
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur)\b")


@dataclass(frozen=True)
class Episode:
    """One turn. `episode` is its place among the earlier turns, or None for the current one."""

    text: str
    reference: datetime | None
    episode: int | None
    date_order: DateOrder | None

    @cached_property
    def languages(self) -> tuple[str, ...]:
        return likely_languages(self.text)

    @cached_property
    def mentions(self) -> list["TimeMention"]:
        return [TimeMention(self, phrase.start, phrase.end) for phrase in find_time_phrases(self.text)]


@dataclass(frozen=True)
class TimeMention:
    source: Episode
    start: int
    end: int
    # Used when the sentence shows no tense that we can read.
    assumed_tense: Tense | None = None

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def evidence(self) -> TimeEvidence:
        return TimeEvidence(start=self.start, end=self.end, quote=self.text, episode=self.source.episode)

    @cached_property
    def tense(self) -> Tense | None:
        english = self.source.languages == ("en",)
        return (tense_at(self.source.text, self.start, self.end) if english else None) or self.assumed_tense

    @cached_property
    def absolute(self) -> bool:
        first, second = (self.read(probe) for probe in _PROBES)
        return first is not None and second is not None and first.start == second.start

    @cached_property
    def time(self) -> ResolvedTime | None:
        return None if self._is_habit() else self._in_context(_MOST_LINKS)

    @property
    def is_ahead(self) -> bool:
        """Whether it names a time that was still to come when it was written."""
        time, reference = self.time, self.source.reference
        if time and reference and time.kind != "duration" and time.start > reference:
            return True
        return self.tense == "future" and not (time and reference and (time.end or time.start) < reference)

    @cached_property
    def previous(self) -> "TimeMention | None":
        """The time phrase just before this one, if it is near."""
        mentions = self.source.mentions
        earlier = bisect_right(mentions, self.start, key=lambda mention: mention.end)
        return mentions[earlier - 1] if earlier and self.start - mentions[earlier - 1].end < _ANCHOR_REACH else None

    def assuming(self, tense: Tense | None) -> "TimeMention":
        return replace(self, assumed_tense=tense)

    def read(self, reference: datetime, tense: Tense | None = None) -> ResolvedTime | None:
        # A short text may be mistaken for another language, so all are tried in the end.
        for language in (*self.source.languages, None):
            if time := resolve_time(self.text, reference, language, tense=tense, date_order=self.source.date_order):
                return time
        return None

    def _in_context(self, links: int) -> ResolvedTime | None:
        reference = self.source.reference
        if reference is None:
            return self.read(_PROBES[1], self.tense) if self.absolute else None
        time = self.read(reference, self.tense)
        if time is None or not (time.anaphoric or self._continues_a_history()):
            return time
        anchor = self.previous._in_context(links - 1) if self.previous and links else None
        if anchor is None or anchor.kind == "duration":
            # "The next day I left" counts from a day that we were not told.
            return None if time.anaphoric and (self.tense == "past" or self.previous) else time
        origin = anchor.end if anchor.kind == "range" and anchor.end else anchor.start
        counted = self.read(origin, "future")
        if counted and anchor.precision == "year" and counted.precision in ("day", "exact"):
            return replace(counted, precision="approximate")
        return counted

    def _is_habit(self) -> bool:
        """Whether it names a weekday in the plural, as "los martes" does."""
        before = self.source.text[max(0, self.start - 10) : self.start].split()[-1:]
        symbols = symbols_in(" ".join([*before, self.text]), self.source.text)
        return "WEEKDAYS" in symbols and symbols.isdisjoint({"NUMBER", "DIGITS", "AGO"})

    def _continues_a_history(self) -> bool:
        """Whether this is the "June" of "He came in May 1940 and left in June"."""
        previous = self.previous
        if previous is None or self.tense != "past" or not previous.absolute or self.absolute:
            return False
        is_apart = len(sentence_spans(self.source.text[previous.start : self.end], english=True)) > 1
        if is_apart and _FIRST_PERSON.search(self.source.text):
            return False
        readings = ((self.read(probe, "past"), self.read(probe, "future")) for probe in _PROBES)
        told_as_chat = _FIRST_PERSON.search(self.source.text) and previous.text.isdigit()
        recurs = any(
            past and future and past.kind != "duration" and past.start != future.start for past, future in readings
        )
        return recurs and not told_as_chat
