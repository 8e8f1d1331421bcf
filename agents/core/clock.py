"""The one place that reads the time. Import the module, so that a test can replace a function: `clock.now()`."""

import time
from datetime import UTC, datetime


def unix_time() -> float:
    """Seconds since 1970, for times that are stored or compared with Kafka's."""
    return time.time()


def now() -> datetime:
    """The same moment, in UTC."""
    return datetime.fromtimestamp(unix_time(), UTC)


def monotonic() -> float:
    """Seconds that never run backwards, for durations and deadlines. asyncio's timers count the same ones."""
    return time.monotonic()
