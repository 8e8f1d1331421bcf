"""Every kind of store can be the lasting memory of `factmill run`."""

import pytest

from factmill.schemas import SetupError
from factmill.streams import Client, Settings
from factmill.streams.lasting.journal import discard_journal, journal_path
from factmill.streams.lasting.runner import LastingRunner


async def test_runs_add_up_to_one_memory_that_a_client_reaches(url, model, tmp_path):
    settings = Settings(store=url, model="openai:fake", data_dir=tmp_path / "data")
    for number, content in enumerate(["Ann lives in Leeds. Ann works at Orbel.", "Ann lives in Bergen."]):
        async with LastingRunner(settings, model) as runner:
            await runner.send("fragments", {"id": number, "content": content})
            await runner.drain()

    async with Client(settings) as client:

        async def claims():
            return {hit.claim.object: hit.state for hit in (await client.search("")).hits if hit.claim}

        assert await claims() == {"Leeds": "past", "Bergen": "current", "Orbel": "current"}
        pin = await client.pin_claim("default", "Ann Orbel")
        assert [each.id for each in await client.curations("default")] == [pin.id]
        await client.forget("default", id="1")
        assert await claims() == {"Leeds": "current", "Orbel": "current"}
    assert b"Bergen" not in journal_path(settings).read_bytes()

    if not url.startswith("sqlite"):
        with pytest.raises(SetupError, match="--data-dir"):
            await LastingRunner(settings.model_copy(update={"data_dir": tmp_path}), model).__aenter__()
        discard_journal(settings)
        assert not journal_path(settings).exists()
