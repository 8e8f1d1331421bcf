"""Turns a model's confidence into a score and a tier, for extraction and links alike."""

from dataclasses import dataclass

from factmill.schemas import ConfidenceTier

_SCORES: dict[ConfidenceTier, float] = {"high": 0.9, "medium": 0.6, "low": 0.3}
_HIGH_FROM, _MEDIUM_FROM = 0.8, 0.5


@dataclass(frozen=True, slots=True)
class Calibrated:
    score: float
    tier: ConfidenceTier

    def is_eligible(self, *, known: bool = False, corroborated: bool = False) -> bool:
        return self.tier == "high" or (self.tier == "medium" and (known or corroborated))


def calibrate(confidence: float | None = None, label: str | None = None) -> Calibrated:
    """A label sets both the tier and the score; else the number does; with neither, the tier is low."""
    for tier, score in _SCORES.items():
        if label and label.strip().lower() == tier:
            return Calibrated(score, tier)
    score = _SCORES["low"] if confidence is None else min(1.0, max(0.0, confidence))
    return Calibrated(score, "high" if score >= _HIGH_FROM else "medium" if score >= _MEDIUM_FROM else "low")
