"""Tries the configured model on a few turns, with no broker."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel

from factmill.agents.backends.models import Models
from factmill.agents.core import clock
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.passages import Passage
from factmill.agents.llm import Gateway
from factmill.agents.llm.costs.spending import Spending
from factmill.agents.pipeline import build_extractor
from factmill.agents.text.ontology_file import load_ontology
from factmill.agents.text.redaction import Redactor
from factmill.schemas import ErrorCode, ErrorInfo, Findings, Fragment, RecordError, SetupError, Usage
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.progress import describe_model
from factmill.streams.runtime.cancelling import cancel_and_wait

ResultT = TypeVar("ResultT")

_SAID_AT = datetime(2025, 3, 12, 9, tzinfo=UTC)
_SAMPLE = (
    ("Ines", "I have worked at Orbel since March 2021."),
    ("Tomas", "My sister Greta moved to Lisbon last year."),
    ("Ines", "I used to live in Graz, and I am allergic to walnuts."),
)
# A worker would wait for as long as it takes. Here the cause is what the user came for.
_RATE_LIMIT_SECONDS = 70
_POLL_SECONDS = 0.05
_LOCAL_WORK = "running the local models, which are downloaded on first use"

_FIXES = {
    ErrorCode.MODEL_INVALID_REPLY: "Choose a larger model, or a server that holds replies to a JSON schema.",
    ErrorCode.MODEL_CUT_OFF: "Raise FACTMILL_MAX_TOKENS, lower FACTMILL_REASONING_EFFORT, or choose another model.",
    ErrorCode.TIMEOUT: "Unset FACTMILL_TIMEOUT_SECONDS and FACTMILL_EXTRACTION_TIMEOUT, or choose a faster model.",
    ErrorCode.TOO_LARGE: "Give the model a larger context; for Ollama, raise FACTMILL_CONTEXT_WINDOW.",
    ErrorCode.MODEL_REFUSED: "Check the provider's content filter, or choose another model.",
    ErrorCode.MODEL_UNAVAILABLE: "The server answers a short prompt but not this one. Its log should say why.",
}


class CheckedTurn(BaseModel):
    speaker: str | None
    text: str
    found: Findings | None = None
    error: ErrorInfo | None = None


class CheckReport(BaseModel):
    model: str
    turns: list[CheckedTurn]
    seconds: float
    calls: int = 0
    # None where the reply was not streamed.
    first_output_seconds: float | None = None
    output_tokens_a_second: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    # Each has the cause and the fix.
    problems: list[str] = []


async def check_model(
    settings: Settings, texts: Sequence[str] = (), on_progress: Callable[[str], None] = lambda _: None
) -> CheckReport:
    """Uses a sample conversation unless `texts` are given. Raises SetupError if the model cannot be used at all."""
    redactor = Redactor(settings)
    said = [Turn(text=redactor.text(text), said_at=clock.now()) for text in texts]
    turns = said or [Turn(text=text, speaker=speaker, said_at=_SAID_AT) for speaker, text in _SAMPLE]
    passages = [Passage(Fragment(content=t.text, speaker=t.speaker), t, turns[:at]) for at, t in enumerate(turns)]
    async with aclosing(Models(settings)) as models:
        extractor = build_extractor(settings, models, load_ontology(settings.ontology))
        if gateway := models.gateway:
            if failure := await _watched(gateway.probe(), gateway, on_progress):
                fix = " Check the server's log and FACTMILL_BASE_URL." if failure.cause == str(failure) else ""
                raise SetupError(f"The model is unavailable: {str(failure).rstrip('.')}.{fix}")
            # The figures are to be those of extraction.
            gateway.stats.calls, gateway.stats.usage, gateway.stats.spending = 0, Usage(), Spending()
        started_at = clock.monotonic()
        answers = await _watched(extractor.extract(passages), gateway, on_progress)
        checked = [_checked(turn, answer) for turn, answer in zip(turns, answers, strict=True)]
        report = CheckReport(model=settings.model, turns=checked, seconds=clock.monotonic() - started_at)
        if models.gateway:
            _measure(report, models.gateway)
    # The sample says nothing that another ontology must have a type for.
    report.problems = _problems(checked, must_find=not texts and settings.ontology is None)
    return report


async def _watched(work: Awaitable[ResultT], gateway: Gateway | None, on_progress: Callable[[str], None]) -> ResultT:
    running = asyncio.ensure_future(work)
    try:
        await _watch(running, gateway, on_progress)
    finally:
        await cancel_and_wait([running])
    return running.result()


async def _watch(running: asyncio.Future[ResultT], gateway: Gateway | None, on_progress: Callable[[str], None]) -> None:
    flowing_at = clock.monotonic()
    while not (await asyncio.wait([running], timeout=_POLL_SECONDS))[0]:
        if gateway is None:
            on_progress(_LOCAL_WORK)
            continue
        if hold := gateway.stats.hold:
            raise SetupError(hold[:1].upper() + hold[1:])
        if (
            not gateway.stats.rate_limited
            or gateway.traffic.answered
            or any(c.characters for c in gateway.traffic.calls)
        ):
            flowing_at = clock.monotonic()
        elif clock.monotonic() - flowing_at > _RATE_LIMIT_SECONDS:
            raise SetupError(
                "The provider has turned away every call for over a minute with 429, its rate limit. "
                "Check the account's limits and what else uses the key, or choose another model."
            )
        on_progress(describe_model(gateway) if gateway.traffic.calls or gateway.stats.rate_limited else _LOCAL_WORK)


def _checked(turn: Turn, answer: Findings | RecordError) -> CheckedTurn:
    if isinstance(answer, RecordError):
        return CheckedTurn(speaker=turn.speaker, text=turn.text, error=answer.info)
    return CheckedTurn(speaker=turn.speaker, text=turn.text, found=answer)


def _measure(report: CheckReport, gateway: Gateway) -> None:
    stats, calls = gateway.stats, gateway.traffic.answered
    spent = stats.spending.total()
    report.calls, report.cost_usd = stats.calls, None if spent.unpriced_calls else spent.cost
    report.input_tokens, report.output_tokens = spent.input_tokens, spent.output_tokens
    report.reasoning_tokens = stats.usage.reasoning_tokens
    if not calls:
        return
    # Without the time that local checks take to load.
    report.seconds = max(call.output_at for call in calls) - min(call.sent_at for call in calls)
    if first_output_at := calls[0].first_output_at:
        report.first_output_seconds = first_output_at - calls[0].sent_at
    # Reasoning may be done before the first output, so it is left out.
    writing = sum(call.output_at - call.first_output_at for call in calls if call.first_output_at)
    if writing > 0.1:
        report.output_tokens_a_second = max(0, report.output_tokens - report.reasoning_tokens) / writing


def _problems(turns: Sequence[CheckedTurn], *, must_find: bool) -> list[str]:
    errors = {turn.error.error_code: turn.error.message for turn in turns if turn.error}
    problems = [f"{code}: {message.rstrip('.')}. {_FIXES.get(code, '')}".strip() for code, message in errors.items()]
    empty = sum(not (turn.found.relations or turn.found.claims) for turn in turns if turn.found)
    if must_find and 2 * empty > len(turns):
        problems.append(
            f"Each turn states a fact, but {empty} of {len(turns)} gave none that passed the checks. "
            "Choose a larger model."
        )
    return problems
