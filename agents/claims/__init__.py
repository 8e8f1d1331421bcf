"""The memory: claims and entities derived from extractions."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factmill.agents.pipeline import ClaimMatcher

__all__ = ["ClaimMatcher"]


def __getattr__(name: str) -> Any:
    # It picks a back end, so `pipeline` defines it. Settings import this package and must not load the agents.
    if name != "ClaimMatcher":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from factmill.agents.pipeline import ClaimMatcher

    return ClaimMatcher
