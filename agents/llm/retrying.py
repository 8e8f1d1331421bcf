"""Gets one prompt answered through limits, passing failures and outages."""

import asyncio
import math
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from factmill.agents.llm.adapter import LLMAdapter, LLMConfig, Prompt, Reply, converse, estimate_tokens
from factmill.agents.llm.endpoint import redact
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
from factmill.agents.llm.limits import Budget, Pace, Slots
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.usage import UsageStats
from factmill.schemas import SetupError, Usage

log = structlog.get_logger()

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 5.0
# A wait that the server asks for is honoured up to this.
_LONGEST_ASKED_SECONDS = 600.0
_WARNING_SECONDS = 30.0
_PROBE = "This is a health check. Reply with the shortest valid JSON."
_PROBE_TOKENS = 16
# Failures that show that the model is there.
_ANSWERS = (CutOff, Refused, UnusableReply)
_PASSING = retry_if_exception_type(Unavailable)


def pause(failures: int, longest: float = _LONGEST_PAUSE_SECONDS) -> float:
    """Doubles with each failure. The jitter keeps calls that failed together from returning together."""
    return min(longest, math.ldexp(FIRST_PAUSE_SECONDS, min(failures, 16) - 1)) * random.uniform(0.5, 1)


def pauses(longest: float = _LONGEST_PAUSE_SECONDS) -> Iterator[float]:
    failures = 0
    while True:
        yield pause(failures := failures + 1, longest)


@dataclass(slots=True)
class Account:
    """What has gone into one question. Only time spent waiting for the model's own reply counts."""

    time_limit: float = math.inf
    seconds: float = 0.0
    attempts: int = 0
    usage: Usage | None = None

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds >= self.time_limit

    def add(self, usage: Usage) -> None:
        self.usage = self.usage + usage if self.usage else usage


