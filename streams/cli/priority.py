"""Lets a command's process stand back for the workers and the broker, where they share a machine."""

import os
import sys

_NICENESS = 15


def give_way() -> None:
    """For the rest of the process. Queueing a replay or a bulk load would otherwise take a whole core."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
