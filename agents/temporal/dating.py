"""The one path from a model's word on a fact's time to checked dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Protocol

from pydantic import BaseModel

from factmill.agents.core.turns import Turn
from factmill.agents.temporal.mentions import Episode
from factmill.agents.temporal.options import DateOptions
from factmill.agents.temporal.periods import Tense
from factmill.agents.temporal.phrases import symbols_in
from factmill.agents.temporal.quotes import Bound, fault_in_reading, locate, quoted_bound, strict_utc, supporting_bound
from factmill.agents.temporal.resolve import ResolvedTime
from factmill.schemas import Precision, Provenance, RecordError, TimeEvidence, UtcTime

# Goes into the fingerprint of every back end that dates facts. Raise it when the grammar or the checks change.
RULES_VERSION = 4

_FINEST_FIRST: tuple[Precision, ...] = ("exact", "day", "month", "year", "approximate")


@dataclass(frozen=True, slots=True)
class Question:
    """When did `fact` hold, going by `turn` and the turns before it, oldest first?"""

    fact: str
    turn: Turn
    earlier: Sequence[Turn] = ()
    # The part of the turn that states the fact, when that is known.
    focus: tuple[int, int] | None = None
    group_id: str = ""

    def sources(self, options: DateOptions) -> list[Episode]:
        """The turn, then those before it, latest first. One whose time is unknown takes the turn's."""
        now = self.turn.local_time
        turns = ((None, self.turn), *reversed(list(enumerate(self.earlier))))
        return [Episode(turn.text, _aware(turn.local_time or now), n, options.date_order) for n, turn in turns]


@dataclass(frozen=True, slots=True)
class ClaimedDates:
    """What a model says, unchecked. Empty means not given."""

    # The quoted phrases that begin and end the fact. A range or a duration may stand in either, or in both.
    began: str = ""
    stopped: str = ""
    # The model's own reading of them, used only where code cannot resolve the phrase.
    valid_at: str = ""
    invalid_at: str = ""
    ended: bool = False
    # How exact that reading is.
    precision: Precision = "approximate"
    # Which October "in October" is, where the model gave no reading.
    tense: Tense | None = None


class Dating(BaseModel):
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None
    precision: Precision = "unknown"
    ended: bool = False
    evidence: list[TimeEvidence] = []
    # The rules that the model's word broke. The values concerned are null.
    problems: list[str] = []
    # Why a value is null though the model did nothing wrong.
    warnings: list[str] = []
    provenance: Provenance | None = None

    def statement_fields(self) -> dict[str, Any]:
        """The fields that an extracted relation or claim takes from this."""
        return self.model_dump(include={"valid_at", "invalid_at", "precision", "ended"})


class Dater(Protocol):
    fingerprint: str

    async def date(self, questions: Sequence[Question]) -> Sequence[Dating | RecordError]: ...


def check_dates(question: Question, claimed: ClaimedDates, options: DateOptions) -> Dating:
    """Pure and quick: no model, no clock. Its problems and warnings never quote the text."""
    ended = claimed.ended
    if not (claimed.began or claimed.stopped or claimed.valid_at or claimed.invalid_at):
        return Dating(ended=ended)
    sources, notes = question.sources(options), Dating()
    began = _checked("valid_at", claimed.began, claimed.valid_at, claimed, sources, question.focus, notes)
    stopped = _checked("invalid_at", claimed.stopped, claimed.invalid_at, claimed, sources, question.focus, notes)
    dating = date_between(began, stopped, ended=ended or stopped is not None)
    dating.problems += notes.problems
    return dating


