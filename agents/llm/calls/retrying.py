"""Gets one prompt answered through limits, passing failures and outages."""

import asyncio
import math
import random
from contextlib import nullcontext
from dataclasses import replace

import structlog
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    retry_if_result,
    wait_exponential,
    wait_random_exponential,
)
from tenacity.wait import wait_base

from factmill.agents.core import clock
from factmill.agents.llm.adapter import LLMConfig, Prompt, Reply
from factmill.agents.llm.calls.attempt import ANSWERS, Account, Caller
from factmill.agents.llm.calls.sizing import ReplyLimit
from factmill.agents.llm.costs.usage import UsageStats
from factmill.agents.llm.errors import BadRequest, LLMError, RateLimited, TimedOut, Unavailable
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.providers.endpoint import redact
from factmill.schemas import SetupError

log = structlog.get_logger()

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
# A prompt that has met this many outages may be their cause. Such prompts are sent one at a time, to find out.
SUSPECT_OUTAGES = 2
_MOST_OUTAGES = 4
_LONGEST_PAUSE_SECONDS = 5.0
# For a 429 that does not say how long to wait. Most allowances are by the minute.
_LONGEST_RATE_LIMIT_PAUSE_SECONDS = 60.0
# A wait that the server asks for is honoured up to this.
_LONGEST_ASKED_SECONDS = 600.0
_WARNING_SECONDS = 30.0
_PROBE = "This is a health check. Reply with the shortest valid JSON."
_PROBE_TOKENS = 16
_MOST_PROBE_DOUBLINGS = 3
_PASSING, _RATE_LIMITED = retry_if_exception_type(Unavailable), retry_if_exception_type(RateLimited)


def back_off(longest: float = _LONGEST_PAUSE_SECONDS) -> wait_base:
    """Doubles with each failure. Half of it is jitter, so that calls that failed together do not return together."""
    half = {"multiplier": FIRST_PAUSE_SECONDS / 2, "max": longest / 2}
    return wait_exponential(**half) + wait_random_exponential(**half)


