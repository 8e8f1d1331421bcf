"""Watches the calls in flight, to tell a slow server from a hung one and to learn whether it serves them in turn."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from factmill.agents.core import clock

# All times are in seconds.
# The silence that is allowed before any reply has come: time to load the model, and to read the prompt on a CPU.
_FIRST_PATIENCE = 120
_SLOWEST_TOKENS_A_SECOND = 5
# Afterwards it is a multiple of the longest recent silence.
_MARGIN = 4
# That silence is scaled up for a longer prompt. Below this many tokens, reading is not what takes the time.
_SHORT_PROMPT = 200
_LEAST_PATIENCE = 60
_MOST_PATIENCE = 1800
# Keep-alive bytes show that the connection works, not that the model does.
_LONGEST_KEEP_ALIVE = 600
# Calls that are sent this close together may be served in any order.
_BURST = 1
# A queue at a server that answers this quickly does no harm.
_QUICK = 5
_FIRST_LOOK = 2
_IN_TURN_STREAK = 3
_REMEMBERED_CALLS = 200


@dataclass(eq=False, slots=True)
class Call:
    prompt_tokens: int
    sent_at: float
    # When output last came, and when any bytes did.
    output_at: float
    alive_at: float
    is_probe: bool
    first_output_at: float | None = None
    longest_silence: float = 0.0
    characters: int = 0

    def hear(self, characters: int) -> None:
        now = self.alive_at = clock.monotonic()
        if characters:
            self.longest_silence = max(self.longest_silence, now - self.output_at)
            self.first_output_at = self.first_output_at or now
            self.output_at = now
            self.characters += characters


class Traffic:
    """`on_change` is told whether the server seems to serve one call at a time."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self.calls: set[Call] = set()
        self.serves_in_turn = False
        self._on_change = on_change
        # The latest calls that were answered, oldest first.
        self.answered: deque[Call] = deque(maxlen=_REMEMBERED_CALLS)
        self._streak = 0
        self._has_begun = False

    def begin(self, prompt_tokens: int, *, is_probe: bool = False) -> Call:
        now = clock.monotonic()
        self.calls.add(call := Call(prompt_tokens, now, now, now, is_probe))
        if not (self._has_begun or is_probe):
            self._has_begun = True
            asyncio.get_running_loop().call_later(_FIRST_LOOK, self._look)
        return call

    def end(self, call: Call, *, is_answered: bool) -> None:
        self.calls.discard(call)
        # A probe is too small to say how long work takes.
        if not is_answered or call.is_probe:
            return
        now = clock.monotonic()
        call.longest_silence = max(call.longest_silence, now - call.output_at)
        call.output_at = now
        self._judge(call)
        self.answered.append(call)

    def patience(self, call: Call, timeouts: int) -> float:
        """The seconds of silence after which a call counts as hung. They double each time that it has timed out."""
        seconds: float = _FIRST_PATIENCE
        if self.answered:
            silences = (
                c.longest_silence * max(1, call.prompt_tokens / max(_SHORT_PROMPT, c.prompt_tokens))
                for c in self.answered
            )
            seconds = max(_LEAST_PATIENCE, _MARGIN * max(silences))
        if call.first_output_at is None:
            # Quick replies may have come from the server's prompt cache, so reading always gets its full time.
            # The prompt that is being read may be that of a call ahead.
            unread = (c.prompt_tokens for c in self.calls if c.first_output_at is None and c.sent_at <= call.sent_at)
            reading = max(unread, default=call.prompt_tokens) / _SLOWEST_TOKENS_A_SECOND
            seconds = max(seconds, (_LEAST_PATIENCE if self.answered else _FIRST_PATIENCE) + reading)
        return min(math.ldexp(seconds, min(timeouts, 8)), _MOST_PATIENCE)

    def silent_since(self, call: Call) -> float:
        """A call that has no output yet may be queueing, so the progress of those ahead of it counts as its own."""
        since = min(call.alive_at, call.output_at + _LONGEST_KEEP_ALIVE)
        if call.first_output_at:
            return since
        ahead = (c for c in (*self.calls, *self.answered) if c.sent_at <= call.sent_at + _BURST)
        return max([since, *(other.output_at for other in ahead)])

    def _look(self) -> None:
        # Until a slow server shows that it works on several calls at once, more calls would only lengthen its queue.
        if not self.answered and sum(call.first_output_at is not None for call in self.calls) < 2:
            self._set(in_turn=True)

    def _judge(self, call: Call) -> None:
        """A server that works in turn ends its calls a whole call's time apart, and never writes two at once."""
        if call.output_at - call.sent_at < _QUICK:
            self._set(in_turn=False)
            return
        if not self.answered or (last := self.answered[-1]).output_at <= call.sent_at:
            return
        shortest = min(other.output_at - other.sent_at for other in self.answered)
        wrote_at_once = (call.first_output_at or math.inf) < last.output_at - _BURST
        gap = call.output_at - last.output_at
        # The server was busy with the last call until this one's first output, or longer.
        streamed_in_turn = call.first_output_at is not None and not wrote_at_once and gap >= _QUICK
        if wrote_at_once or (gap < shortest / 4 and not streamed_in_turn):
            self._set(in_turn=False)
        elif gap >= shortest / 2:
            self._streak += 1
            if self._streak >= _IN_TURN_STREAK:
                self._set(in_turn=True)

    def _set(self, *, in_turn: bool) -> None:
        self._streak = 0
        if in_turn != self.serves_in_turn:
            self.serves_in_turn = in_turn
            self._on_change(in_turn)


class Watchdog:
    """Expires `timeout` when the call has been silent for too long. It costs one timer, however much is streamed."""

    def __init__(self, traffic: Traffic, call: Call, timeout: asyncio.Timeout, timeouts: int) -> None:
        self._traffic = traffic
        self._call = call
        self._timeout = timeout
        self._timeouts = timeouts
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(_LEAST_PATIENCE, self._check)
        # The silence that ended the call, if one did.
        self.silence: float | None = None

    def cancel(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        patience = self._traffic.patience(self._call, self._timeouts)
        left = self._traffic.silent_since(self._call) + patience - clock.monotonic()
        if left > 0:
            self._timer = self._loop.call_later(min(left, _LEAST_PATIENCE), self._check)
        elif not self._timeout.expired():
            self.silence = patience
            self._timeout.reschedule(self._loop.time())
