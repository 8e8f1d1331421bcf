"""Builds a timeline's validity intervals by going through its statements in event time, whatever order they came in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import inf

from factmill.agents.claims.contributions import Observation, side_of
from factmill.agents.claims.intervals import Date, Interval, dates_of

SortKey = tuple[int, int, int, int, str]


def derive(observations: Mapping[str, Observation], endings: Sequence[Observation] = ()) -> list[Interval]:
    """`endings` come from other timelines. Each may end the thread that it names, and becomes part of no claim."""
    cancellations = {key: one for key, one in observations.items() if one.position.cancels}
    cancelled = _cancelled(observations, [*cancellations.values(), *endings])
    kept = {key: one for key, one in observations.items() if key not in cancellations and key not in cancelled}
    starts: dict[str, set[int]] = defaultdict(set)
    for one in kept.values():
        if one.position.start is not None and not one.is_ending:
            starts[one.position.side].add(one.position.start)
    entries = [(sort_key(one, starts[one.position.side]), key, one) for key, one in kept.items()]
    entries += ((sort_key(one), "", one) for one in endings if not one.position.cancels)
    sweep = _Sweep()
    for _, key, observation in sorted(entries, key=lambda entry: entry[:2]):
        if key:
            sweep.take(key, observation)
        else:
            sweep.end(observation)
    sweep.contest()
    return sweep.intervals + _abandoned(observations, cancellations, cancelled)


def sort_key(observation: Observation, starts: Iterable[int] = ()) -> SortKey:
    """`starts` are the start dates given for its side."""
    position = observation.position
    tie = 2 * position.revises + observation.is_ending if position.timed else 0
    at, phase = _before_return(observation, starts) or _event_time(observation)
    return at, phase, observation.said, tie, observation.rank


def _event_time(observation: Observation) -> tuple[int, int]:
    """At one instant, dated ends come first, then dated starts, then whatever is said at that instant."""
    position = observation.position
    if position.start is not None:
        return position.start, 1
    if position.end is None or not observation.is_ending:
        return observation.said, 2
    latest = Date.of(position.end, observation).latest
    return latest, 2 if latest == observation.said else 0


def _before_return(observation: Observation, starts: Iterable[int]) -> tuple[int, int] | None:
    """With a start in 2010 and another in November 2019, "left in 2019" comes between the two."""
    if observation.position.start is not None or observation.position.end is None:
        return None
    end = Date.of(observation.position.end, observation)
    between = any(start < end.at for start in starts) and any(end.at <= start <= end.latest for start in starts)
    return (end.at, 0) if between else None


def _cancelled(observations: Mapping[str, Observation], others: Sequence[Observation]) -> dict[str, Observation]:
    """For each plan that was called off, the first statement that did so."""
    found: dict[str, Observation] = {}
    sure = (one for one in others if one.position.cancels and not one.position.hedged)
    for cancellation in sorted(sure, key=lambda one: one.rank):
        for key, one in observations.items():
            position = one.position
            is_plan = position.planned or (position.start is not None and position.start > one.said)
            is_meant = position.side == side_of(cancellation.position.thread, False)
            if is_plan and is_meant and not one.is_after(cancellation):
                found.setdefault(key, cancellation)
    return found


def _abandoned(
    observations: Mapping[str, Observation],
    cancellations: Mapping[str, Observation],
    cancelled: Mapping[str, Observation],
) -> list[Interval]:
    """Cancelled plans and their cancellations. They stay as history, and have no effect on other intervals."""
    found: dict[tuple[str, str], Interval] = {}
    for key in sorted([*cancellations, *cancelled], key=lambda key: (observations[key].rank, key)):
        one = observations[key]
        group = one.position.side, cancelled[key].rank if key in cancelled else ""
        interval = found.setdefault(group, Interval(one.position, _event_time(one)[0]))
        interval.add(key, one, *dates_of(one))
        if cancellation := cancelled.get(key):
            interval.hedged, interval.over_by, interval.end = True, cancellation.said, interval.start
    for (_, cancelled_at), interval in found.items():
        if cancelled_at:
            interval.successor = found.get((side_of(interval.position.thread, True), ""))
    return list(found.values())


class _Sweep:
    def __init__(self) -> None:
        self.intervals: list[Interval] = []
        self._sides: dict[str, list[Interval]] = defaultdict(list)
        self._opposed: dict[str, set[str]] = defaultdict(set)
        self._poles: dict[int, set[str]] = defaultdict(set)
        # The intervals of an exclusive relation that nothing has replaced yet.
        self._holders: list[Interval] = []

    def take(self, key: str, observation: Observation) -> None:
        position, side = observation.position, observation.position.side
        start, end = dates_of(observation)
        opposites = [side_of(position.thread, not position.negated), *position.opposes]
        if position.polarity:
            self._poles[position.polarity].add(side)
            opposites += self._poles[-position.polarity] - {side}
        for opposite in opposites:
            self._opposed[side].add(opposite)
            self._opposed[opposite].add(side)
        earlier = self._sides[side]
        interval = earlier[-1] if earlier else None
        at = _event_time(observation)[0]
        if interval is None or not interval.takes(observation, start, end):
            interval = Interval(position, at)
            earlier.append(interval)
            self.intervals.append(interval)
        interval.add(key, observation, start, end)
        for opposite in sorted(self._opposed[side]):
            for other in self._sides[opposite][-1:]:
                if start and not position.hedged and _is_overtaken(other, start):
                    other.give_way_to(interval, start.at)
                elif not observation.is_ending and interval.overlaps(other) and other.finishes >= at:
                    _reconsider(interval, other, observation, at)
        holds = not position.negated and (start or not observation.is_ending) and interval.cut is None
        if position.exclusive and holds:
            self._displace(interval, observation, at)

    def end(self, ending: Observation) -> None:
        """Ends the thread's open interval. A plain denial does so only once all who affirmed it have denied it."""
        for interval in self._sides[side_of(ending.position.thread, False)][-1:]:
            if interval.has_ended or interval.finishes < _event_time(ending)[0]:
                return
            if ending.position.negated:
                interval.disputed_until = inf
                if not _withdraw(interval, ending):
                    return
            interval.close(ending, dates_of(ending)[1])

    def _displace(self, interval: Interval, observation: Observation, at: int) -> None:
        self._holders = [other for other in self._holders if other is not interval and other.cut is None]
        position = observation.position
        if not position.hedged:
            kept = []
            for other in self._holders:
                if other.finishes < at:
                    continue
                if (other.position.value or other.position.thread) == (position.value or position.thread):
                    kept.append(other)
                elif position.start is None and not other.hedged and other.start and at < other.start.latest:
                    # Said on the 10th, and the move "in March" was told of on the 28th.
                    interval.give_way_to(other, at)
                    kept.append(other)
                elif _clash(other, interval, observation, at):
                    interval.rivals.add(other)
                    other.rivals.add(interval)
                    kept.append(other)
                else:
                    other.give_way_to(interval, at)
            self._holders = kept
        self._holders.append(interval)

    def contest(self) -> None:
        for side, opposed in self._opposed.items():
            others = [interval for other in opposed for interval in self._sides[other]]
            for interval, other in product(self._sides[side], others):
                if interval is not other and interval.overlaps(other):
                    interval.rivals.add(other)


