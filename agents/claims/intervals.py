"""Derives a timeline's intervals from its marks. Each interval is one claim. The order of arrival plays no part."""

import calendar
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product
from math import inf

from factmill.agents.claims.contributions import Observation, Position, side_of
from factmill.schemas import Precision

_DAY = 86_400
# Two reports of an end that lie this close together are of the same end.
_SLACK = 31 * _DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


@dataclass(frozen=True, slots=True)
class Date:
    """A date stands for the whole of its day, month or year: from `at` up to `until`."""

    at: int
    until: int
    precision: Precision
    mark: Observation

    @classmethod
    def of(cls, at: int, mark: Observation) -> "Date":
        precision, when = mark.stance.precision, moment(at)
        days = 0 if at % _DAY else 1
        # A statement has one precision for both its dates, so the date itself must bear it out.
        if days and when.day == 1 and precision in ("month", "year"):
            whole_year = precision == "year" and when.month == 1
            days = 365 + calendar.isleap(when.year) if whole_year else calendar.monthrange(when.year, when.month)[1]
        return cls(at, at + (days * _DAY or 1), precision, mark)

    @property
    def latest(self) -> int:
        """The last moment at which it can have happened, given when it was told."""
        return max(self.at, min(self.until - 1, self.mark.said))

    def is_within(self, other: "Date") -> bool:
        return other.at <= self.at and self.until <= other.until and self.until - self.at < other.until - other.at


@dataclass(eq=False, slots=True)
class Interval:
    stance: Position
    # The first moment at which it is known to hold, and the rank of the mark that says so.
    begins: int
    opened_by: str
    marks: dict[str, Observation] = field(default_factory=dict)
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
    last_affirmed: str = ""

    @property
    def finishes(self) -> float:
        """The last moment at which it may still hold."""
        told = self.end.latest if self.end else self.over_by
        return min(inf if told is None else told, inf if self.cut is None else self.cut)

    @property
    def has_ended(self) -> bool:
        """A planned end does not count: nothing here reads the clock."""
        end = self.end
        return self.over_by is not None or bool(end and (end.mark.stance.ended or end.at <= end.mark.said))

    @property
    def last_date(self) -> Date | None:
        """The end that was told, unless a successor came before the end that was planned."""
        if self.end and (self.has_ended or not self.cut_date or self.end.at <= self.cut_date.at):
            return self.end
        if self.cut_date and (self.over_by is None or self.cut_date.at <= self.over_by):
            return self.cut_date
        return None


def derive(marks: Mapping[str, Observation]) -> list[Interval]:
    sweep = _Sweep()
    starts: dict[str, set[int]] = defaultdict(set)
    for mark in marks.values():
        if mark.stance.start is not None and not _is_ending(mark):
            starts[mark.stance.side].add(mark.stance.start)
    positions = {key: _before_return(mark, starts[mark.stance.side]) or _position(mark) for key, mark in marks.items()}
    for *_, key, mark in sorted((positions[key], mark.rank, key, mark) for key, mark in marks.items()):
        sweep.take(key, mark)
    sweep.contest()
    return sweep.intervals


def _position(mark: Observation) -> tuple[int, int]:
    """Its event time. At one instant, what ends comes before what begins."""
    stance = mark.stance
    if stance.start is not None:
        return stance.start, 1
    if not _is_ending(mark):
        return mark.said, 2
    return (mark.said, 2) if stance.end is None else _ending_position(Date.of(stance.end, mark))


def _before_return(mark: Observation, starts: set[int]) -> tuple[int, int] | None:
    """With a start in 2010 and another in November 2019, "left in 2019" comes between the two."""
    if len(starts) < 2 or mark.stance.start is not None or mark.stance.end is None:
        return None
    end = Date.of(mark.stance.end, mark)
    between = min(starts) < end.at and any(end.at <= start <= end.latest for start in starts)
    return (end.at, 0) if between else None


def _ending_position(end: Date) -> tuple[int, int]:
    # An end that is told as it happens falls among the other things said in that second.
    return end.latest, 2 if end.latest == end.mark.said else 0


def _is_ending(mark: Observation) -> bool:
    stance = mark.stance
    return stance.ended or (stance.end is not None and stance.end <= mark.said)


