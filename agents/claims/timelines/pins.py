"""Makes a pinned claim hold, whatever else its timeline says."""

from factmill.agents.claims.books.contributions import side_of
from factmill.agents.claims.timelines.intervals import Interval, dates_of


def enforce_pins(intervals: list[Interval]) -> list[Interval]:
    """Only its own pinned statements and a later pinned claim can end it. Whatever contradicts it is superseded."""
    pinned = [one for one in intervals if any(said.position.pinned for said in one.observations.values())]
    if not pinned:
        return intervals
    others = [one for one in intervals if one not in pinned]
    pinned.sort(key=lambda one: one.begins)
    for at, interval in enumerate(pinned):
        _reopen(interval)
        if later := next((one for one in pinned[at + 1 :] if _conflict(interval, one)), None):
            interval.give_way_to(later, later.begins)
        others = [one for one in others if not _absorb(interval, one, intervals)]
        for other in others:
            at_once = max(interval.begins, other.begins)
            if _conflict(interval, other) and at_once < interval.finishes and at_once <= other.finishes:
                _overrule(other, interval, at_once)
    return [one for one in intervals if one in pinned or one in others]


def _reopen(interval: Interval) -> None:
    for rival in interval.rivals:
        rival.rivals.discard(interval)
    interval.rivals.clear()
    interval.opposed_by.clear()
    interval.ruled = interval.expected = None
    interval.end = interval.over_by = interval.cut = interval.cut_date = interval.successor = None
    for said in sorted(interval.observations.values(), key=lambda one: one.rank):
        if said.position.pinned:
            interval.close(said, dates_of(said)[1])
    # The curator vouches for it.
    interval.hedged = False


def _absorb(interval: Interval, other: Interval, intervals: list[Interval]) -> bool:
    """Takes in the same claim said again after a rival, since for a pinned one there was no break."""
    if other.position.side != interval.position.side or not interval.begins <= other.begins < interval.finishes:
        return False
    if interval.position.occasion:
        return False
    interval.observations |= other.observations
    for one in intervals:
        one.rivals.discard(other)
        if one.successor is other:
            one.successor = interval
    return True


def _overrule(other: Interval, interval: Interval, at: int) -> None:
    for rival in other.rivals:
        rival.rivals.discard(other)
    other.rivals.clear()
    other.give_way_to(interval, at)
    if interval.begins < other.begins:
        # The pinned claim's start is no date for the end of something that was said later.
        other.cut_date = None


def _conflict(a: Interval, b: Interval) -> bool:
    ours, theirs = a.position, b.position
    if ours.negated or theirs.negated:
        return theirs.side == side_of(ours.thread, not ours.negated)
    return ours.exclusive and theirs.exclusive and ours.thread != theirs.thread
