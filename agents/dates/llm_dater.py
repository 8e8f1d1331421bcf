"""Dates facts with a language model."""

import json
from collections.abc import Sequence
from importlib.resources import files

from pydantic import BaseModel

from factmill.agents.dates.dating import ClaimedDates, Dating, Question, check_dates
from factmill.agents.dates.options import DateOptions
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.reply_schema import strict_schema
from factmill.schemas import Provenance, RecordError, digest

_TEMPLATE = files(__package__).joinpath("prompts/dates.v1.txt").read_text(encoding="utf-8")


class _Dated(BaseModel):
    n: int
    began: str = ""
    stopped: str = ""
    valid_at: str = ""
    invalid_at: str = ""
    ended: bool = False


class _Reply(BaseModel):
    facts: list[_Dated]


class LLMDater:
    def __init__(self, gateway: Gateway, options: DateOptions) -> None:
        self._gateway = gateway
        self._options = options
        self.fingerprint = digest(gateway.model, _TEMPLATE)

    async def date(self, questions: Sequence[Question]) -> list[Dating | RecordError]:
        answers = await self._gateway.ask(
            questions,
            _render,
            self._parse,
            group_id=questions[0].group_id,
            review=lambda dating: dating.problems,
        )
        for answer in answers:
            if not isinstance(answer, RecordError):
                answer.value.provenance = Provenance(
                    model=self._gateway.model,
                    template_id="dates",
                    template_version="1",
                    prompt_hash=answer.prompt_hash,
                    usage=answer.usage,
                )
        return [answer if isinstance(answer, RecordError) else answer.value for answer in answers]

    def _parse(self, text: str, questions: Sequence[Question]) -> list[Dating]:
        dated = {fact.n: fact for fact in _Reply.model_validate_json(text).facts}
        if missing := [n for n in range(1, len(questions) + 1) if n not in dated]:
            raise ValueError(f"facts {missing} have no answer")
        return [
            check_dates(question, ClaimedDates(**dated[n].model_dump(exclude={"n"})), self._options)
            for n, question in enumerate(questions, 1)
        ]


def _render(questions: Sequence[Question]) -> Prompt:
    lines = (
        {
            "n": n,
            "fact": q.fact,
            "said": str(q.turn.said_at),
            "text": q.turn.text,
            "before": [t.text for t in q.earlier],
        }
        for n, q in enumerate(questions, 1)
    )
    user = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    return Prompt(_TEMPLATE, user, strict_schema(_Reply), "dates")
