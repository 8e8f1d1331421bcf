"""How sure the memory is of a claim."""

from collections.abc import Iterable, Mapping
from math import prod

from factmill.schemas import ConfidenceInterval, Tier

_LEAST_LOWER: dict[Tier, float] = {"ephemeral": 0, "task": 0.4, "project": 0.6, "persistent": 0.8}
_ENOUGH_SOURCES = 3


def interval(sources: Mapping[int, int]) -> ConfidenceInterval:
    """`sources` counts the independent sources at each confidence, in thousandths."""
    upper = 1 - prod((1 - confidence / 1000) ** count for confidence, count in sorted(sources.items()))
    lower = max(sources) / 1000 * (0.5 + 0.5 * min(sum(sources.values()) / _ENOUGH_SOURCES, 1))
    return ConfidenceInterval(lower=round(lower, 6), upper=round(upper, 6))


def highest(tiers: Iterable[Tier]) -> Tier:
    return max(tiers, key=_LEAST_LOWER.__getitem__)


def earned_tier(requested: Tier, lower: float) -> Tier:
    return highest(tier for tier, least in _LEAST_LOWER.items() if least <= min(lower, _LEAST_LOWER[requested]))


def nato(reliability: str, sources: int, contradicted_by: str | None) -> str:
    """`contradicted_by` is the letter of the most reliable source on the other side."""
    if contradicted_by is None:
        return f"{reliability}{4 - min(sources, _ENOUGH_SOURCES)}"
    return f"{reliability}{5 if contradicted_by < reliability else 4}"
