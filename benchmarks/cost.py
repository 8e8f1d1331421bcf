"""Calls and input tokens for each turn of a conversation, counted at a stub server.

A token is four characters of prompt and schema. The judge's calls count too. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner
from tests.support.model_server import ModelServer

STORY = Path(__file__).parent.parent / "examples" / "story.jsonl"
# The most input tokens for each turn, by batch size.
TARGETS = {5: 600}


@dataclass(frozen=True)
class Cost:
    """For each turn."""

    calls: float
    input_tokens: float


async def measure(path: Path, batch_size: int) -> Cost:
    turns = [line for line in path.read_bytes().splitlines() if line.strip()]
    async with ModelServer() as server, DirectRunner(Settings(**server.settings(), batch_size=batch_size)) as runner:
        for turn in turns:
            await runner.send(Topic.FRAGMENTS, turn)
        await runner.drain()
        if (done := len([result async for result in runner.read(Topic.EXTRACTIONS)])) != len(turns):
            raise SystemExit(f"Only {done} of {len(turns)} turns were extracted.")
    characters = sum(len(call.prompt) + len(json.dumps(call.schema)) for call in server.calls)
    return Cost(len(server.calls) / len(turns), characters / 4 / len(turns))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=STORY, help="fragments, as JSON lines")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 5, 10])
    arguments = parser.parse_args()
    configure_logging("warning")
    missed = False
    print("batch size  calls a turn  input tokens a turn  target")
    for size in arguments.batch_sizes:
        cost, target = asyncio.run(measure(arguments.path, size)), TARGETS.get(size)
        missed |= cost.calls > 1 or (target is not None and cost.input_tokens > target)
        print(f"{size:>10}  {cost.calls:>12.2f}  {cost.input_tokens:>19,.0f}  {target or '':>6}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
