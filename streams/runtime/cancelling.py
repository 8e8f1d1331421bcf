"""Ending tasks for certain."""

import asyncio
from collections.abc import Iterable
from typing import Any

# Longer than any clean-up takes, since a second cancel would cut one short.
_INSIST_SECONDS = 3


async def cancel_and_wait(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Insists: Python 3.11's `wait_for`, which aiokafka uses, swallows a cancel that meets its result."""
    running = set(tasks)
    while running:
        for task in running:
            task.cancel()
        _, running = await asyncio.wait(running, timeout=_INSIST_SECONDS)