class _Sweep:
    def __init__(self) -> None:
        self.intervals: list[Interval] = []
        self._sides: dict[str, list[Interval]] = defaultdict(list)
        self._opposed: dict[str, set[str]] = defaultdict(set)
        # The intervals of an exclusive relation that nothing has replaced yet.
        self._holders: list[Interval] = []

    def take(self, key: str, mark: Observation) -> None:
        stance = mark.stance
        start = None if stance.start is None else Date.of(stance.start, mark)
        end = None if stance.end is None else Date.of(stance.end, mark)
        for side in (side_of(stance.thread, not stance.negated), *stance.opposes):
            self._opposed[stance.side].add(side)
            self._opposed[side].add(stance.side)
        earlier = self._sides[stance.side]
        interval = earlier[-1] if earlier else None
        at, ending = _position(mark)[0], _is_ending(mark)
        if interval is None or not _continues(interval, mark, start, end):
            interval = Interval(stance, at, mark.rank)
            earlier.append(interval)
            self.intervals.append(interval)
        _extend(interval, key, mark, start, end)
        if start and not stance.hedged:
            self._overtake(interval, start)
        if stance.exclusive and not stance.negated and (start or not ending) and interval.cut is None:
            self._displace(interval, mark, at)

    def _overtake(self, interval: Interval, start: Date) -> None:
        """What began after its opposite was last heard of is a change, and no contradiction."""
        for side in self._opposed[interval.stance.side]:
            for other in self._sides[side][-1:]:
                if other.last_said < start.latest and other.begins < start.until and other.finishes >= start.until:
                    _supersede(other, interval, start.at)

    def _displace(self, interval: Interval, mark: Observation, at: int) -> None:
        self._holders = [other for other in self._holders if other is not interval and other.cut is None]
        if not mark.stance.hedged:
            dated = mark.stance.start is not None
            stored = []
            for other in self._holders:
                if other.finishes < at:
                    continue
                if not dated and not other.hedged and other.start and at < other.start.latest:
                    # Said on the 10th, and the move "in March" was told of on the 28th.
                    _supersede(interval, other, at)
                    stored.append(other)
                elif _clash(other, interval, mark, at):
                    interval.rivals.add(other)
                    other.rivals.add(interval)
                    stored.append(other)
                else:
                    _supersede(other, interval, at)
            self._holders = stored
        self._holders.append(interval)

    def contest(self) -> None:
        for side, opposed in self._opposed.items():
            others = (interval for other in opposed for interval in self._sides[other])
            for interval, other in product(self._sides[side], others):
                if interval is not other and _overlap(interval, other):
                    interval.rivals.add(other)


def _continues(interval: Interval, mark: Observation, start: Date | None, end: Date | None) -> bool:
    """Whether a mark belongs to the latest interval of its side."""
    stance, told_end = mark.stance, interval.end.until if interval.end else interval.over_by
    if start:
        if stance.corrects or (interval.start and start.at < interval.start.until):
            return True
        if interval.start and interval.end is None and stance.occasion:
            return False
        if interval.start and interval.end is None and interval.over_by is not None and not _is_ending(mark):
            return False
        return start.at < _certain_until(interval)
    if _is_ending(mark):
        return end is None or told_end is None or stance.corrects or end.at <= told_end + _SLACK
    if stance.occasion:
        return True
    if interval.successor and interval.successor.start and mark.said < interval.successor.start.latest:
        return True
    return mark.said < interval.finishes


def _extend(interval: Interval, key: str, mark: Observation, start: Date | None, end: Date | None) -> None:
    stance = mark.stance
    # "I might leave" does not end what was said for sure.
    may_end = interval.hedged or not stance.hedged
    interval.marks[key] = mark
    interval.hedged &= stance.hedged
    interval.last_said = max(interval.last_said, mark.said)
    if start and _is_better(start, interval.start, keep_earlier=True):
        interval.start, interval.begins = start, start.at
    if end and may_end and _is_better(end, interval.end, keep_earlier=False):
        interval.end = end
    if not _is_ending(mark):
        interval.last_affirmed = max(interval.last_affirmed, mark.rank)
    elif end is None and may_end and mark.rank != interval.last_affirmed:
        interval.over_by = mark.said if interval.over_by is None else min(interval.over_by, mark.said)


def _is_better(new: Date, old: Date | None, *, keep_earlier: bool) -> bool:
    """A correction wins, then the more precise date, then the earliest start or the latest end."""
    if old is None:
        return True
    last = max(new, old, key=lambda date: date.mark.rank)
    if last.mark.stance.corrects:
        return last is new
    if new.is_within(old) or old.is_within(new):
        return new.is_within(old)
    return new.at < old.at if keep_earlier else new.at > old.at


def _clash(holder: Interval, new: Interval, mark: Observation, at: int) -> bool:
    """Whether two objects of an exclusive relation are said to hold at once."""
    if holder.hedged:
        return False
    if mark.stance.start is None:
        at_once, until = holder.opened_by == mark.rank and holder.start is None, at
    else:
        until = Date.of(at, mark).until
        # A interval that both began and ended in the year when the other began leaves room for it.
        at_once = holder.begins == at and holder.end is None and holder.over_by is None and new.end is None
    return at_once or bool(holder.end and holder.has_ended and holder.end.at > until)


def _supersede(interval: Interval, successor: Interval, at: int) -> None:
    interval.successor, interval.cut = successor, at
    # A successor's own start dates the change only if it falls within the old interval.
    start = successor.start
    interval.cut_date = start if start and (interval.start is None or start.at >= interval.start.at) else None


def _overlap(a: Interval, b: Interval) -> bool:
    if a.successor is b or b.successor is a:
        return False
    if a.stance.occasion and a.start and b.start and not (a.end or b.end):
        return a.start.at < b.start.until and b.start.at < a.start.until
    return max(a.begins, b.begins) < min(_certain_until(a), _certain_until(b))


def _certain_until(interval: Interval) -> float:
    return min(interval.finishes, interval.end.at if interval.end else inf)


def best_reliability(marks: Iterable[Observation]) -> str:
    return min(mark.stance.reliability for mark in marks)
