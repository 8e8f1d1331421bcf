"""What a long timeline stores so that one more statement does not have to read all of it.

A *run* serves repeats of one statement. A *tail* serves an exclusive relation that keeps changing its object.
Neither changes any result: a statement that fits neither has the whole timeline derived again.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from msgspec import field

from factmill.agents.claims.books.contributions import Effect, Observation, Position
from factmill.agents.claims.books.tables import Stored
from factmill.agents.claims.timelines.intervals import Interval, dates_of
from factmill.agents.claims.timelines.sweep import SortKey, sort_key

_SHORTEST_RUN = 8
_MOST_RUNS = 8
# A timeline with fewer statements is cheap to derive whole, and a tail with more would save too little.
_TAIL_FROM, _LONGEST_TAIL = 12, 48


class Run(Stored):
    """Statements of one claim that say the same. Those between the first and the last decide nothing."""

    position: Position = field(name="stance")
    claim: str
    first: str
    last: str
    # Nothing on the timeline lies after it, so a later repeat belongs to it too.
    is_open: bool = False


class Tail(Stored):
    """The statements of the intervals that a later statement could still change."""

    keys: list[str]
    # The greatest sort key and rank on the timeline, and the time at which the last of its dates is over.
    last: SortKey
    rank: str
    until: int
    # Statements that have come since, and are not yet part of an interval.
    added: list[str] = []

    def admits(self, added: Iterable[Observation], kept: Iterable[Observation]) -> bool:
        """Whether all of them lie after everything else, and none can reach back to a finished interval."""
        sides = {one.position.side for one in kept}
        return all(
            _is_simple(one)
            and (one.position.side in sides or not one.is_ending)
            and one.rank > self.rank
            and sort_key(one) > self.last
            and all(date.at >= self.until for date in dates_of(one) if date)
            and one.said >= self.until
            for one in added
        )


def _is_simple(observation: Observation) -> bool:
    position = observation.position
    special = position.negated or position.corrects or position.occasion or position.planned
    return position.exclusive and not (special or position.pinned)


def find_tail(intervals: Sequence[Interval], before: Tail | None) -> Tail | None:
    """`before` is the tail that the intervals were derived from, if they were not derived from the whole timeline."""
    everything = [one for interval in intervals for one in interval.observations.values()]
    if (before is None and len(everything) < _TAIL_FROM) or not any(one.position.exclusive for one in everything):
        return None
    if any(one.position.pinned or one.position.planned for one in everything):
        return None
    last, until = max(map(sort_key, everything)), _last_date(everything)
    live: set[Interval] = set()
    later_on_side: dict[Interval, Interval] = {}
    previous: dict[str, Interval] = {}
    for interval in intervals:
        if earlier := previous.get(interval.position.side):
            later_on_side[earlier] = interval
        previous[interval.position.side] = interval
    waiting = [one for one in intervals if one.cut is None and one.finishes >= last[0]]
    while waiting:
        if (interval := waiting.pop()) not in live:
            live.add(interval)
            waiting += filter(None, (*interval.rivals, interval.successor, later_on_side.get(interval)))
    keys = sorted(key for interval in live for key in interval.observations)
    if len(keys) > _LONGEST_TAIL:
        return None
    rank = max(one.rank for one in everything)
    if before:
        last, rank, until = max(last, before.last), max(rank, before.rank), max(until, before.until)
    return Tail(keys=keys, last=last, rank=rank, until=until)


def find_runs(ids: Mapping[Interval, str], effects: Sequence[Effect]) -> list[Run]:
    """The longest few."""
    ordered = [(one, interval) for interval in ids for one in interval.observations.values()]
    if len(ordered) < _SHORTEST_RUN or any(one.position.pinned or one.position.planned for one, _ in ordered):
        return []
    if any(interval.expected or interval.opposed_by for interval in ids):
        return []
    endings = [effect.by for effect in effects]
    ordered.sort(key=lambda entry: entry[0].rank)
    last_date = _last_date([*(one for one, _ in ordered), *endings])
    found: list[tuple[int, Run]] = []
    passed, settled = 0, max([last_date, *(one.said + 1 for one in endings)])
    # Affirmations of one claim may alternate, with and without a date, and still form runs.
    for (interval, _), grouped in groupby(ordered, key=lambda entry: (entry[1], _unless_plain(entry[0]))):
        stretch = [one for one, _ in grouped]
        passed += len(stretch)
        alike: dict[Position, list[Observation]] = defaultdict(list)
        for one in stretch:
            if one.said > interval.disputed_until:
                alike[one.position].append(one)
        for position, members in alike.items():
            if len(members) >= _SHORTEST_RUN:
                run = Run(position=position, claim=ids[interval], first=members[0].rank, last=members[-1].rank)
                run.is_open = passed == len(ordered) and members[-1].said >= settled
                found.append((len(ordered) if run.is_open else len(members), run))
        # Statements with one given timestamp do not take effect in the order of their ranks.
        settled = max(settled, stretch[-1].said + any(one.position.timed for one in stretch))
    return [run for _, run in sorted(found, key=lambda entry: -entry[0])[:_MOST_RUNS]]


def _unless_plain(observation: Observation) -> Position | None:
    position = observation.position
    return position if position.ended or position.end is not None or position.corrects else None


def _last_date(observations: Iterable[Observation]) -> int:
    return max((date.until for one in observations for date in dates_of(one) if date), default=-(2**62))
