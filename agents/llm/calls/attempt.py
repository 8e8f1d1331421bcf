"""Makes one call: within the limits, timed, and accounted for."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

import structlog

from factmill.agents.core import clock
from factmill.agents.llm.adapter import ChatModel, LLMConfig, Prompt, Reply, estimate_tokens, progress_listener
from factmill.agents.llm.calls.pacing import Pace, Slots
from factmill.agents.llm.calls.silence import Call, Traffic, Watchdog
from factmill.agents.llm.costs.budgets import OverallBudget
from factmill.agents.llm.costs.prices import Prices
from factmill.agents.llm.costs.spending import Spend
from factmill.agents.llm.costs.usage import UsageStats
from factmill.agents.llm.errors import (
    BadRequest,
    CutOff,
    LLMError,
    Misconfigured,
    RateLimited,
    Refused,
    TimedOut,
    Unavailable,
    UnusableReply,
)
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.providers.endpoint import redact
from factmill.agents.llm.tracing import Spans, call_span
from factmill.schemas import SetupError, Usage

log = structlog.get_logger()

# Failures that show that the model is there.
ANSWERS = (CutOff, Refused, UnusableReply)
# For a server that serves one call at a time: that one, and the next, so that the server never idles.
_CALLS_IN_TURN = 2
_ANY_NUMBER = 2**30
# No automatic attempt lasts longer, even if it never falls silent.
_LONGEST_CALL_SECONDS = 6 * 3600.0


@dataclass(slots=True)
class Account:
    """What has gone into one question. Only time spent waiting for the model's own reply counts."""

    group_id: str = ""
    time_limit: float = math.inf
    seconds: float = 0.0
    attempts: int = 0
    timeouts: int = 0
    # The outages that began, or went on, while it was being asked.
    outages: int = 0
    usage: Usage | None = None

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds >= self.time_limit

    def add(self, usage: Usage) -> None:
        self.usage = self.usage + usage if self.usage else usage


