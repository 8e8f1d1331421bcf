"""Sends each pair of turns of outdated.txt and standing.txt through the pipeline. FACTMILL_* settings apply."""

import argparse
import asyncio

from benchmarks.changes.pairs import lines
from factmill.streams import DirectRunner
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from tests.support.outputs import current


async def ended(turns: list[list[str]], settings: Settings) -> list[bool]:
    """For each pair, whether the second turn ends something that the first one said."""
    async with DirectRunner(settings) as runner:
        for group, pair in enumerate(turns):
            for month, text in enumerate(pair, 1):
                said = {"id": str(month), "speaker": "Ana", "content": text, "timestamp": f"2025-0{month}-10T09:00:00Z"}
                await runner.send("fragments", said | {"group_id": str(group)})
        claims = (await current(runner, "claims")).values()
    over = {
        claim["group_id"]
        for claim in claims
        if claim["status"] != "active"
        and claim["verdict"] != "fulfils"
        and claim["provenance"][0]["fragment_id"] == "1"
    }
    return [str(group) in over for group in range(len(turns))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mistakes", action="store_true", help="list the pairs that went wrong")
    arguments = parser.parse_args()
    for name, is_right in (("outdated", True), ("standing", False)):
        results = asyncio.run(ended(turns := lines(f"{name}.txt"), load_settings()))
        for pair, result in zip(turns, results, strict=True):
            if arguments.mistakes and result != is_right:
                print("   ", " | ".join(pair))
        print(f"{name}: {sum(results)} of {len(results)} ended")


if __name__ == "__main__":
    main()
