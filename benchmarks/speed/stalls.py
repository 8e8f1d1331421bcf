"""How long the largest legal records keep the event loop from everything else."""

import asyncio
import time
from collections.abc import Iterator
from typing import Any

from factmill.schemas import Topic
from factmill.schemas.limits import MOST_ITEMS
from factmill.streams import DirectRunner, Settings
from factmill.streams.runtime.garbage import collect_garbage_less_often
from tests.support.fake_model import reply_to


class _Model:
    async def complete(self, prompt: str, **_: Any) -> str:
        return await asyncio.to_thread(reply_to, prompt)


def _name(number: int) -> str:
    return "N" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")


def _cases() -> Iterator[tuple[str, Topic, dict[str, Any]]]:
    relations = " ".join(f"{_name(n)} works at {_name(n + 5000)} since 2019." for n in range(1400))
    fact = {"edge_fact": "I joined.", "reference_timestamp": 1.7e9, "current_episode": "明天下午三点" * 8000}
    paragraphs = "\n\n".join(f"Paragraph {_name(n)} says little." for n in range(5900))
    yield "relations", Topic.FRAGMENTS, {"content": relations}
    yield "their retraction", Topic.FRAGMENTS, {"op": "retract", "all": True}
    yield "items", Topic.FRAGMENTS, {"content": "A note.", "properties": {"all": list(range(MOST_ITEMS - 10))}}
    yield "date words", Topic.FACTS, {"input": fact | {"group_id": "g"}}
    yield "blocks", Topic.DOCUMENTS, {"content": paragraphs}
    yield "the document's retraction", Topic.FRAGMENTS, {"op": "retract", "all": True}


async def longest_stalls() -> dict[str, float]:
    """By case, in seconds. A worker also serialises its transactions, but yields between every 200 records."""
    stalls = {}
    async with DirectRunner(Settings(model="openai:stub"), _Model()) as runner:
        # Whatever is loaded on first use is not any one record's doing.
        await runner.send(Topic.FRAGMENTS, {"content": "Ines works at Orbel since 2019. Ines keeps bees."})
        await runner.drain()
        collect_garbage_less_often()
        for name, topic, record in _cases():
            await runner.send(topic, record | {"group_id": "g"})
            stalls[name] = 0.0
            while await runner.backlog():
                before = time.monotonic()
                await asyncio.sleep(0.001)
                stalls[name] = max(stalls[name], time.monotonic() - before)
    return stalls
