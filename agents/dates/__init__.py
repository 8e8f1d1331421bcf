"""When a fact began and ended. A model picks the words; code does the calendar."""

from factmill.agents.temporal.phrases import TimePhrase, find_time_phrases
from factmill.agents.temporal.resolve import ResolvedTime, resolve_time

__all__ = ["ResolvedTime", "TimePhrase", "find_time_phrases", "resolve_time"]
