"""How search time grows with a group's size, and with the size of other groups.

Groups of made-up claims about a few hundred people are searched in turn, so that they meet the same machine. Vectors
are sums of random word vectors. That fills the store quickly, and leaves out the time that the real model takes to
embed a query, which is the same at any size and would flatter the ratios.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factmill.agents.core.records import Record
from factmill.schemas import Claim, Topic
from factmill.streams import Settings
from factmill.streams.runners.base import Published
from factmill.streams.stores import Searcher, Store
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import RECORDS_IN_A_WRITE, write_records
from factmill.streams.stores.terms import terms_of

TARGET = 3.0
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_VERBS = ["paints", "sells", "repairs", "collects", "studies", "borrows", "photographs", "cleans", "hides", "draws"]
_PEOPLE = 300
_SAID = "2025-01-01T00:00:00Z"


@cache
def _word_vector(term: str) -> NDArray[np.float32]:
    return np.random.default_rng(zlib.crc32(term.encode())).standard_normal(384, np.float32)


class WordSums:
    name = "word sums"

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        return [self.vector(sentence) for sentence in sentences]

    def vector(self, sentence: str) -> NDArray[np.int8]:
        total = np.sum([_word_vector(term) for term in terms_of(sentence)], axis=0)
        return np.asarray(np.rint(total * 127 / np.abs(total).max()), dtype=np.int8)


def word(number: int) -> str:
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(3))


def _triple(number: int) -> tuple[str, str, str]:
    """People and words follow a power law, so some are in a large share of the claims."""
    chance = random.Random(number)
    person, thing = (word(int(most ** chance.random())) for most in (_PEOPLE, 20_000))
    return f"{person.title()}son", chance.choice(_VERBS), f"{thing} from {word(20_000 + chance.randrange(50_000))}"


def _claims(group: str, size: int) -> Iterator[Published]:
    for number in range(size):
        subject, predicate, object = _triple(number)
        sentence, key = f"{subject} {predicate} {object}.", f"{group}-{number}"
        source = {"source_id": subject, "speaker": subject, "fragment_id": key, "timestamp": _SAID, "said_at": _SAID}
        source |= {"confidence_contribution": "0.9", "context": ""}
        claim = Claim.model_validate(
            {"id": key, "group_id": group, "namespace": group, "tier": "task", "change": "created", "status": "active"}
            | {"subject": subject, "predicate": predicate, "object": object, "raw_expression": sentence, "nato": "F3"}
            | {"valid_at": f"{2000 + number % 25}-01-01T00:00:00Z", "confidence": {"lower": 0.6, "upper": 0.9}}
            | {"provenance": [source | {"evidence": [{"start": 0, "end": len(sentence), "quote": sentence}]}]}
            | {"source_count": 1}
        )
        yield Published(Topic.CLAIMS, Record("claims", 0, number, 0, key.encode(), claim.model_dump_json().encode()))


def _fill(store: Store, group: str, size: int) -> None:
    claims, embedder = _claims(group, size), WordSums()
    store.use_embedder(embedder.name)
    while batch := list(islice(claims, RECORDS_IN_A_WRITE)):
        write_records(store, batch)
        store.put_vectors(embedder.name, [(one, embedder.vector(one.text)) for one in store.unembedded(len(batch))])


async def _add_group(settings: Settings, group: str, size: int) -> None:
    async with Connection(settings, create=True) as connection:
        await connection.run(partial(_fill, group=group, size=size))
        await connection.run(lambda store: store.finish_maintenance())


async def _medians(searcher: Searcher, groups: list[str], asked: range, **filters: Any) -> tuple[list[float], float]:
    """Each group's milliseconds, and how often the last group's hits had the claim that was asked for."""
    seconds: dict[str, list[float]] = {group: [] for group in groups}
    found = 0
    for number in asked:
        subject, predicate, object = _triple(number)
        for group in groups:
            began = time.perf_counter()
            result = await searcher.search(f"Is it {subject} who {predicate} {object}?", group, **filters)
            seconds[group].append(time.perf_counter() - began)
        found += any(hit.id == f"{groups[-1]}-{number}" for hit in result.hits)
    return [1000 * statistics.median(times) for times in seconds.values()], found / len(asked)


async def measure(settings: Settings, size: int, queries: int) -> None:
    # Multiples of 25, whose claims start in 2000, and so held on the day that is asked about.
    asked = range(0, min(25 * queries, size // 10), 25)
    await _add_group(settings, "small", size // 10)
    async with Searcher(settings, embedder=WordSums()) as searcher:
        await _medians(searcher, ["small"], asked)
        [alone], _ = await _medians(searcher, ["small"], asked)
        await _add_group(settings, "large", size)
        await _medians(searcher, ["small", "large"], asked)
        for about, filters in (("any time", {}), ("on a day", {"on": "2012-06-01"})):
            [small, large], found = await _medians(searcher, ["small", "large"], asked, **filters)
            print(f"{about}: {small:.1f} ms at {size // 10:,} claims, {large:.1f} ms at {size:,}")
            print(f"  ratio {large / small:.2f} (target {TARGET} or less); the claim was found for {found:.2f}")
        [beside], _ = await _medians(searcher, ["small"], asked)
        print(f"the small group: {alone:.1f} ms alone, {beside:.1f} ms beside the large; ratio {beside / alone:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=100_000, help="claims in the large group")
    parser.add_argument("--queries", type=int, default=40)
    parser.add_argument("--store", help="an empty store, which is left filled; default a temporary SQLite file")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.model_validate({"store": given.store or f"sqlite:{scratch}/store.sqlite3"})
        asyncio.run(measure(settings, given.size, given.queries))


if __name__ == "__main__":
    main()
