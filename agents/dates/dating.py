"""The one path from a model's word on a fact's time to checked dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from pydantic import BaseModel

from factmill.agents.dates.options import DateOptions
from factmill.agents.dates.resolve import resolve_time
from factmill.agents.turns import Turn
from factmill.schemas import Precision, Provenance, RecordError, TimeEvidence, UtcTime


@dataclass(frozen=True, slots=True)
class Question:
    """When did `fact` hold, going by `turn` and the turns before it, oldest first?"""

    fact: str
    turn: Turn
    earlier: Sequence[Turn] = ()
    # The part of the turn that states the fact, when that is known.
    focus: tuple[int, int] | None = None
    group_id: str = ""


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


class Dating(BaseModel):
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None
    precision: Precision = "unknown"
    ended: bool = False
    evidence: list[TimeEvidence] = []
    # The rules that the model's word broke. The values concerned are null.
    problems: list[str] = []
    provenance: Provenance | None = None

    def statement_fields(self) -> dict[str, Any]:
        """The fields that an extracted relation or claim takes from this."""
        return self.model_dump(include={"valid_at", "invalid_at", "precision", "ended"})


class Dater(Protocol):
    fingerprint: str

    async def date(self, questions: Sequence[Question]) -> Sequence[Dating | RecordError]: ...


def check_dates(question: Question, claimed: ClaimedDates, options: DateOptions) -> Dating:
    """Pure and quick: no model, no clock."""
    dating = Dating(ended=claimed.ended or bool(claimed.stopped))
    bounds = (
        ("valid_at", claimed.began, claimed.valid_at),
        ("invalid_at", claimed.stopped, claimed.invalid_at),
    )
    for field, phrase, guess in bounds:
        start = question.turn.text.find(phrase) if phrase else -1
        if start < 0:
            if phrase or guess:
                dating.problems.append(f"{field} needs a time phrase quoted from the text")
            continue
        dating.evidence.append(TimeEvidence(start=start, end=start + len(phrase), quote=phrase))
        reference = question.turn.local_time
        if resolved := reference and resolve_time(phrase, reference):
            setattr(dating, field, resolved.start)
            dating.precision = resolved.precision
            continue
        try:
            setattr(dating, field, datetime.strptime(guess, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=UTC))
        except ValueError:
            dating.problems.append(f"{field} must have the form YYYY-MM-DDTHH:MM:SSZ")
    if dating.valid_at and dating.invalid_at and dating.invalid_at < dating.valid_at:
        return Dating(ended=dating.ended, problems=["invalid_at is before valid_at"])
    return dating
