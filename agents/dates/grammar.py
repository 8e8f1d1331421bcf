"""A released import path. The code is in `temporal.grammar`."""

from factmill.agents.temporal.grammar import GRAMMAR, LOOSE, counted, named, numbers, ranges, repeating

__all__ = ["GRAMMAR", "LOOSE", "counted", "named", "numbers", "ranges", "repeating"]