class RetryingClient:
    def __init__(self, caller: Caller, config: LLMConfig, options: ModelOptions, stats: UsageStats) -> None:
        self._caller = caller
        self._config = config
        self._stats = stats
        is_automatic = options.is_automatic("max_tokens") and config.max_tokens == LLMConfig.max_tokens
        self._reply_limit = ReplyLimit(config.max_tokens) if is_automatic else None
        # One caller at a time probes. During an outage it keeps this, and the others queue behind it.
        self._probing = asyncio.Lock()
        self._isolation = asyncio.Lock()
        self._is_down = False
        self._outages = 0
        self._warned_at = -math.inf

    @property
    def max_tokens(self) -> int:
        return self._reply_limit.tokens if self._reply_limit else self._config.max_tokens

    async def call(self, prompt: Prompt, account: Account, *, timeouts: int = ATTEMPTS) -> Reply:
        """Waits out rate limits and outages. `timeouts` is how many attempts a slow prompt is worth.

        Raises SetupError, or an LLMError that is this prompt's own: the model answers others.
        """
        while True:
            seconds, attempts = account.seconds, account.attempts
            async with self._isolation if account.outages >= SUSPECT_OUTAGES else nullcontext():
                await self._until_up()
                outages = self._outages
                try:
                    if reply := await self._with_retries(prompt, account, timeouts, outages):
                        account.outages = 0
                        return reply
                except (Unavailable, BadRequest) as failure:
                    if not await self._met_outage(prompt, failure, outages):
                        raise
            account.outages += 1
            if account.outages >= _MOST_OUTAGES:
                raise Unavailable("the model's server went down each time that it was sent this text")
            account.seconds, account.attempts = seconds, attempts

    async def probe(self) -> Unavailable | None:
        return await self._probe(Prompt("", _PROBE), _PROBE_TOKENS, Account())

    async def _with_retries(self, prompt: Prompt, account: Account, timeouts: int, outages: int) -> Reply | None:
        """None if an outage came between."""
        failure: Unavailable | None = None

        def is_enough(state: RetryCallState) -> bool:
            most = timeouts if isinstance(failure, TimedOut) else ATTEMPTS
            return state.attempt_number >= most or account.is_out_of_time

        async for attempt in AsyncRetrying(retry=_PASSING, stop=is_enough, wait=_after_asked, reraise=True):
            # The last attempt is made when the model is known to be up, or an outage's end would condemn a record.
            # After a silence of minutes, a probe is also quicker than another attempt at finding a hung server.
            is_last = attempt.retry_state.attempt_number == ATTEMPTS
            was_silent = isinstance(failure, TimedOut) and self._caller.times_silence
            if failure and (is_last or was_silent) and await self._met_outage(prompt, failure, outages):
                break
            with attempt:
                try:
                    return await self._attempt(prompt, account)
                except Unavailable as error:
                    failure = error
                    raise
        return None

    async def _met_outage(self, prompt: Prompt, failure: LLMError, outages: int) -> bool:
        """Whether the failure was part of an outage, which is over by the time that this returns."""
        failed_at, is_refusal = clock.monotonic(), isinstance(failure, BadRequest)
        probe, account = replace(prompt, system="", user=_PROBE, tags={}), Account()
        # A refusal may be of `max_tokens`, so its probe asks for as many.
        max_tokens = self.max_tokens if is_refusal else _PROBE_TOKENS
        async with self._probing:
            if self._outages != outages:
                return True
            if self._caller.answered_from > failed_at and not is_refusal:
                return False
            if not (down := await self._probe(probe, max_tokens, account)):
                return False
            self._is_down = True
            try:
                # The probe holds no user's text, so the server's own words about it can be shown.
                with self._stats.holding(f"the model is unavailable: {down}"):
                    await asyncio.sleep(_asked(down) + FIRST_PAUSE_SECONDS)
                    until_up = AsyncRetrying(retry=retry_if_result(bool), wait=_after_asked)
                    await until_up(self._probe, probe, max_tokens, account)
            finally:
                self._is_down = False
                self._outages += 1
            return True

    async def _probe(self, probe: Prompt, max_tokens: int, account: Account) -> Unavailable | None:
        # Each silent probe gives the next more time, since the server may be loading the model.
        account.timeouts = min(account.timeouts, _MOST_PROBE_DOUBLINGS)
        try:
            await self._despite_rate_limits(probe, account, max_tokens, is_probe=True)
        except Unavailable as failure:
            return failure
        except BadRequest as failure:
            raise SetupError(f"Every request is refused. {redact(str(failure), self._config.api_key)}") from None
        except ANSWERS:
            pass
        return None

    async def _attempt(self, prompt: Prompt, account: Account) -> Reply:
        """One attempt. Finding the reply's limit does not count as another."""
        account.attempts += 1
        tried, first_failure = [self.max_tokens], None
        while True:
            try:
                reply = await self._despite_rate_limits(prompt, account, tried[-1])
            except LLMError as failure:
                first_failure = first_failure or failure
                if not (self._reply_limit and (limit := self._reply_limit.after(failure, tried))):
                    # If no other limit is allowed, the failure with the first is the one to act on.
                    raise (first_failure if failure.blames_max_tokens else failure) from None
                tried.append(limit)
            else:
                if self._reply_limit and len(tried) > 1:
                    self._reply_limit.tokens = tried[-1]
                return reply

    async def _despite_rate_limits(
        self, prompt: Prompt, account: Account, max_tokens: int, *, is_probe: bool = False
    ) -> Reply:
        async def call() -> Reply:
            if not is_probe:
                await self._until_up()
            return await self._caller.call(prompt, account, max_tokens, is_probe=is_probe)

        def wait(state: RetryCallState) -> float:
            asked = _asked(_failure(state)) * random.uniform(1, 1.1)
            return asked or back_off(_LONGEST_RATE_LIMIT_PAUSE_SECONDS)(state)

        retrying = AsyncRetrying(self._wait_out, retry=_RATE_LIMITED, wait=wait, before_sleep=self._note_rate_limit)
        return await retrying(call)

    async def _wait_out(self, seconds: float) -> None:
        self._stats.waiting_out_rate_limit += 1
        try:
            await asyncio.sleep(seconds)
        finally:
            self._stats.waiting_out_rate_limit -= 1

    async def _until_up(self) -> None:
        if self._is_down:
            async with self._probing:
                pass

    def _note_rate_limit(self, state: RetryCallState) -> None:
        self._stats.rate_limited += 1
        if (failure := _failure(state)) and clock.monotonic() - self._warned_at > _WARNING_SECONDS:
            self._warned_at = clock.monotonic()
            log.warning(
                "rate limited by the model's provider",
                cause=failure.summary,
                wait=failure.wait,
                concurrency=self._caller.slots.limit,
            )


def _asked(failure: LLMError | None) -> float:
    return min(failure.wait or 0, _LONGEST_ASKED_SECONDS) if failure else 0


def _failure(state: RetryCallState) -> LLMError | None:
    """What the last attempt raised, or what a probe returned."""
    found = state.outcome and (state.outcome.exception() or state.outcome.result())
    return found if isinstance(found, LLMError) else None


def _after_asked(state: RetryCallState) -> float:
    return _asked(_failure(state)) + back_off()(state)
