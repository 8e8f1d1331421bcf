"""The claims agent behind the others."""

import json
import random
import shutil
from pathlib import Path

from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import current, values

STORY = [json.loads(line) for line in (Path(__file__).parents[3] / "examples/story.jsonl").read_text().splitlines()]


async def marta(turns):
    async with DirectRunner(Settings()) as runner:
        for turn in turns:
            await runner.send("fragments", turn)
        claims = (await current(runner, "claims")).values()
    return sorted(
        (one["predicate"], one["object"], (one["valid_at"] or "")[:10], (one["invalid_at"] or "")[:10], one["ended"])
        for one in claims
        if one["subject"] == "Marta Ilves" and one["predicate"] in ("WORKS_AT", "LIVES_IN")
    )


async def test_the_story_ends_in_one_timeline_in_order_and_shuffled():
    in_order = await marta(STORY)
    assert in_order == [
        ("LIVES_IN", "Rotterdam", "2025-04-25", "", False),
        ("LIVES_IN", "Tallinn", "", "2025-04-25", True),
        ("WORKS_AT", "Halden Labs", "2025-05-05", "", False),
        ("WORKS_AT", "Norvik Freight", "2019-06-01", "2025-04-01", True),
    ]
    assert await marta(random.Random(1).sample(STORY, len(STORY))) == in_order


async def test_a_restart_without_the_local_cache_changes_no_outcome(runner):
    first = {"id": "a", "content": "Ines works at Orbel. Ines lives in Graz.", "timestamp": "2024-01-01T00:00:00Z"}
    async with runner:
        await runner.send("fragments", first)
        before = {one["object"]: one["id"] for one in (await current(runner, "claims")).values()}
    if not isinstance(runner, DirectRunner):
        shutil.rmtree(runner.settings.data_dir)
    async with runner:
        await runner.send("fragments", first)
        await runner.send("fragments", {"id": "b", "content": "Ines works at Orbel. Ines lives in Linz."})
        claims = {one["object"]: one for one in (await current(runner, "claims")).values()}
        original, repeated, second = await values(runner, "receipts")

    assert original == repeated
    assert [one["claim_id"] for one in second["claims_corroborated"]] == [before["Orbel"]]
    assert (claims["Orbel"]["source_count"], claims["Graz"]["id"]) == (2, before["Graz"])
    assert claims["Graz"]["superseded_by"] == claims["Linz"]["id"]
