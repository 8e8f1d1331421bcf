"""Builds a timeline's validity intervals by going through its statements in event time, whatever order they came in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import inf

from msgspec.structs import replace

from factmill.agents.claims.books.contributions import Effect, Observation, side_of
from factmill.agents.claims.timelines import plans
from factmill.agents.claims.timelines.intervals import Date, Interval, dates_of

SortKey = tuple[int, int, int, int, str]


def derive(observations: Mapping[str, Observation], effects: Sequence[Effect] = ()) -> list[Interval]:
    facts, planned = plans.sort_out(observations, effects)
    narrowing = (one for one in effects if one.verdict == "narrows" and one.target in facts)
    compatible = {frozenset((facts[one.target].position.thread, one.by.position.thread)) for one in narrowing}
    effects = _with_revisions(facts, [one for one in effects if one.verdict != "narrows"])
    starts: dict[str, set[int]] = defaultdict(set)
    for one in facts.values():
        if one.position.start is not None and not one.is_ending:
            starts[one.position.side].add(one.position.start)
    keys = {key: sort_key(one, starts[one.position.side]) for key, one in facts.items()}
    entries: list[tuple[SortKey, int, str, Effect | None]] = [(at, 0, key, None) for key, at in keys.items()]
    # Whatever its date, a verdict takes effect after the statement that it is about.
    entries += ((max(sort_key(_as_ending(one)), keys[one.target]), 1, one.source, one) for one in effects)
    sweep = _Sweep(compatible)
    for at, _, key, effect in sorted(entries, key=lambda entry: entry[:3]):
        if effect:
            sweep.obey(effect, at[0])
        else:
            sweep.take(key, facts[key])
    sweep.contest()
    plans.foresee(planned, sweep.intervals)
    for interval in (*sweep.intervals, *planned):
        # A fulfilled or revised statement was read as a copy.
        interval.observations = {key: observations[key] for key in interval.observations}
    return sweep.intervals + planned


def _with_revisions(facts: dict[str, Observation], effects: Sequence[Effect]) -> list[Effect]:
    """Within a timeline, "replaces" only corrects a date or breaks a tie. Returns the effects that do more."""
    others = []
    for effect in (effect for effect in effects if effect.target in facts):
        target, source = facts[effect.target].position, facts.get(effect.source)
        is_repeat = source is not None and source.position.thread == target.thread
        if source and effect.verdict == "replaces" and (is_repeat or target.exclusive):
            position = replace(source.position, **{"corrects" if is_repeat else "revises": True})
            facts[effect.source] = replace(source, position=position)
        elif not (is_repeat or (source and target.exclusive and effect.verdict in ("contradicts", "contests"))):
            others.append(effect)
    return others


def _as_ending(effect: Effect) -> Observation:
    """The other statement, with the date on which it ends this one. An event's date is its start."""
    position = effect.by.position
    end = position.end if position.start is None or effect.by.is_ending else position.start
    return replace(effect.by, position=replace(position, start=None, end=end))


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


class _Sweep:
    def __init__(self, compatible: set[frozenset[str]]) -> None:
        """`compatible` has the pairs of threads that can hold together, as a town and its country do."""
        self._compatible = compatible
        self.intervals: list[Interval] = []
        self._sides: dict[str, list[Interval]] = defaultdict(list)
        self._by_statement: dict[str, Interval] = {}
        # The intervals of an exclusive relation that nothing has replaced yet.
        self._holders: list[Interval] = []

    def take(self, key: str, observation: Observation) -> None:
        position, side = observation.position, observation.position.side
        start, end = dates_of(observation)
        earlier = self._sides[side]
        interval = earlier[-1] if earlier else None
        at = _event_time(observation)[0]
        if interval is None or not interval.takes(observation, start, end):
            interval = Interval(position, at)
            earlier.append(interval)
            self.intervals.append(interval)
        interval.add(key, observation, start, end)
        self._by_statement[key] = interval
        for other in self._sides[side_of(position.thread, not position.negated)][-1:]:
            if other.ruled:
                continue
            if start and not position.hedged and _is_overtaken(other, start):
                other.give_way_to(interval, start.at)
            elif not observation.is_ending and interval.overlaps(other) and other.finishes >= at:
                _reconsider(interval, other, observation, at)
        holds = not position.negated and (start or not observation.is_ending) and interval.cut is None
        if position.exclusive and holds:
            self._displace(interval, observation, at)

    def obey(self, effect: Effect, at: int) -> None:
        interval, by = self._by_statement[effect.target], effect.by
        date = dates_of(_as_ending(effect))[1]
        is_over = interval.has_ended or interval.cut is not None
        if is_over or effect.verdict == "fulfils" or by.position.cancels or by.position.hedged:
            return
        if by.position.planned:
            if date and effect.stands and effect.verdict != "contests":
                interval.expect(date, effect.source)
        elif effect.verdict == "overrules":
            interval.yield_to(effect, at, None)
        elif effect.verdict == "contests":
            interval.opposed_by.append(effect.source)
        elif effect.verdict != "contradicts" or by.is_ending or (date and _is_overtaken(interval, date)):
            interval.yield_to(effect, at, date)
        else:
            # An author's last word counts, and a claim is over once all who affirmed it have taken it back.
            interval.disputed_until = inf
            if _withdraw(interval, by):
                interval.yield_to(effect, at, date)
            elif effect.stands:
                interval.opposed_by.append(effect.source)

    def _displace(self, interval: Interval, observation: Observation, at: int) -> None:
        self._holders = [other for other in self._holders if other is not interval and other.cut is None]
        position = observation.position
        if not position.hedged:
            kept = []
            for other in self._holders:
                if other.finishes < at:
                    continue
                threads = frozenset((other.position.thread, position.thread))
                if len(threads) == 1 or threads in self._compatible:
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
        for thread in {interval.position.thread for interval in self.intervals}:
            for interval, other in product(self._sides[side_of(thread, False)], self._sides[side_of(thread, True)]):
                if interval.overlaps(other):
                    interval.rivals.add(other)
                    other.rivals.add(interval)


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
