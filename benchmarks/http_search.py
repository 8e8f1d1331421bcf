"""How much of the in-process search rate is left over HTTP, and whether the server's memory stays flat.

A real pipeline reads the sample story into several groups. Then the same questions are asked by as many tasks of one
`Searcher`, and by as many clients of one `factmill serve`, in turns, so that both meet the same machine. The groups are
small, which makes a search quick and the server's own share as large as it gets.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp
import psutil

from factmill.schemas import Topic
from factmill.streams import Searcher, Settings
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.server.keys import Keyring
from factmill.streams.stores import Sink

TARGET = 0.8
_STORY = Path(__file__).parents[1] / "examples" / "story.jsonl"
_GROUPS = [f"user-{number}" for number in range(5)]
_QUESTIONS = [
    "Where does Marta live?",
    "Where does Marta work?",
    "What are her plans?",
    "Who is her sister?",
    "Any pets?",
]

Search = Callable[[str, str], Awaitable[object]]


async def fill(settings: Settings) -> None:
    async with KafkaRunner(settings) as runner:
        for group, line in itertools.product(_GROUPS, _STORY.read_text().splitlines()):
            await runner.send(Topic.FRAGMENTS, json.loads(line) | {"group_id": group})
        await runner.drain()
    await Sink(settings).run(follow=False)


async def new_key(settings: Settings) -> str:
    async with Cluster.connect(settings) as cluster:
        await (keys := Keyring(cluster)).open()
        _, secret = await keys.create(["*"], read_only=True, rate=100_000)
    return secret


async def rate(search: Search, clients: int, count: int) -> float:
    asked = itertools.islice(itertools.cycle(itertools.product(_GROUPS, _QUESTIONS)), count)

    async def client() -> None:
        for group, question in asked:
            await search(group, question)

    began = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return count / (time.perf_counter() - began)


async def measure(settings: Settings, url: str, key: str, server: psutil.Process, given: argparse.Namespace) -> None:
    headers, ratios, sizes = {"Authorization": f"Bearer {key}"}, [], []
    async with Searcher(settings) as searcher, aiohttp.ClientSession(url, headers=headers) as http:

        async def in_process(group: str, question: str) -> str:
            return (await searcher.search(question, group)).context

        async def over_http(group: str, question: str) -> str:
            async with http.post(
                f"/v1/groups/{group}/search", json={"query": question}, raise_for_status=True
            ) as reply:
                return str((await reply.json())["context"])

        async def timed(search: Search) -> float:
            """Also adds up the CPU time of this process and the server, which other work disturbs less than a rate."""
            cpu[search] -= time.process_time() + sum(server.cpu_times()[:2])
            result = await rate(search, given.clients, given.searches)
            cpu[search] += time.process_time() + sum(server.cpu_times()[:2])
            return result

        cpu: dict[Search, float] = {in_process: 0, over_http: 0}
        assert await in_process(_GROUPS[0], _QUESTIONS[0]) == await over_http(_GROUPS[0], _QUESTIONS[0]) != ""
        for search in (in_process, over_http):
            await rate(search, given.clients, given.clients)
        for number in range(1, given.rounds + 1):
            own, served = [await timed(one) for one in (in_process, over_http)]
            ratios.append(served / own)
            sizes.append(server.memory_info().rss / 2**20)
            print(
                f"round {number}: {own:.1f}/s in process, {served:.1f}/s over HTTP; the server has {sizes[-1]:.0f} MB"
            )
    print(f"HTTP / in process: median {statistics.median(ratios):.2f}", end=", ")
    print(f"from {min(ratios):.2f} to {max(ratios):.2f} (target {TARGET} or more)")
    print(f"CPU time, in process / over HTTP: {cpu[in_process] / cpu[over_http]:.2f}")
    print(f"memory, last round / first: {sizes[-1] / sizes[0]:.3f}, over {given.rounds * given.searches:,} searches")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--searches", type=int, default=250, help="in a round, each way")
    parser.add_argument("--data-dir", type=Path, help="it is left filled, and can be given again; default a new one")
    given = parser.parse_args()
    configure_logging("error")
    with (
        tempfile.TemporaryDirectory() as scratch,
        EmbeddedBroker((folder := given.data_dir or Path(scratch)) / "kafka") as broker,
    ):
        settings = Settings(broker=broker.address, data_dir=folder, partitions=1, http_port=0)
        if not (folder / "store.sqlite3").exists():
            asyncio.run(fill(settings))
        key = asyncio.run(new_key(settings))
        options = ["--port", "0", "--broker", broker.address, "--data-dir", str(folder)]
        command = [sys.executable, "-m", "factmill.streams.cli", "serve", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                asyncio.run(measure(settings, url, key, psutil.Process(server.pid), given))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
