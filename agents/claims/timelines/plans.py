"""Works out what became of a timeline's plans. A plan that has not come true takes no part in the sweep."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from factmill.agents.claims.books.contributions import Effect, Observation, side_of
from factmill.agents.claims.timelines.intervals import Date, Interval, dates_of

Observations = Mapping[str, Observation]


def sort_out(observations: Observations, effects: Sequence[Effect]) -> tuple[dict[str, Observation], list[Interval]]:
    """The statements of what is or was, fulfilled plans among them; and the intervals of all other plans."""
    facts: dict[str, Observation] = {}
    apart: dict[object, Interval] = {}
    words = [(key, one) for key, one in observations.items() if not one.position.hedged or one.position.cancels]
    for key, one in sorted(observations.items(), key=lambda entry: (entry[1].rank, entry[0])):
        position = one.position
        is_ahead = position.planned or (position.start is not None and position.start > one.said)
        fate = _fate(key, one, words, effects) if is_ahead and not position.cancels else None
        if fate and fate.verdict == "fulfils" and (position.is_triple or fate.source in observations):
            facts[key] = _come_true(one, fate.by)
        elif fate or position.is_plan or position.cancels:
            group = position.side, fate and fate.source, position.start if position.occasion and not fate else None
            interval = apart.setdefault(
                group, Interval(position, one.said if position.start is None else position.start)
            )
            interval.add(key, _as_latest_word(one), *dates_of(_as_latest_word(one)))
            if fate:
                _close(interval, fate)
        else:
            facts[key] = one
    return facts, list(apart.values())


def _fate(
    key: str, plan: Observation, words: Iterable[tuple[str, Observation]], effects: Sequence[Effect]
) -> Effect | None:
    """The first later word that fulfils the plan, moves it or calls it off."""
    found = [effect for effect in effects if effect.target == key and _settles(effect, plan)]
    for other, word in words:
        if other == key or plan.is_after(word):
            continue
        if word.position.cancels and not word.position.hedged:
            if plan.position.side == side_of(word.position.thread, False):
                found.append(Effect("cancels", key, other, word))
        elif plan.position.is_plan and word.position.side == plan.position.side and _confirms(word, plan):
            found.append(Effect("fulfils", key, other, word))
    return min(found, key=lambda effect: (effect.by.rank, effect.source), default=None)


def _settles(effect: Effect, plan: Observation) -> bool:
    by = effect.by
    if by.position.hedged and not by.position.is_plan:
        return False
    if effect.verdict == "fulfils":
        return plan.position.is_plan and not by.position.planned
    if effect.verdict == "contradicts":
        return plan.position.planned and by.author == plan.author
    return effect.verdict == "cancels" or (plan.position.is_plan and effect.verdict in ("replaces", "ends"))


def _confirms(word: Observation, plan: Observation) -> bool:
    """An earlier visit is no news of the one that is planned, and nor is the end of an earlier stay."""
    position = word.position
    if position.planned or (position.start is not None and position.start > word.said):
        return False
    if position.start is not None and (position.occasion or word.is_ending):
        return Date.of(position.start, word).until > plan.said
    is_due = plan.position.start is not None and plan.position.start <= word.said
    return is_due or not (position.occasion or word.is_ending)


def _come_true(plan: Observation, word: Observation) -> Observation:
    """It began when the later word says; else when it was to, unless that is still ahead."""
    told, start, precision = word.position, plan.position.start, plan.position.precision
    if told.start is not None:
        start, precision = told.start, told.precision
    elif start is not None and start > word.said:
        start = None
    position = replace(plan.position, planned=False, hedged=False, start=start, precision=precision)
    return replace(plan, position=position, said=word.said)


def _as_latest_word(plan: Observation) -> Observation:
    """Of two dates for one plan, the one given last counts."""
    return replace(plan, position=replace(plan.position, corrects=True))


def _close(interval: Interval, fate: Effect) -> None:
    interval.ruled, interval.over_by = fate, fate.by.said
    if fate.verdict != "fulfils":
        # It stays as history that never held.
        interval.hedged, interval.end = True, interval.start
    elif fate.by.position.start is not None or (interval.start and interval.start.at > fate.by.said):
        interval.start = dates_of(fate.by)[0]


def foresee(plans: Iterable[Interval], facts: Sequence[Interval]) -> None:
    """A planned home gives the present one a date from which it is uncertain. Later news of any home ends the plan."""
    for plan in plans:
        if not (plan.position.exclusive and plan.position.is_plan and plan.start and plan.ruled is None):
            continue
        for holder in facts:
            position = holder.position
            if position.negated or holder.hedged or position.thread == plan.position.thread:
                continue
            if holder.last_affirmed and holder.last_affirmed.said >= plan.start.until and holder.finishes > plan.begins:
                key = next(key for key, one in holder.observations.items() if one is holder.last_affirmed)
                _close(plan, Effect("replaces", next(iter(plan.observations)), key, holder.last_affirmed))
                break
        else:
            for holder in facts:
                if not holder.position.negated and holder.position.thread != plan.position.thread:
                    holder.expect(plan.start, next(iter(plan.observations)))
