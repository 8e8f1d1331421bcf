"""What decides how a later statement bears on an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol, Self

from factmill.schemas.claims import Verdict
from factmill.schemas.extraction import Status

# The earlier sentence, then the later.
Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What is known of a statement besides its sentence."""

    status: Status = "true"
    # The words in which it was said.
    quote: str = ""
    speaker: str = ""
    said: date | None = None
    # When it began, or else ended, as far as that is known: "2025-04-12", "2025-04" or "2025".
    when: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""
    # A relation's name, or a claim's type.
    kind: str = ""


_UNKNOWN = Circumstances()


class Told(str):
    """A sentence that carries its circumstances. A judge that only reads sentences can ignore them."""

    about: Circumstances

    def __new__(cls, sentence: str, about: Circumstances | None = None) -> Self:
        told = super().__new__(cls, sentence)
        told.about = about or getattr(sentence, "about", _UNKNOWN)
        return told


class Judge(Protocol):
    """A judge may have a `version` string. A replay asks again when that has changed."""

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> Sequence[Verdict | None]:
        """What the later of each pair does to the earlier, or None where no verdict could be had."""
        ...