def _is_overtaken(other: Interval, start: Date) -> bool:
    """What began after its opposite was last heard of is a change, whoever tells of it."""
    return other.last_said < start.latest and other.begins < start.until and other.finishes >= start.until


def _reconsider(interval: Interval, opposite: Interval, observation: Observation, at: int) -> None:
    """An author's last word counts. An interval that has no supporter left is superseded by its opposite."""
    opposite.disputed_until, interval.disputed_until = inf, max(interval.disputed_until, observation.said)
    if (other_word := opposite.supporters.get(observation.author)) is None:
        return
    if not observation.position.hedged and _withdraw(opposite, observation):
        opposite.give_way_to(interval, at)
    # It comes first in event time, but was said later: "I have worked there since 2019".
    elif not other_word.position.hedged and _withdraw(interval, other_word):
        interval.give_way_to(opposite, at)


def _withdraw(interval: Interval, denial: Observation) -> bool:
    """Takes the denial's author off the supporters, if the denial came later. True if that was the last of them."""
    support = interval.supporters.get(denial.author)
    if support is None or not denial.is_after(support):
        return False
    del interval.supporters[denial.author]
    return not interval.supporters


def _clash(holder: Interval, new: Interval, observation: Observation, at: int) -> bool:
    """Whether two objects of an exclusive relation are said to hold at once."""
    if holder.hedged:
        return False
    if observation.position.start is None:
        last = holder.last_affirmed
        at_once, until = last is not None and last.position.start is None and not observation.is_after(last), at
    else:
        until = Date.of(at, observation).until
        # An interval that both began and ended in the year when the other began leaves room for it.
        at_once = holder.begins == at and holder.end is None and holder.over_by is None and new.end is None
    return at_once or bool(holder.end and holder.has_ended and holder.end.at > until)
