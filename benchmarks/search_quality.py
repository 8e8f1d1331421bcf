"""How often a search's `context` serves a question about a long conversation, and what each signal adds.

PREFIX-turns.jsonl holds fragments. PREFIX-questions.jsonl holds `group_id`, `kind`, `question`, `answer`, the ids of
the turns in `evidence`, and perhaps `asked_at`.

Answer: the context has two thirds of the answer's word stems. A question counts if its own evidence has as many, and
it does not ask for a time. Evidence: the context shows the start of a hit that cites one of the question's turns.
The baseline fills the same room with raw turns, ranked by BM25 and by all-MiniLM-L6-v2, fused by rank.
"""

import argparse
import asyncio
import json
import math
import re
import tempfile
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from factmill.agents.backends.local.sentence_encoder import SentenceEncoder
from factmill.schemas import Topic
from factmill.streams import DirectRunner, Settings
from factmill.streams.stores import Searcher
from factmill.streams.stores.filling import fill_store

# For each signal, the weights that are set to nothing to leave it out.
SIGNALS = {
    "words": ("words",),
    "meaning": ("meaning",),
    "cross-encoder": ("verdict",),
    "nearby turns": ("previous", "asked", "nearby"),
    "named speaker": ("other_speaker",),
    "user first": ("assistant",),
    "time": ("timely", "latest"),
}
_IGNORED = frozenset(
    """a an and are as at be been by for from had has have he her him his in is it its of on or s she that the their
    them they this to was were with""".split()  # noqa: SIM905
)
_RANK_OFFSET = 60
_START_SHOWN = 30

Row = dict[str, Any]


def _words(text: str) -> list[str]:
    words = [word for word in re.findall("[a-z0-9]+", text.lower()) if word not in _IGNORED]
    return [word if len(word) <= 3 else re.sub("(ing|ed|es|e|s)$", "", word)[:6] for word in words]


def holds(text: str, answer: str) -> bool:
    needed = set(_words(answer))
    return bool(needed) and len(needed.intersection(_words(text))) * 3 >= len(needed) * 2


def _is_shown(text: str, context: str) -> bool:
    start = " ".join(text.split())[:_START_SHOWN]
    return bool(start) and start in " ".join(context.split())


class Tally(Counter[str]):
    def add(self, question: Row, context: str, shown: Collection[str]) -> None:
        self.update(asked=1, evidence=+any(turn in shown for turn in question["evidence"]), empty=+(not context))
        if question["counts"]:
            self.update(counted=1, answer=+holds(context, question["answer"]))

    def show(self, name: str) -> None:
        figures = (
            f"{self[part]:>4} of {self[whole]:<4}{self[part] / (self[whole] or 1):.3f}"
            for part, whole in (("answer", "counted"), ("evidence", "asked"), ("empty", "asked"))
        )
        print(f"{name:<26}", *figures, sep="  ", flush=True)


class Baseline:
    def __init__(self, turns: list[Row], encoder: SentenceEncoder) -> None:
        self._encoder = encoder
        self._ids = [turn["id"] for turn in turns]
        self._lines = [f"{turn['speaker']}: {turn['content']}" for turn in turns]
        self._counts = [Counter(_words(line)) for line in self._lines]
        lengths = np.array([counts.total() for counts in self._counts])
        self._damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
        vectors = np.array(encoder.embed(self._lines), dtype=np.float32)
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def search(self, question: str, room: int) -> tuple[str, set[str]]:
        by_words = np.zeros(len(self._lines))
        for word in set(_words(question)):
            often = np.array([counts[word] for counts in self._counts])
            rarity = math.log(1 + ((often == 0).sum() + 0.5) / ((often > 0).sum() + 0.5))
            by_words += rarity * often / (often + self._damping)
        by_meaning = self._vectors @ self._encoder.embed([question])[0].astype(np.float32)
        fused = sum(1 / (_RANK_OFFSET + np.argsort(np.argsort(-scores))) for scores in (by_words, by_meaning))
        context, shown = "", set()
        for at in np.argsort(-fused):
            if len(context) + min(len(self._lines[at]), _START_SHOWN) > room:
                break
            context += self._lines[at] + "\n"
            shown.add(self._ids[at])
        return context[:room], shown


def _load(prefix: str, groups: list[str] | None) -> tuple[list[Row], list[Row]]:
    turns, questions = (
        [row for row in map(json.loads, lines) if not groups or row["group_id"] in groups]
        for lines in (Path(f"{prefix}-{name}.jsonl").read_bytes().splitlines() for name in ("turns", "questions"))
    )
    said = {(turn["group_id"], turn["id"]): turn["content"] for turn in turns}
    questions = [one for one in questions if one["evidence"] and (one["group_id"], one["evidence"][0]) in said]
    for one in questions:
        evidence = " ".join(said.get((one["group_id"], turn), "") for turn in one["evidence"])
        one["counts"] = one["kind"] != "time" and holds(evidence, one["answer"])
    return turns, questions


async def _extract(settings: Settings, turns: list[Row]) -> None:
    async with DirectRunner(settings) as runner:
        for turn in turns:
            await runner.send(Topic.FRAGMENTS, turn)
        await runner.drain()
        await fill_store(runner)


async def score(searcher: Searcher, questions: list[Row], tokens: int) -> Tally:
    tally = Tally()
    for one in questions:
        found = await searcher.search(
            one["question"], one["group_id"], now=one.get("asked_at"), tokens=tokens, limit=50
        )
        cited = ((hit, quote) for hit in found.hits for quote in hit.evidence)
        shown = {
            q.fragment_id for hit, q in cited if any(_is_shown(text, found.context) for text in (hit.text, q.quote))
        }
        tally.add(one, found.context, shown)
    return tally


def _baseline(turns: list[Row], questions: list[Row], tokens: int) -> Tally:
    tally, encoder = Tally(), SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2")
    for group in {one["group_id"] for one in questions}:
        baseline = Baseline([turn for turn in turns if turn["group_id"] == group], encoder)
        for one in (one for one in questions if one["group_id"] == group):
            tally.add(one, *baseline.search(one["question"], 4 * tokens))
    return tally


async def measure(settings: Settings, given: argparse.Namespace) -> None:
    turns, questions = _load(given.prefix, given.group)
    if not given.store:
        await _extract(settings, turns)
    print(f"{'':<28}{'answer':<19}{'evidence':<19}empty")
    _baseline(turns, questions, given.tokens).show("raw turns")
    if len(users := [turn for turn in turns if turn["speaker"] != "assistant"]) < len(turns):
        _baseline(users, questions, given.tokens).show("the user's raw turns")
    async with Searcher(settings) as searcher:
        (await score(searcher, questions, given.tokens)).show("factmill")
        for signal, names in SIGNALS.items() if given.signals else ():
            searcher.weights = replace(Searcher.weights, **dict.fromkeys(names, 0.0))
            (await score(searcher, questions, given.tokens)).show(f"  without {signal}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", metavar="PREFIX")
    parser.add_argument("--group", action="append", help="default all")
    parser.add_argument("--tokens", type=int, default=500)
    parser.add_argument("--store", help="one that `factmill run` has filled with the turns; by default `builtin` does")
    parser.add_argument("--signals", action="store_true", help="search again without each signal in turn")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.model_validate({"store": given.store or f"sqlite:{scratch}/store.sqlite3"})
        asyncio.run(measure(settings, given))


if __name__ == "__main__":
    main()
