"""How much of the machine this process may use."""

from functools import cache


@cache
def usable_cores() -> int:
    """Within its affinity and its container's quota, which `os.cpu_count` ignores."""
    from loky import cpu_count

    return int(cpu_count())