def date_between(began: Bound | None, stopped: Bound | None, *, ended: bool) -> Dating:
    """The dates of a fact that these phrases begin and end."""
    bounds = [bound for bound in (began, stopped) if bound]
    warnings = [
        "a date in figures can be read in two orders; set FACTMILL_DATE_ORDER"
        for bound in bounds
        if bound.time is None and _needs_an_order(bound)
    ]
    start, end, used = _ends(began if began and began.time else None, stopped if stopped and stopped.time else None)
    duration = next((bound for bound in bounds if bound.time and bound.time.length), None)
    if duration and not (start and end):
        start, end = _apply_duration(duration, start, end, ended)
        used += [duration] if start else []
    precision = max((bound.time.precision for bound in used if bound.time), key=_FINEST_FIRST.index, default=None)
    if start and end and end < start:
        # Begun in June 2019 and ended "in 2019" is in order, though the year's first day is earlier.
        closing = stopped.time if stopped else None
        if not (closing and closing.kind != "range" and closing.end and start < closing.end):
            return Dating(ended=ended, problems=["invalid_at is before valid_at"])
        end = start
    if end and (reference := used[-1].mention.source.reference):
        ended = end <= max(reference, reference.replace(tzinfo=UTC))
    return Dating(
        valid_at=start,
        invalid_at=end,
        precision=precision or "unknown",
        ended=ended or (end is not None and not used[-1].mention.source.reference),
        evidence=list(dict.fromkeys(bound.mention.evidence for bound in used)),
        warnings=warnings[:1],
    )


def _checked(
    field: str,
    quote: str,
    guess: str,
    claimed: ClaimedDates,
    sources: Sequence[Episode],
    focus: tuple[int, int] | None,
    notes: Dating,
) -> Bound | None:
    value = strict_utc(guess)
    badly_formed = f"{field} must have the form YYYY-MM-DDTHH:MM:SSZ"
    if quote.strip():
        mention = locate(quote, sources, focus)
        if mention is None:
            notes.problems.append(f"the phrase for {field} must be copied exactly from the text")
            return None
        if value and (reference := mention.source.reference):
            mention = mention.assuming("future" if value > reference else "past")
        else:
            mention = mention.assuming(claimed.tense)
        bound: Bound | None = quoted_bound(mention)
    elif value:
        bound = supporting_bound(value, sources, focus)
    else:
        notes.problems += [badly_formed] if guess else []
        return None
    if bound is None:
        notes.problems.append(f"{field} needs a time phrase in the text, and must be empty without one")
        return None
    if bound.time or not guess or _needs_an_order(bound):
        return bound
    if value is None:
        notes.problems.append(badly_formed)
    elif fault := fault_in_reading(value, bound.mention):
        notes.problems.append(f"the phrase for {field} {fault}")
    else:
        return replace(bound, time=ResolvedTime(value, None, claimed.precision))
    return None


def _ends(began: Bound | None, stopped: Bound | None) -> tuple[datetime | None, datetime | None, list[Bound]]:
    """A whole range gives both ends, whichever of the two it was offered for."""
    points: dict[str, tuple[datetime, Bound]] = {}
    for role, bound in (("start", began), ("end", stopped)):
        if bound is None or bound.time is None or bound.time.kind == "duration":
            continue
        sides = {"start": bound.time.start, "end": bound.time.start}
        if bound.time.kind == "range" and bound.time.end:
            sides["end"] = bound.time.end
            if bound.side is None:
                points = {side: (point, bound) for side, point in sides.items()} | points
        points[role] = sides[bound.side or role], bound
    start, end = (points[role][0] if role in points else None for role in ("start", "end"))
    return start, end, [points[role][1] for role in ("start", "end") if role in points]


def _apply_duration(
    duration: Bound, start: datetime | None, end: datetime | None, ended: bool
) -> tuple[datetime | None, datetime | None]:
    """Counts from the end that is known, or back from now for a fact that still holds."""
    mention, time = duration.mention, duration.time
    assert time and time.length
    if not (start or end) and ended and re.search(r"(?:\bhad|['’]d)\b[^.!?]*$", mention.source.text[: mention.start]):
        # "We moved on Friday. We had lived there for nine years."
        moment = mention.previous.time if mention.previous else None
        end = moment.start if moment and moment.kind == "period" else None
    if duration.side == "start" and not (start or end):
        # It begins as it is said.
        start = time.end
    try:
        if start:
            return start, time.length.added_to(start)
        if end:
            return time.length.added_to(end, -1), end
    except (ValueError, OverflowError):
        return start, end
    return (None if ended or mention.tense == "future" else time.start), None


def _needs_an_order(bound: Bound) -> bool:
    mention = bound.mention
    if mention.source.date_order or not symbols_in(mention.text, "") & {"FIGURES", "SLASH"}:
        return False
    return replace(mention, source=replace(mention.source, date_order="DMY")).time is not None


def _aware(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment and moment.tzinfo is None else moment
