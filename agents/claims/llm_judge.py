"""Judges pairs of claims with a language model, many to a call."""

import asyncio
import json
from collections.abc import Sequence
from importlib.resources import files

import structlog
from pydantic import BaseModel, field_validator

from factmill.agents.claims.judges import Pair, Verdict
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.reply_schema import strict_schema
from factmill.schemas import RecordError, digest

log = structlog.get_logger()

_TEMPLATE = files(__package__).joinpath("prompts/judge.v2.txt").read_text(encoding="utf-8")
_PAIRS_IN_A_CALL = 30


class _Judged(BaseModel):
    n: int
    verdict: Verdict

    @field_validator("verdict", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value


class _Reply(BaseModel):
    verdicts: list[_Judged]


class LLMJudge:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.version = digest(gateway.model, _TEMPLATE)

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict | None]:
        batches = (pairs[at : at + _PAIRS_IN_A_CALL] for at in range(0, len(pairs), _PAIRS_IN_A_CALL))
        calls = (self._gateway.ask(batch, _render, _parse, group_id=group_id) for batch in batches)
        answers = [answer for answered in await asyncio.gather(*calls) for answer in answered]
        if errors := [answer for answer in answers if isinstance(answer, RecordError)]:
            log.warning("claims left unjudged stay apart", pairs=len(errors), code=errors[0].info.error_code)
        return [None if isinstance(answer, RecordError) else answer.value for answer in answers]


def _render(pairs: Sequence[Pair]) -> Prompt:
    lines = (json.dumps({"n": n, "a": a, "b": b}, ensure_ascii=False) for n, (a, b) in enumerate(pairs, 1))
    return Prompt(_TEMPLATE, "\n".join(lines), strict_schema(_Reply), "verdicts")


def _parse(text: str, pairs: Sequence[Pair]) -> list[Verdict]:
    verdicts = {judged.n: judged.verdict for judged in _Reply.model_validate_json(text).verdicts}
    numbers = range(1, len(pairs) + 1)
    if missing := [n for n in numbers if n not in verdicts]:
        raise ValueError(f"pairs {missing} have no verdict")
    return [verdicts[n] for n in numbers]
