"""Fits the classifier with which `builtin` tells facts from small talk, and gives its cross-validated accuracy."""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.builtin import salience
from factmill.agents.backends.local.models import LocalModels

_PENALTY = 0.6
_FOLDS = 10

Array = NDArray[np.float64]


def examples(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def fit(features: Array, labels: Array, penalty: float = _PENALTY) -> Array:
    """Logistic regression with an L2 penalty, by Newton's method."""
    weights = np.zeros(features.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * chances * (1 - chances)) @ features + penalty * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (chances - labels) + penalty * weights)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.salience", description=__doc__)
    parser.add_argument("--write", type=Path, metavar="FILE", help="where to save the weights")
    arguments = parser.parse_args()
    kept = list(dict.fromkeys(examples("worth-keeping.txt") + examples("clear-claims.txt")))
    dropped = list(dict.fromkeys(examples("small-talk.txt") + examples("vague-claims.txt")))
    encoder = LocalModels().encoder
    counts = Counter(word for text in dropped for word in salience.content_words(text))
    # An example's own words do not count as seen, since those of new text will not have been.
    rows = [salience.features(text, encoder, counts) for text in kept]
    rows += [salience.features(text, encoder, counts - Counter(salience.content_words(text))) for text in dropped]
    features = np.array(rows)
    labels = np.array([1.0] * len(kept) + [0.0] * len(dropped))
    folds = np.arange(len(labels)) % _FOLDS
    right = sum(
        ((features[folds == n] @ fit(features[folds != n], labels[folds != n]) > 0) == labels[folds == n]).sum()
        for n in range(_FOLDS)
    )
    print(f"accuracy {right / len(labels):.3f} on {len(labels)} examples, in {_FOLDS} folds")
    if arguments.write:
        weights = [round(weight, 4) for weight in fit(features, labels)]
        fitted = {"weights": weights, "commonplace": " ".join(sorted(counts))}
        arguments.write.write_text(json.dumps(fitted) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
