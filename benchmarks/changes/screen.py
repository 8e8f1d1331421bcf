"""Fits the screen that `builtin` puts before its model of changes: changes, against near sentences of small talk."""

import argparse
import json
import random
from pathlib import Path

import numpy as np

from benchmarks.changes.pairs import filled, lines, written
from benchmarks.salience.__main__ import examples, fit
from factmill.agents.backends.builtin import screening
from factmill.agents.backends.local.models import LocalModels

_PENALTY = 15
# Each sentence of chat is paired with its nearest and its fourth nearest.
_NEIGHBOURS = [0, 3]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.changes.screen", description=__doc__)
    parser.add_argument("--write", type=Path, metavar="FILE", help="where to save the weights")
    arguments = parser.parse_args()
    random.seed(0)
    encoder = LocalModels().encoder
    changes = [one[:2] for one in (*written("*"), *filled(4)) if one.label != "N"]
    chat = [text for path in sorted(Path(__file__).parents[1].glob("salience/*.txt")) for text in examples(path.name)]
    vectors = np.array(encoder.embed(chat), dtype=float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-(vectors @ vectors.T - 2 * np.eye(len(chat))))[:, _NEIGHBOURS]
    others = [one[:2] for one in (*written("chat"), *written("talk")) if one.label == "N"]
    others += ((chat[other], text) for text, row in zip(chat, nearest, strict=True) for other in row)
    features = np.array([screening.features(*pair, encoder) for pair in (*changes, *others)])
    weights = fit(features, np.array([1.0] * len(changes) + [0.0] * len(others)), _PENALTY)
    if arguments.write:
        arguments.write.write_text(json.dumps([round(weight, 4) for weight in weights]) + "\n", encoding="utf-8")
    passed = [screening.may_change(*pair, encoder) for pair in lines("outdated.txt")]
    print(f"the installed weights pass {sum(passed)} of {len(passed)} outdated pairs")


if __name__ == "__main__":
    main()
