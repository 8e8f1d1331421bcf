"""How search time grows with a group's size, and how it compares with that of another version of factmill.

Groups of made-up claims about a few hundred people are searched in turn, each version in a process of its own, so that
all meet the same machine. Stored vectors are sums of random word vectors, which fills a store quickly. Each query is
also put through the version's real embedder and reranker, so their time counts.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice, product
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from factmill.agents.core.embedding import Embedder
from factmill.agents.core.records import Record
from factmill.schemas import Claim, Topic
from factmill.streams import Settings
from factmill.streams.stores import Searcher, Store
from factmill.streams.stores.connection import Connection

# The other version runs this file too, and defines `Published` elsewhere.
from factmill.streams.stores.filling import RECORDS_IN_A_WRITE, Published, write_records  # type: ignore[attr-defined]
from factmill.streams.stores.terms import terms_of

TARGET = 3.0
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_VERBS = ["paints", "sells", "repairs", "collects", "studies", "borrows", "photographs", "cleans", "hides", "draws"]
_PEOPLE = 300
_GROUPS = ("small", "large")
_ANSWER = "answer: "
_SAID = "2025-01-01T00:00:00Z"


@cache
def _word_vector(term: str) -> NDArray[np.float32]:
    return np.random.default_rng(zlib.crc32(term.encode())).standard_normal(384, np.float32)


class WordSums:
    name = "word sums"

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        return [self.vector(sentence) for sentence in sentences]

    def vector(self, sentence: str) -> NDArray[np.int8]:
        total = np.sum([_word_vector(term) for term in terms_of(sentence) or [sentence]], axis=0)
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


class Timed(WordSums):
    def __init__(self, real: Embedder) -> None:
        self._real = real
        self._calls = 0

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        # The real one may remember a sentence, and each query is asked several times.
        self._calls += 1
        await self._real.embed([f"{sentence} {self._calls}" for sentence in sentences])
        return await super().embed(sentences)


async def serve(settings: Settings, size: int) -> None:
    """Fills the store where it is empty. Then, for each search on standard input, prints its time and its hits."""
    async with Connection(settings, create=True) as connection:
        for group, count in zip(_GROUPS, (size // 10, size), strict=True):
            if not await connection.run(methodcaller("get", [f"claim:{group}-{count - 1}"])):
                await connection.run(partial(_fill, group=group, size=count))
        # Earlier versions build their indexes in the foreground.
        await connection.run(lambda store: getattr(store, "finish_maintenance", store.maintain)())
        async with Searcher(settings, embedder=Timed(connection.embedder)) as searcher:
            for line in sys.stdin:
                began = time.perf_counter()
                result = await searcher.search(**json.loads(line))
                print(_ANSWER + json.dumps([time.perf_counter() - began, [hit.id for hit in result.hits]]), flush=True)


def _ask(server: "subprocess.Popen[str]", **search: str) -> tuple[float, list[str]]:
    assert server.stdin and server.stdout
    print(json.dumps(search), file=server.stdin, flush=True)
    for line in server.stdout:
        if line.startswith(_ANSWER):
            seconds, hits = json.loads(line.removeprefix(_ANSWER))
            return 1000 * seconds, hits
    raise SystemExit("A searching process has ended.")


def _query(number: int, about: str) -> dict[str, str]:
    subject, predicate, object = _triple(number)
    if about == "with no answer":
        return {"query": f"Why did {subject} leave {word(90_000 + number)}?"}
    return {"query": f"Is it {subject} who {predicate} {object}?"} | (
        {"on": "2012-06-01"} if about == "on a day" else {}
    )


def measure(servers: dict[str, "subprocess.Popen[str]"], size: int, queries: int) -> None:
    # Multiples of 25, whose claims start in 2000, and so held on the day that is asked about.
    asked = range(0, min(25 * queries, size // 10), 25)
    for about in ("to warm up", "any time", "on a day", "with no answer"):
        times, found = defaultdict(list), Counter[str]()
        for number, version, group in product(asked, servers, _GROUPS):
            milliseconds, hits = _ask(servers[version], group_id=group, **_query(number, about))
            times[version, group].append(milliseconds)
            found[version] += f"large-{number}" in hits
        medians = {name: statistics.median(each) for name, each in times.items()}
        for version in servers if about != "to warm up" else ():
            small, large = (medians[version, group] for group in _GROUPS)
            print(f"{about}, {version}: {small:.1f} ms at {size // 10:,} claims, {large:.1f} ms at {size:,}", end="; ")
            print(f"growth {large / small:.2f}; the claim was found for {found[version] / len(asked):.2f}")
            if version == "other":
                print(f"  this / other {medians['this', 'large'] / large:.2f} (target {TARGET} or less)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=100_000, help="claims in the large group")
    parser.add_argument("--queries", type=int, default=40)
    parser.add_argument("--store", help="it is left filled, and can be given again; default a temporary SQLite file")
    parser.add_argument("--other", metavar="PYTHON", help="an interpreter that has another version of factmill")
    parser.add_argument("--other-store", help="as --store, for that version")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        asyncio.run(serve(Settings.model_validate({"store": given.store}), given.size))
        return
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {}
        for version, python, store in (
            ("this", sys.executable, given.store),
            ("other", given.other, given.other_store),
        ):
            if python:
                options = ["--serve", "--size", str(given.size), "--store", store or f"sqlite:{scratch}/{version}.db"]
                command = [python, "-P", __file__, *options]
                server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
                servers[version] = stack.enter_context(server)
        measure(servers, given.size, given.queries)


if __name__ == "__main__":
    main()
