"""Has a language model judge many pairs in a call. Each statement is shown once, and only related pairs come back."""

import json
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import cast

import structlog
from pydantic import BaseModel

from factmill.agents.claims.judging.judge import Circumstances, Pair, Told
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.gateway import together
from factmill.agents.llm.replies.schema import strict_schema
from factmill.schemas import RecordError, digest
from factmill.schemas.claims import Verdict

log = structlog.get_logger()

# It has no example of a reply, which a small model would copy.
_TEMPLATE = files(__package__).joinpath("prompts/judge.v4.txt").read_text(encoding="utf-8").rstrip()
_PAIRS_IN_A_CALL = 96
_LONGEST_SHOWN = 400

Statement = tuple[str, Circumstances]


class _Reply(BaseModel, extra="forbid"):
    same: list[list[int]] = []
    replaces: list[list[int]] = []
    ends: list[list[int]] = []
    fulfils: list[list[int]] = []
    cancels: list[list[int]] = []
    contradicts: list[list[int]] = []
    narrows: list[list[int]] = []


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
    lines: list[str] = []
    day, last_source = None, ""
    for n, (sentence, about) in enumerate(statements, 1):
        if about.said != day:
            lines.append(str(day := about.said))
        notes = [note for note in (about.status, about.when) if note not in ("true", "")]
        parts = [str(n), _quoted(sentence), f"({', '.join(notes)})" if notes else ""]
        source = ""
        if earlier := sorted(first for first, second in numbers if second == n):
            source = " ".join(map(_quoted, filter(None, (about.speaker, about.quote))))
            parts.append(f"vs {','.join(map(str, earlier))}")
            parts.append(source and f"from {'the same' if source == last_source else source}")
        last_source = source
        lines.append(" ".join(filter(None, parts)))
    return Prompt(_TEMPLATE, "\n".join(lines), _SCHEMA, "verdicts")


def _quoted(text: str) -> str:
    return json.dumps(text[:_LONGEST_SHOWN], ensure_ascii=False)


def _parse(text: str, pairs: Sequence[Pair]) -> list[Verdict]:
    listed = _Reply.model_validate_json(text).model_dump()
    # Which of a pair is the later is known, whichever way round the model wrote it.
    related = {frozenset(pair): cast(Verdict, verdict) for verdict, each in listed.items() for pair in each}
    return [related.get(frozenset(pair), "different") for pair in _numbered(pairs)[1]]
