"""Has a language model judge many pairs in a call. Each statement is shown once, and only related pairs come back."""

import json
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import Literal

import structlog
from pydantic import BaseModel, field_validator

from factmill.agents.claims.judging.judge import Circumstances, Pair, Told
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.gateway import together
from factmill.agents.llm.replies.schema import strict_schema
from factmill.schemas import RecordError, digest
from factmill.schemas.claims import Verdict

log = structlog.get_logger()

# A small model may copy the template's example, so its numbers are ones that no call reaches.
_TEMPLATE = files(__package__).joinpath("prompts/judge.v3.txt").read_text(encoding="utf-8").rstrip()
_PAIRS_IN_A_CALL = 96
_LONGEST_SHOWN = 400
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

Statement = tuple[str, Circumstances]


class _Related(BaseModel):
    n: int
    does: Literal["same", "replaces", "ends", "fulfils", "cancels", "contradicts"]
    to: int

    @field_validator("does", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value


class _Reply(BaseModel):
    pairs: list[_Related]


_SCHEMA = strict_schema(_Reply)


class LLMJudge:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.version = digest(gateway.model, _TEMPLATE)

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict | None]:
        batches = (pairs[at : at + _PAIRS_IN_A_CALL] for at in range(0, len(pairs), _PAIRS_IN_A_CALL))
        calls = (self._gateway.ask(batch, _render, _parse, group_id=group_id) for batch in batches)
        answers = [answer for answered in await together(calls) for answer in answered]
        if errors := [answer for answer in answers if isinstance(answer, RecordError)]:
            log.warning("claims stay unjudged until a replay", pairs=len(errors), code=errors[0].info.error_code)
        return [None if isinstance(answer, RecordError) else answer.value for answer in answers]


def _numbered(pairs: Sequence[Pair]) -> tuple[list[Statement], list[tuple[int, int]]]:
    """The statements in the order in which they were said, and each pair as two numbers from 1."""
    told = [[(str(one), Told(one).about) for one in pair] for pair in pairs]
    later = dict.fromkeys(second for _, second in told)
    listed = [*dict.fromkeys(first for first, _ in told if first not in later), *later]
    listed.sort(key=lambda one: one[1].said or date.min)
    numbers = {one: number for number, one in enumerate(listed, 1)}
    return listed, [(numbers[first], numbers[second]) for first, second in told]


def _render(pairs: Sequence[Pair]) -> Prompt:
    statements, numbers = _numbered(pairs)
    lines = []
    for n, (sentence, about) in enumerate(statements, 1):
        earlier = sorted(first for first, second in numbers if second == n)
        shown = {
            "n": n,
            "said": about.said and about.said.isoformat(),
            "text": sentence[:_LONGEST_SHOWN],
            "is": about.status != "true" and about.status,
            "when": about.when,
            "by": earlier and about.speaker,
            "quote": earlier and about.quote[:_LONGEST_SHOWN],
            "vs": earlier,
        }
        lines.append(_compact({name: value for name, value in shown.items() if value}))
    return Prompt(_TEMPLATE, "\n".join(lines), _SCHEMA, "verdicts")


def _parse(text: str, pairs: Sequence[Pair]) -> list[Verdict]:
    related = {(one.to, one.n): one.does for one in _Reply.model_validate_json(text).pairs}
    return [related.get(pair, "different") for pair in _numbered(pairs)[1]]
