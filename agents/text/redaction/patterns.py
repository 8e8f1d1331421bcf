"""Regular expressions that others wrote. RE2 runs them, so that no text can make one backtrack."""

from collections.abc import Callable, Iterator
from typing import Any

# Where a secret starts and ends, in code points.
Span = tuple[int, int]
Detector = Callable[[str], Iterator[Span]]


def compile_linear(pattern: str) -> Any:
    """Raises ValueError, whose message does not repeat the pattern: that may be a secret itself."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError((reason.decode() if isinstance(reason, bytes) else reason).partition(":")[0]) from None


def pattern_detector(pattern: str) -> Detector:
    """Finds the whole of each match, or only its group `secret` if the pattern has one."""
    compiled = compile_linear(pattern)
    group = compiled.groupindex.get("secret", 0)

    def find(text: str) -> Iterator[Span]:
        return (span for match in compiled.finditer(text) if (span := match.span(group))[0] < span[1])

    return find