class RetryingClient:
    def __init__(self, llm: LLMAdapter, config: LLMConfig, options: ModelOptions, tally: UsageStats) -> None:
        self._llm = llm
        self._config = config
        self._tally = tally
        self._slots = Slots(options.concurrency)
        self._requests = Pace(options.requests_per_minute) if options.requests_per_minute else None
        self._tokens = Pace(options.tokens_per_minute) if options.tokens_per_minute else None
        self._budget = Budget(options.daily_token_budget, tally) if options.daily_token_budget else None
        # One caller at a time probes. During an outage it keeps this, and the others queue behind it.
        self._probing = asyncio.Lock()
        self._is_down = False
        self._outages = 0
        # When the latest call that was answered began.
        self._answered_from = -math.inf
        self._warned_at = -math.inf

    async def call(self, prompt: Prompt, account: Account, *, timeouts: int = ATTEMPTS) -> Reply:
        """Waits out rate limits and outages. `timeouts` is how many attempts a slow prompt is worth.

        Raises SetupError, or an LLMError that is this prompt's own: the model answers others.
        """
        while True:
            outages, seconds, attempts = self._outages, account.seconds, account.attempts
            try:
                if reply := await self._with_retries(prompt, account, timeouts, outages):
                    return reply
            except (Unavailable, BadRequest) as failure:
                if not await self._met_outage(prompt, failure, outages):
                    raise
            account.seconds, account.attempts = seconds, attempts

    async def _with_retries(self, prompt: Prompt, account: Account, timeouts: int, outages: int) -> Reply | None:
        """None if an outage came between."""
        failure: Unavailable | None = None

        def is_enough(state: RetryCallState) -> bool:
            most = timeouts if isinstance(failure, TimedOut) else ATTEMPTS
            return state.attempt_number >= most or account.is_out_of_time

        def wait(state: RetryCallState) -> float:
            return _asked(failure) + pause(state.attempt_number)

        async for attempt in AsyncRetrying(retry=_PASSING, stop=is_enough, wait=wait, reraise=True):
            # The last attempt is made when the model is known to be up, or an outage's end would condemn a record.
            is_last = attempt.retry_state.attempt_number == ATTEMPTS
            if failure and is_last and await self._met_outage(prompt, failure, outages):
                break
            with attempt:
                try:
                    return await self._attempt(prompt, account, self._config)
                except Unavailable as error:
                    failure = error
                    raise
        return None

    async def _met_outage(self, prompt: Prompt, failure: LLMError, outages: int) -> bool:
        """Whether the failure was part of an outage, which is over by the time that this returns."""
        failed_at, is_refusal = time.monotonic(), isinstance(failure, BadRequest)
        probe = replace(prompt, system="", user=_PROBE)
        config = self._config if is_refusal else replace(self._config, max_tokens=_PROBE_TOKENS)
        async with self._probing:
            if self._outages != outages:
                return True
            if self._answered_from > failed_at and not is_refusal:
                return False
            if not (down := await self._probe(probe, config)):
                return False
            self._is_down = True
            try:
                with self._tally.holding(f"the model is unavailable: {down.summary}"):
                    waits = pauses()
                    while down:
                        await asyncio.sleep(_asked(down) + next(waits))
                        down = await self._probe(probe, config)
            finally:
                self._is_down = False
                self._outages += 1
            return True

    async def _probe(self, probe: Prompt, config: LLMConfig) -> Unavailable | None:
        try:
            await self._attempt(probe, Account(), config, is_probe=True)
        except Unavailable as failure:
            return failure
        except BadRequest as failure:
            raise SetupError(f"Every request is refused. {redact(str(failure), config.api_key)}") from None
        except _ANSWERS:
            pass
        return None

    async def _attempt(self, prompt: Prompt, account: Account, config: LLMConfig, *, is_probe: bool = False) -> Reply:
        """One attempt. Rate limits do not count as one, however many there are."""
        account.attempts += 1
        waits = pauses()
        while True:
            if self._is_down and not is_probe:
                async with self._probing:
                    pass
            try:
                return await self._within_limits(prompt, account, config)
            except RateLimited as failure:
                self._note_rate_limit()
                await asyncio.sleep(_asked(failure) * random.uniform(1, 1.1) or next(waits))

    async def _within_limits(self, prompt: Prompt, account: Account, config: LLMConfig) -> Reply:
        estimate = estimate_tokens(prompt) if self._tokens or self._budget else 0
        booked = spent = 0
        async with self._slots:
            if self._budget:
                await self._budget.reserve(estimate)
            try:
                if self._tokens:
                    await self._tokens.take(booked := estimate)
                if self._requests:
                    await self._requests.take(1)
                reply = await self._send(prompt, account, config)
                spent = self._record(reply.usage, account) or estimate + len(reply.text) // 4
                return reply
            except (*_ANSWERS, TimedOut) as failure:
                # A reply that never came may still be charged for.
                spent = self._record(failure.usage, account) or estimate
                raise
            finally:
                if self._tokens and booked:
                    self._tokens.correct(spent - booked)
                if self._budget:
                    self._budget.settle(estimate, spent)

    async def _send(self, prompt: Prompt, account: Account, config: LLMConfig) -> Reply:
        self._tally.calls += 1
        left, started_at = account.time_limit - account.seconds, time.monotonic()
        limit = min(config.timeout_seconds, left)
        try:
            async with asyncio.timeout(limit):
                reply = await converse(self._llm, prompt, config)
        except (TimeoutError, TimedOut):
            account.seconds = account.time_limit if left <= limit else account.seconds + limit
            raise TimedOut(f"no reply came within {limit:.3g} s") from None
        except RateLimited:
            self._slots.back_off(started_at)
            raise
        except Misconfigured as failure:
            raise SetupError(redact(str(failure), config.api_key)) from None
        except _ANSWERS:
            self._note_answer(started_at, account)
            raise
        except (Unavailable, BadRequest, SetupError, MemoryError):
            raise
        except Exception as failure:
            # From someone's own adapter, whose words may quote a record.
            ours = failure if isinstance(failure, LLMError) else LLMError()
            summary = f"the adapter raised {type(failure).__name__}"
            raise Unavailable(summary, detail=redact(str(ours), config.api_key)[:300], wait=ours.wait) from None
        self._note_answer(started_at, account)
        return reply

    def _note_answer(self, started_at: float, account: Account) -> None:
        account.seconds += time.monotonic() - started_at
        self._answered_from = max(self._answered_from, started_at)
        self._slots.succeeded()

    def _record(self, usage: Usage | None, account: Account) -> int:
        if not (usage and (tokens := usage.input_tokens + usage.output_tokens)):
            return 0
        self._tally.usage += usage
        account.add(usage)
        return tokens

    def _note_rate_limit(self) -> None:
        self._tally.rate_limited += 1
        if time.monotonic() - self._warned_at > _WARNING_SECONDS:
            self._warned_at = time.monotonic()
            log.warning("rate limited by the model's provider", concurrency=self._slots.limit)


def _asked(failure: LLMError | None) -> float:
    return min(failure.wait or 0, _LONGEST_ASKED_SECONDS) if failure else 0