class Caller:
    def __init__(self, model: ChatModel, config: LLMConfig, options: ModelOptions, stats: UsageStats) -> None:
        self._model = model
        self._config = config
        self._stats = stats
        self._concurrency = options.concurrency
        # Without streamed output, there is too little to tell a queue from a slow reply.
        self._adapts_concurrency = options.is_automatic("concurrency") and model.reports_progress
        self.times_silence = (
            options.is_automatic("timeout_seconds") and config.timeout_seconds == LLMConfig.timeout_seconds
        )
        self._requests = Pace(options.requests_per_minute) if options.requests_per_minute else None
        self._tokens = Pace(options.tokens_per_minute) if options.tokens_per_minute else None
        self._budget = OverallBudget(options, stats)
        self.prices = Prices(options)
        if (options.daily_budget or options.group_daily_budget) and not self.prices.is_known:
            raise SetupError(
                f"A budget in dollars is set, but the price of {config.provider}:{config.model} is not known. "
                "Set FACTMILL_INPUT_PRICE and FACTMILL_OUTPUT_PRICE, in dollars per million tokens."
            )
        self.traffic = Traffic(self._serve_in_turn)
        self.slots = Slots(options.concurrency)
        # Batches under way. While one waits here it can still take more records.
        self.batches = Slots(_ANY_NUMBER)
        # When the latest call that was answered began.
        self.answered_from = -math.inf

    async def call(self, prompt: Prompt, account: Account, max_tokens: int, *, is_probe: bool = False) -> Reply:
        """Raises SetupError or LLMError. A probe takes no slot, since hung calls may hold them all."""
        estimate = Usage(input_tokens=estimate_tokens(prompt))
        async with nullcontext() if is_probe else self.slots.one_for(account.group_id), self._within_budget(estimate):
            if self._tokens:
                await self._tokens.take(estimate.input_tokens)
            spent = 0
            try:
                if self._requests:
                    await self._requests.take(1)
                with call_span(self._config.provider, self._config.model, prompt.tags) as spans:
                    call = self.traffic.begin(estimate.input_tokens, is_probe=is_probe)
                    try:
                        reply = await self._send(call, prompt, account, max_tokens)
                    except (LLMError, asyncio.CancelledError) as failure:
                        # A reply that was abandoned, by either side, may still be charged for.
                        if call.characters or isinstance(failure, (*ANSWERS, TimedOut, asyncio.CancelledError)):
                            spent = self._record(getattr(failure, "usage", None), call, account, spans)
                        raise
                    call.characters = call.characters or len(reply.text)
                    spent = self._record(reply.usage, call, account, spans)
                    return reply
            finally:
                if self._tokens:
                    self._tokens.correct(spent - estimate.input_tokens)

    @asynccontextmanager
    async def _within_budget(self, estimate: Usage) -> AsyncIterator[None]:
        if not self._budget:
            yield
            return
        await self._budget.reserve(reserved := self._spend(estimate))
        try:
            yield
        finally:
            self._budget.release(reserved)

    async def _send(self, call: Call, prompt: Prompt, account: Account, max_tokens: int) -> Reply:
        self._stats.calls += 1
        config, is_answered = self._config, False
        try:
            async with self._timed(call, account) as seconds:
                reply = await self._model.chat(
                    prompt, temperature=config.temperature, max_tokens=max_tokens, timeout_seconds=seconds
                )
            is_answered = True
            return reply
        except RateLimited:
            self.slots.back_off(call.sent_at)
            raise
        except Misconfigured as failure:
            raise SetupError(redact(str(failure), config.api_key)) from None
        except ANSWERS:
            is_answered = True
            raise
        except (Unavailable, BadRequest, SetupError, MemoryError):
            raise
        except Exception as failure:
            # From someone's own adapter, whose words may quote a record.
            ours = failure if isinstance(failure, LLMError) else LLMError()
            summary = f"the adapter raised {type(failure).__name__}"
            raise Unavailable(summary, detail=redact(str(ours), config.api_key)[:300], wait=ours.wait) from None
        finally:
            self.traffic.end(call, is_answered=is_answered)
            if is_answered:
                account.seconds += clock.monotonic() - call.sent_at
                self.answered_from = max(self.answered_from, call.sent_at)
                self.slots.succeeded()

    @asynccontextmanager
    async def _timed(self, call: Call, account: Account) -> AsyncIterator[float]:
        """Yields the `timeout_seconds` to tell the model. Raises TimedOut."""
        left = account.time_limit - account.seconds
        told = longest = self._config.timeout_seconds
        if self.times_silence:
            longest = _LONGEST_CALL_SECONDS
            reports = self._model.reports_progress
            told = longest if reports else self.traffic.patience(call, account.timeouts)
        watchdog, listening = None, progress_listener.set(call.hear)
        try:
            async with asyncio.timeout(min(longest, left)) as timeout:
                if self.times_silence:
                    watchdog = Watchdog(self.traffic, call, timeout, account.timeouts)
                yield told
        except (TimeoutError, TimedOut):
            account.timeouts += 1
            silence = watchdog and watchdog.silence
            waited = clock.monotonic() - call.sent_at if silence else min(told, left)
            account.seconds = account.time_limit if left <= waited else account.seconds + waited
            if silence:
                raise TimedOut(f"nothing came for {silence:.4g} s") from None
            raise TimedOut(f"no reply came within timeout_seconds ({waited:.4g} s)") from None
        finally:
            progress_listener.reset(listening)
            if watchdog:
                watchdog.cancel()

    def _serve_in_turn(self, in_turn: bool) -> None:
        if self._adapts_concurrency:
            self.slots.resize(_CALLS_IN_TURN if in_turn else self._concurrency)
            self.batches.resize(_CALLS_IN_TURN if in_turn else _ANY_NUMBER)
            log.debug("adapted to the model server", concurrency=self.slots.limit)

    def _record(self, usage: Usage | None, call: Call, account: Account, spans: Spans) -> int:
        """Returns the tokens spent. Where the server counts none, budgets and cost go by an estimate."""
        if usage and (usage.input_tokens or usage.output_tokens):
            self._stats.usage += usage
            account.add(usage)
        else:
            usage = Usage(input_tokens=call.prompt_tokens, output_tokens=call.characters // 4)
        spend = self._spend(usage)
        self._stats.spending.add(account.group_id, spend)
        if not spend.unpriced_calls:
            self._stats.cost = (self._stats.cost or 0) + spend.cost
        spans.set({"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens})
        return spend.tokens

    def _spend(self, usage: Usage) -> Spend:
        cost = self.prices.cost(usage)
        return Spend(1, usage.input_tokens, usage.output_tokens, cost or 0.0, int(cost is None))
