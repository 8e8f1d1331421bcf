"""Dates facts with a language model."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from factmill.agents.core.turns import Turn
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.replies.schema import strict_schema
from factmill.agents.temporal.dating import RULES_VERSION, ClaimedDates, Dating, Question, check_dates
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Provenance, RecordError, digest

_TEMPLATE = files(__package__).joinpath("prompts/dates.v1.txt").read_text(encoding="utf-8")
_CANARY = Question("The shop opened.", Turn(text="The shop opened in 2015.", said_at=datetime(2020, 1, 1, tzinfo=UTC)))
# Not `strftime`, whose names follow the machine's locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ANSWER_FIELDS = frozenset({"began", "stopped", "valid_at", "invalid_at", "ended"})


def _as_text(value: object) -> object:
    """Models say "nothing" in several ways. A bare year stays, to be faulted as a date or read as a phrase."""
    if value is None or (isinstance(value, str) and value.strip().lower() in ("null", "none")):
        return ""
    return str(value) if type(value) is int else value


_Text = Annotated[str, BeforeValidator(_as_text)]


class _Dated(BaseModel):
    n: int
    began: _Text = ""
    stopped: _Text = ""
    valid_at: _Text = ""
    invalid_at: _Text = ""
    ended: Annotated[bool, BeforeValidator(lambda value: value or False)] = False


class _Reply(BaseModel):
    facts: list[_Dated]


_SCHEMA = strict_schema(_Reply)


class LLMDater:
    def __init__(self, gateway: Gateway, options: DateOptions) -> None:
        self._gateway = gateway
        self._options = options
        self.fingerprint = digest(gateway.model, _TEMPLATE, RULES_VERSION, options.date_order)

    async def date(self, questions: Sequence[Question]) -> list[Dating | RecordError]:
        """The questions share a call, so they must be of one group."""
        if not questions:
            return []
        answers = await self._gateway.ask(
            questions,
            _render,
            self._parse,
            group_id=questions[0].group_id,
            review=lambda dating: dating.problems,
            canary=_CANARY,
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
        reply = _Reply.model_validate(_in_full_form(json.loads(text), len(questions)))
        dated = {fact.n: fact for fact in reply.facts}
        if missing := [n for n in range(1, len(questions) + 1) if n not in dated]:
            raise ValueError(f"facts {missing} have no answer")
        return [
            check_dates(question, ClaimedDates(**dated[n].model_dump(exclude={"n"})), self._options)
            for n, question in enumerate(questions, 1)
        ]


def _in_full_form(reply: object, asked: int) -> object:
    """Also takes a bare list, and for one fact the plain `{"valid_at": …, "invalid_at": …}`."""
    if isinstance(reply, dict) and "facts" not in reply and _ANSWER_FIELDS & reply.keys():
        reply = [reply]
    facts = reply.get("facts") if isinstance(reply, dict) else reply
    if asked == 1 and isinstance(facts, list) and len(facts) == 1 and isinstance(facts[0], dict):
        facts = [{"n": 1} | facts[0]] if _ANSWER_FIELDS & facts[0].keys() else facts
    return reply if facts is None else {"facts": facts}


def _render(questions: Sequence[Question]) -> Prompt:
    lines = (
        {"n": n, "fact": q.fact, "said": _said(q.turn), "text": q.turn.text, "before": [t.text for t in q.earlier]}
        for n, q in enumerate(questions, 1)
    )
    return Prompt(_TEMPLATE, "\n".join(json.dumps(line, ensure_ascii=False) for line in lines), _SCHEMA, "dates")


def _said(turn: Turn) -> str:
    moment = turn.local_time
    return f"{_WEEKDAYS[moment.weekday()]} {moment.isoformat(timespec='seconds')}" if moment else ""
