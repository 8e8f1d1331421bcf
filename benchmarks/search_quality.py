"""How often a search's `context` holds the answer to a question about a long conversation.

FOLDER holds `memory-turns.jsonl` (fragments) and `memory-questions.jsonl` (`group_id`, `kind`, `question`, `answer`,
and the ids of the turns in `evidence`). A text holds an answer when it has two thirds of the answer's word stems.
A question counts when its own evidence holds its answer, and it does not ask for a time.

The baseline fills the same room with raw turns, ranked by BM25 and by the same embedder, fused by rank.
"""

import argparse
import asyncio
import json
import math
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from factmill.agents.backends.local.sentence_encoder import SentenceEncoder
from factmill.schemas import Topic
from factmill.streams import DirectRunner, Settings
from factmill.streams.stores import Searcher
from factmill.streams.stores.filling import fill_store

TARGET = 0.78
_IGNORED = frozenset(
    """a an and are as at be been by for from had has have he her him his in is it its of on or s she that the their
    them they this to was were with""".split()  # noqa: SIM905
)
_RANK_OFFSET = 60

Row = dict[str, Any]


def _words(text: str) -> list[str]:
    words = [word for word in re.findall("[a-z0-9]+", text.lower()) if word not in _IGNORED]
    return [word if len(word) <= 3 else re.sub("(ing|ed|es|e|s)$", "", word)[:6] for word in words]


def holds(text: str, answer: str) -> bool:
    needed = set(_words(answer))
    return bool(needed) and len(needed.intersection(_words(text))) * 3 >= len(needed) * 2


def _counts(question: Row, turns: list[Row]) -> bool:
    evidence = " ".join(turn["content"] for turn in turns if turn["id"] in question["evidence"])
    return question["kind"] != "time" and holds(evidence, question["answer"])


class Baseline:
    def __init__(self, turns: list[Row], encoder: SentenceEncoder) -> None:
        self._encoder = encoder
        self._lines = [f"{turn['speaker']}: {turn['content']}" for turn in turns]
        self._counts = [Counter(_words(line)) for line in self._lines]
        lengths = np.array([counts.total() for counts in self._counts])
        self._damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
        vectors = np.array(encoder.embed(self._lines), dtype=np.float32)
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def context(self, question: str, room: int) -> str:
        by_words = np.zeros(len(self._lines))
        for word in set(_words(question)):
            often = np.array([counts[word] for counts in self._counts])
            rarity = math.log(1 + ((often == 0).sum() + 0.5) / ((often > 0).sum() + 0.5))
            by_words += rarity * often / (often + self._damping)
        by_meaning = self._vectors @ self._encoder.embed([question])[0].astype(np.float32)
        fused = sum(1 / (_RANK_OFFSET + np.argsort(np.argsort(-scores))) for scores in (by_words, by_meaning))
        return "\n".join(self._lines[at] for at in np.argsort(-fused)[:room])[:room]


def _rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


async def _extract(settings: Settings, turns: list[Row]) -> None:
    async with DirectRunner(settings) as runner:
        for turn in turns:
            await runner.send(Topic.FRAGMENTS, turn)
        await runner.drain()
        await fill_store(runner)


async def measure(folder: Path, groups: list[str] | None, tokens: int, store: str, is_filled: bool) -> None:
    settings = Settings.model_validate({"store": store})
    turns, questions = _rows(folder / "memory-turns.jsonl"), _rows(folder / "memory-questions.jsonl")
    encoder, totals = SentenceEncoder(settings.embedding_model), Counter[str]()
    print(f"{'group':<14}{'questions':>10}{'factmill':>10}{'raw turns':>11}")
    async with Searcher(settings) as searcher:
        for group in groups or sorted({turn["group_id"] for turn in turns}):
            own = [turn for turn in turns if turn["group_id"] == group]
            if not is_filled:
                await _extract(settings, own)
            baseline, counts = Baseline(own, encoder), Counter[str]()
            for question in (one for one in questions if one["group_id"] == group and _counts(one, own)):
                context = (await searcher.search(question["question"], group, tokens=tokens)).context
                raw = baseline.context(question["question"], 4 * tokens)
                counts.update(asked=1, ours=+holds(context, question["answer"]), raw=+holds(raw, question["answer"]))
            _show(group, counts)
            totals.update(counts)
    _show("all", totals)
    print(f"Target: {TARGET} or more at 500 tokens.")


def _show(name: str, counts: Counter[str]) -> None:
    asked = counts["asked"] or 1
    print(f"{name:<14}{counts['asked']:>10}{counts['ours'] / asked:>10.3f}{counts['raw'] / asked:>11.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--group", action="append", help="default all")
    parser.add_argument("--tokens", type=int, default=500)
    parser.add_argument("--store", help="one that `factmill run` has filled with the turns; by default `builtin` does")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = given.store or f"sqlite:{scratch}/store.sqlite3"
        asyncio.run(measure(given.folder, given.group, given.tokens, store, is_filled=bool(given.store)))


if __name__ == "__main__":
    main()
