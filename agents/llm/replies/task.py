"""What an agent asks of the gateway, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from pydantic import ValidationError

from factmill.agents.llm.adapter import Prompt
from factmill.agents.llm.errors import CutOff, Repeating, UnusableReply
from factmill.agents.llm.replies.recovery import close_json, recover_json
from factmill.schemas import Usage
from factmill.schemas.errors import describe_problems

ItemT = TypeVar("ItemT")
ValueT = TypeVar("ValueT")

_LONGEST_GUIDANCE = 1000
_LONGEST_KEPT_REPLY = 4000
_MOST_REASONS = 10


@dataclass(frozen=True)
class Answered(Generic[ValueT]):
    value: ValueT
    usage: Usage
    prompt_hash: str


@dataclass(frozen=True)
class Missing:
    """Stands in for the value of an item that a reply does not answer. Only such items are asked about again."""

    reason: str = "it has no answer for this item"


@dataclass(frozen=True)
class Division(Generic[ItemT, ValueT]):
    """An item cut into smaller ones, and how their answers make its own."""

    parts: Sequence[ItemT]
    join: Callable[[Sequence[ValueT]], ValueT]


Parser = Callable[[str, Sequence[ItemT]], Sequence[ValueT | Missing]]


@dataclass(frozen=True, slots=True)
class Task(Generic[ItemT, ValueT]):
    """The arguments of `Gateway.ask`, which describes them."""

    render: Callable[[Sequence[ItemT]], Prompt]
    parse: Parser[ItemT, ValueT]
    salvage: Parser[ItemT, ValueT] | None
    salvage_loop: Parser[ItemT, ValueT] | None
    review: Callable[[ValueT], Sequence[str]] | None
    divide: Callable[[ItemT], Division[ItemT, ValueT] | None] | None
    canary: ItemT | None
    group_id: str
    time_limit: float
    keeps_reply: bool

    def read(self, reply: str, items: Sequence[ItemT]) -> Sequence[ValueT | Missing]:
        """At least one item has a value. Raises UnusableReply, or CutOff for JSON that is not closed."""
        try:
            values = self.parse(recover_json(reply), items)
        except CutOff as failure:
            failure.partial = reply
            raise
        except ValidationError as error:
            raise self._unusable(describe_problems(error), reply) from None
        except ValueError as error:
            raise self._unusable(getattr(error, "reasons", None) or [str(error)], reply) from None
        if len(values) != len(items):
            raise self._unusable([f"it has {len(values)} answers for {len(items)} items"], reply)
        reasons = [value.reason for value in values if isinstance(value, Missing)]
        if len(reasons) == len(items):
            raise self._unusable(list(dict.fromkeys(reasons)), reply)
        return values

    def read_cut_off(self, failure: CutOff, items: Sequence[ItemT]) -> Sequence[ValueT | Missing] | None:
        """The answers that were complete before the reply was cut off, or None if there are none."""
        salvage = (self.salvage_loop if isinstance(failure, Repeating) else None) or self.salvage
        if not (salvage and (closed := close_json(failure.partial))):
            return None
        try:
            values = salvage(closed, items)
        except ValueError:
            return None
        is_usable = len(values) == len(items) and not all(isinstance(value, Missing) for value in values)
        return values if is_usable else None

    def _unusable(self, reasons: Sequence[str], reply: str) -> UnusableReply:
        reasons = [reason[:_LONGEST_GUIDANCE] for reason in reasons[:_MOST_REASONS]]
        failure = UnusableReply("; ".join(reasons)[:_LONGEST_GUIDANCE])
        failure.details = {"reasons": [*reasons]}
        if self.keeps_reply:
            failure.details["payload"] = reply[:_LONGEST_KEPT_REPLY].encode(errors="replace").decode()
        return failure


def guided(prompt: Prompt, problem: str) -> Prompt:
    """The prompt again, followed by what was wrong with the last reply."""
    # On one line, so that words of a record that it quotes cannot pass for part of the prompt.
    problem = " ".join(problem.split())[:_LONGEST_GUIDANCE]
    guidance = f"Your last reply was refused: {problem}. Reply again, with only the JSON that was asked for."
    again = replace(prompt, user=f"{prompt.user}\n\n{guidance}")
    # A tag that gives the prompt's hash must give the new one.
    return replace(again, tags={name: again.hash if tag == prompt.hash else tag for name, tag in prompt.tags.items()})
