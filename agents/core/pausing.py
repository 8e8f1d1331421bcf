"""Lets other work run during a long stretch of one record's."""

import asyncio

from factmill.agents.core import clock

# An ordinary record is done before its first pause.
_LONGEST_RUN_SECONDS = 0.025


class Pauses:
    """Await `if_due` between small pieces of work. A step may be dropped at any pause, and then starts afresh."""

    def __init__(self) -> None:
        self._due = clock.monotonic() + _LONGEST_RUN_SECONDS

    async def if_due(self) -> None:
        if clock.monotonic() > self._due:
            await asyncio.sleep(0)
            self._due = clock.monotonic() + _LONGEST_RUN_SECONDS
