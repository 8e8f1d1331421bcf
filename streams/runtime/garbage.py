"""Tunes Python's collector for a process that only runs agents."""

import gc


def collect_garbage_less_often() -> None:
    """By default the collector keeps walking the libraries and the waiting records."""
    gc.freeze()
    gc.set_threshold(50_000)
