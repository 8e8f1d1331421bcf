"""A validity interval: the statements that make one claim, and the dates between which it holds."""

import calendar
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import inf

from factmill.agents.claims.books.contributions import Effect, Observation, Position
from factmill.schemas import Precision

DAY = 86_400
# Two reports of an end that lie this close together are of the same end.
_SLACK = 31 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


@dataclass(frozen=True, slots=True)
class Date:
    """A date stands for the whole of its day, month or year: from `at` up to `until`."""

    at: int
    until: int
    precision: Precision
    observation: Observation

    @classmethod
    def of(cls, at: int, observation: Observation) -> "Date":
        precision, when = observation.position.precision, moment(at)
        days = 0 if at % DAY else 1
        # A statement has one precision for both its dates, so the date itself must bear it out.
        if days and when.day == 1 and precision in ("month", "year"):
            whole_year = precision == "year" and when.month == 1
            days = 365 + calendar.isleap(when.year) if whole_year else calendar.monthrange(when.year, when.month)[1]
        return cls(at, at + (days * DAY or 1), precision, observation)

    @property
    def latest(self) -> int:
        """The last moment at which it can have happened, given when it was told."""
        return max(self.at, min(self.until - 1, self.observation.said))

    def is_within(self, other: "Date") -> bool:
        return other.at <= self.at and self.until <= other.until and self.until - self.at < other.until - other.at


def dates_of(observation: Observation) -> tuple[Date | None, Date | None]:
    """Its start and its end."""
    start, end = observation.position.start, observation.position.end
    return None if start is None else Date.of(start, observation), None if end is None else Date.of(end, observation)


@dataclass(eq=False, slots=True)
class Interval:
    position: Position
    # The first moment at which it is known to hold.
    begins: int
    observations: dict[str, Observation] = field(default_factory=dict)
    start: Date | None = None
    end: Date | None = None
    # When it was first said to be over, with no date.
    over_by: int | None = None
    # When its successor took over.
    cut: int | None = None
    cut_date: Date | None = None
    successor: "Interval | None" = None
    rivals: set["Interval"] = field(default_factory=set)
    hedged: bool = True
    last_said: float = -inf
    last_affirmed: Observation | None = None
    # Each author's last affirmation. An author who then says the opposite is taken off.
    supporters: dict[str, Observation] = field(default_factory=dict)
    # Up to this time it matters who said it, because its opposite was said too.
    disputed_until: float = -inf
    # What closed it, if that was no statement of its own or of a successor.
    ruled: Effect | None = None
    # The statements of other timelines that are at odds with it.
    opposed_by: list[str] = field(default_factory=list)
    # The date and the key of a plan that would replace it.
    expected: tuple[Date, str] | None = None

    @property
    def finishes(self) -> float:
        """The last moment at which it may still hold."""
        told = self.end.latest if self.end else self.over_by
        return min(inf if told is None else told, inf if self.cut is None else self.cut)

    @property
    def certain_until(self) -> float:
        return min(self.finishes, self.end.at if self.end else inf)

    @property
    def has_ended(self) -> bool:
        """A planned end does not count: nothing here reads the clock."""
        end = self.end
        told = end and (end.observation.position.ended or end.at <= end.observation.said)
        return self.over_by is not None or bool(told)

    @property
    def last_date(self) -> Date | None:
        """The end that was told, unless a successor came before the end that was planned."""
        if self.end and (self.has_ended or not self.cut_date or self.end.at <= self.cut_date.at):
            return self.end
        if self.cut_date and (self.over_by is None or self.cut_date.at <= self.over_by):
            return self.cut_date
        return None

    def takes(self, observation: Observation, start: Date | None, end: Date | None) -> bool:
        """Whether a statement of its side belongs to it, rather than to a new interval."""
        position, told_end = observation.position, self.end.until if self.end else self.over_by
        if start:
            if position.corrects or (self.start and start.at < self.start.until):
                return True
            if self.start and self.end is None and position.occasion:
                return False
            if self.start and self.end is None and self.over_by is not None and not observation.is_ending:
                return False
            return start.at < self.certain_until
        if observation.is_ending:
            return end is None or told_end is None or position.corrects or end.at <= told_end + _SLACK
        if position.occasion and self.cut is None:
            return True
        if self.successor and self.successor.start and observation.said < self.successor.start.latest:
            return True
        return observation.said < self.finishes

    def add(self, key: str, observation: Observation, start: Date | None, end: Date | None) -> None:
        # "I might leave" does not end what was said for sure.
        may_end = self.hedged or not observation.position.hedged
        self.observations[key] = observation
        self.hedged &= observation.position.hedged
        self.last_said = max(self.last_said, observation.said)
        if start and _is_better(start, self.start, keep_earlier=True):
            self.start, self.begins = start, start.at
        if may_end:
            self.close(observation, end)
        if observation.is_ending:
            return
        if self.last_affirmed is None or self.last_affirmed.rank < observation.rank:
            self.last_affirmed = observation
        if (before := self.supporters.get(observation.author)) is None or before.rank < observation.rank:
            self.supporters[observation.author] = observation

    def close(self, observation: Observation, end: Date | None) -> None:
        """Notes whatever the statement says of the end. A fragment that also affirms the claim does not end it."""
        if end:
            if _is_better(end, self.end, keep_earlier=False):
                self.end = end
        elif observation.is_ending and not (self.last_affirmed and self.last_affirmed.rank == observation.rank):
            self.over_by = observation.said if self.over_by is None else min(self.over_by, observation.said)

    def give_way_to(self, successor: "Interval", at: int) -> None:
        self.successor, self.cut = successor, at
        # A successor's own start dates the change only if it falls within this interval.
        start = successor.start
        self.cut_date = start if start and (self.start is None or start.at >= self.start.at) else None

    def yield_to(self, effect: Effect, at: int, date: Date | None) -> None:
        self.ruled, self.cut = effect, at
        self.cut_date = date if date and (self.start is None or date.at >= self.start.at) else None

    def expect(self, date: Date, plan: str) -> None:
        """Unless it is over, or was affirmed after that date. Of two plans the sooner counts."""
        is_open = self.cut is None and not self.has_ended and (self.end is None or self.end.at > date.at)
        is_sooner = self.expected is None or date.at < self.expected[0].at
        if is_open and is_sooner and self.last_said < date.until and (self.start is None or self.start.at < date.at):
            self.expected = date, plan

    def overlaps(self, other: "Interval") -> bool:
        if self.successor is other or other.successor is self:
            return False
        if self.position.occasion and self.start and other.start and not (self.end or other.end):
            return self.start.at < other.start.until and other.start.at < self.start.until
        return max(self.begins, other.begins) < min(self.certain_until, other.certain_until)


def _is_better(new: Date, old: Date | None, *, keep_earlier: bool) -> bool:
    """A correction wins, then the more precise date, then the earliest start or the latest end."""
    if old is None:
        return True
    last = max(new, old, key=lambda date: date.observation.rank)
    if last.observation.position.corrects:
        return last is new
    if new.is_within(old) or old.is_within(new):
        return new.is_within(old)
    return new.at < old.at if keep_earlier else new.at > old.at
