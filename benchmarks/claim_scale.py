"""The cost of one more claim in a large group, against its cost in a group a tenth the size.

The claims agent runs alone, on the SQLite cache that a worker uses. Both groups are filled first and then take
turns, so that they meet the same machine. Cost is CPU time. No judge is timed, since its cost does not grow.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from factmill.agents.backends.models import Models
from factmill.agents.core.records import Delivery
from factmill.agents.llm import MockLLMAdapter
from factmill.agents.pipeline import build_claims_agent
from factmill.schemas import Extraction, Origin, default_ontology
from factmill.schemas.internal import ENVELOPE_VERSION, Envelope, Outcome
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.sealing import NO_SECRET, Seal
from factmill.streams.runtime.settling import Settler
from factmill.streams.state.cache import StateCache

TARGET, HISTORY_TARGET = 2.0, 15
_START = datetime(2025, 1, 1, tzinfo=UTC)
_FILLED_AT_ONCE = 200
_VERBS = ["paints", "sells", "repairs", "collects", "studies", "borrows", "photographs", "cleans", "hides", "draws"]
_THINGS = ["kettles", "violins", "maps", "lanterns", "boats", "clocks", "carpets", "beehives", "ladders", "stamps"]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def _word(number: int) -> str:
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(3))


def _works(person: int, firm: int) -> dict[str, Any]:
    relation = {"from_entity": _word(person).title(), "relation_type": "WORKS_AT", "to_entity": _word(firm).title()}
    return {"relations": [relation]}


def _moves(number: int) -> dict[str, Any]:
    return {"relations": [{"from_entity": "Ines", "relation_type": "LIVES_IN", "to_entity": _word(number).title()}]}


def _dated_repeat(number: int) -> dict[str, Any]:
    found = _works(0, 0)
    found["relations"][0] |= {} if number % 5 else {"valid_at": "2012-01-01T00:00:00Z", "precision": "year"}
    return found


def _in_free_words(number: int) -> dict[str, Any]:
    chance = random.Random(number)
    sentence = f"Ines {chance.choice(_VERBS)} {chance.choice(_THINGS)} from {_word(number)}"
    return {"entities": [{"name": "Ines", "type": "Person"}], "claims": [{"content": sentence}]}


# Shapes whose claims lie on one timeline, and so come one to a fragment.
_ONE_TIMELINE = ("repeat", "moves", "dated-repeat")
SHAPES: dict[str, tuple[str, Callable[[int], dict[str, Any]]]] = {
    "spread": ("relations among many entities", lambda number: _works(number // 5, number % 997)),
    "hub": ("relations of one entity", lambda number: _works(0, number)),
    "repeat": ("one relation from ever more sources", lambda number: _works(0, 0)),
    "moves": ("one person's ever new home", _moves),
    "dated-repeat": ("one relation, each fifth time with its start", _dated_repeat),
    "hub-words": ("free words about one entity, each embedded and searched for", _in_free_words),
}


class Group:
    def __init__(self, folder: Path, name: str, shape: Callable[[int], dict[str, Any]], models: Models) -> None:
        self._shape = shape
        self._cache = StateCache(folder, name, Seal(NO_SECRET, ""))
        # At a cosine of 1 every claim is searched for, and none is near enough for the judge.
        self._agent = build_claims_agent(Settings(), models, default_ontology())
        self._agent.candidates.least_similarity = 1
        self.size = 0

    async def add(self, fragments: int, claims_in_each: int = 1) -> float:
        """Returns the CPU seconds that it took."""
        deliveries = [self._delivery(claims_in_each) for _ in range(fragments)]
        settler = Settler(self._agent, self._cache, lambda _: 8_000_000)
        began = time.process_time()
        for delivery in deliveries:
            job, finished = self._agent.read(delivery), False
            while not finished:
                settled = await settler.settle(0, delivery, "group", job, None)
                if settled.failure:
                    raise SystemExit(f"A fragment failed with {settled.failure}.")
                self._cache.write(settled.changes.items(), self.size)
                finished = settled.finished
        return time.process_time() - began

    def _delivery(self, claims: int) -> Delivery:
        found: dict[str, list[Any]] = {}
        for number in range(self.size, self.size + claims):
            for field, items in self._shape(number).items():
                found.setdefault(field, []).extend(items)
        self.size += claims
        origin = Origin(topic="fragments", partition=0, offset=self.size, time=_START + timedelta(seconds=self.size))
        name = str(self.size)
        fields = {"id": name, "fragment_id": name, "source_id": name, "group_id": "g", "revision": 1, "origin": origin}
        outcome = Outcome(kind="extraction", extraction=Extraction.model_validate(fields | found))
        return Delivery("g", outcome.model_dump_json().encode(), Envelope(version=ENVELOPE_VERSION, origin=origin))

    def close(self) -> None:
        self._cache.close()


async def measure(name: str, size: int, sample: int) -> None:
    about, shape = SHAPES[name]
    models = Models(Settings(model="openai:unused"), MockLLMAdapter("{}"))
    with tempfile.TemporaryDirectory() as folder:
        groups = [Group(Path(folder), label, shape, models) for label in ("small", "large")]
        for group, wanted in zip(groups, (size // 10, size), strict=True):
            while group.size < wanted:
                await group.add(1, 1 if name in _ONE_TIMELINE else min(_FILLED_AT_ONCE, wanted - group.size))
            await group.add(10)
        spent = [0.0, 0.0]
        for _ in range(10):
            spent = [total + await group.add(sample // 10) for total, group in zip(spent, groups, strict=True)]
        for group in groups:
            group.close()
    await models.aclose()
    small, large = (1000 * seconds / (sample // 10 * 10) for seconds in spent)
    print(f"{name} ({about}): {small:.2f} ms at {size // 10:,}, {large:.2f} ms at {size:,}")
    print(f"  ratio {large / small:.2f} (target {TARGET} or less)", flush=True)


async def measure_history(name: str) -> None:
    """The whole cost of a timeline of 1,000 statements against that of one of 100."""
    models = Models(Settings(model="openai:unused"), MockLLMAdapter(""))
    spent = []
    with tempfile.TemporaryDirectory() as folder:
        for length in (20, 100, 1000):
            group = Group(Path(folder), str(length), SHAPES[name][1], models)
            spent.append(await group.add(length))
            group.close()
    await models.aclose()
    print(f"  1,000 from the start cost {spent[2] / spent[1]:.1f} times 100 (target {HISTORY_TARGET} or less)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="claims in the large group")
    parser.add_argument("--sample", type=int, default=500, help="claims timed in each group")
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default all")
    arguments = parser.parse_args()
    if min(arguments.size, arguments.sample) < 10:
        parser.error("--size and --sample must be 10 or more")
    for name in arguments.shape or SHAPES:
        asyncio.run(measure(name, arguments.size, arguments.sample))
        if name in _ONE_TIMELINE:
            asyncio.run(measure_history(name))


if __name__ == "__main__":
    main()
