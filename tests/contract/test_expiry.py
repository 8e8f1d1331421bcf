"""A fragment's `expires_at` does what a forget at that time would."""

from datetime import timedelta

import pytest

from factmill.agents.core import clock
from factmill.schemas import Fragment, format_utc
from factmill.streams import DirectRunner, Settings
from tests.contract.turns import extracted, turn
from tests.support.outputs import current, eventually, replay, values
from tests.support.travel import in_an_hour


@pytest.fixture
def direct(model):
    return DirectRunner(Settings(model="openai:fake"), model)


async def statuses(runner):
    return {claim["object"]: claim["status"] for claim in (await current(runner, "claims")).values()}


def state_of(runner):
    return {key: value for layer in runner.state.values() for key, value in layer.changes.items()}


async def test_it_is_forgotten_after_a_restart_and_no_replay_brings_it_back(runner, model, travel):
    ends = in_an_hour()
    async with runner:
        await runner.send("fragments", turn("1", "Ann lives in Graz since 2015."))
        await runner.send("fragments", turn("2", "A namesake.", conversation_id="other"))
        await runner.send("fragments", turn("2", "Ann lives in Zanzibar since 2020.", expires_at=ends))
        assert await statuses(runner) == {"Graz": "superseded", "Zanzibar": "active"}
    travel(hours=2)
    model.prompts.clear()
    async with runner:
        await runner.send("fragments", turn("3", "Later."))

        async def is_restored():
            return await statuses(runner) == {"Graz": "active"}

        await eventually(is_restored)
        [graz] = (await current(runner, "claims")).values()
        assert graz["changed_at"] == ends
        await replay(runner, "fragments", fresh=True)

        assert await extracted(runner) == ["A namesake.", "Ann lives in Graz since 2015.", "Later."]
        assert model.prompts and "Zanzibar" not in "".join(model.prompts)
        assert "RETRACTED" not in {receipt["status"] for receipt in await values(runner, "receipts")}


async def test_sending_it_again_extends_or_lifts_the_expiry_for_free(direct, model, travel):
    async with direct:
        for name in ("extended", "lifted", "kept"):
            await direct.send("fragments", turn(name, name, expires_at=in_an_hour(), idempotency_key=name))
        await direct.drain()
        calls, first = len(model.prompts), (await anext(direct.read("fragments"))).value
        await direct.send("fragments", turn("extended", "extended", expires_at=in_an_hour(3)))
        await direct.drain()
        assert len(model.prompts) == calls
        await direct.send("fragments", turn("lifted", "lifted"))
        # A late retry of the first version must not bring its expiry back.
        await direct.send("fragments", first)
        await direct.drain()

        travel(hours=2)
        assert await extracted(direct) == ["extended", "lifted"]
        travel(hours=2)
        assert await extracted(direct) == ["lifted"]


async def test_one_that_has_expired_meets_no_model_and_takes_its_earlier_version_along(direct, model):
    async with direct:
        await direct.send("fragments", turn("1", "Ann lives in Graz."))
        await direct.drain()
        await direct.send("fragments", turn("1", "Ann lives in Zanzibar.", expires_at="2020-01-01"))

        assert await extracted(direct) == [] and await statuses(direct) == {}
        assert [receipt["status"] for receipt in await values(direct, "receipts")] == ["OK", "SKIPPED"]
        assert "Zanzibar" not in "".join(model.prompts)


async def test_dead_letters_expire_and_a_refused_record_spares_what_has_its_id(direct, model, travel):
    model.broken.add("Poison")
    async with direct:
        await direct.send("fragments", turn("1", "stays", idempotency_key="k"))
        await direct.send("fragments", turn("1", "conflict", idempotency_key="k", expires_at=in_an_hour()))
        await direct.send("fragments", turn("1", "invalid", timestamp="soon", expiresAt=in_an_hour()))
        await direct.send("fragments", turn("2", "Poison", expires_at=in_an_hour()))
        await direct.send("fragments", turn("3", "unreadable", expires_at="when it suits"))
        assert len(await current(direct, "dead-letters")) == 4

        travel(hours=2)
        [letter] = (await current(direct, "dead-letters")).values()
        assert letter["error"]["message"].startswith("expires_at: ")
        assert await extracted(direct) == ["stays"]


async def test_forgetting_it_earlier_leaves_no_name_in_the_state(direct):
    async with direct:
        for more in ({}, {"timestamp": "soon"}):
            await direct.send("fragments", turn("zanzibar", "Hi.", group_id="quokka", expires_at=in_an_hour(), **more))
        await direct.drain()
        assert sum("expiry" in key for key in state_of(direct)) == 2
        await direct.send("fragments", {"op": "retract", "group_id": "quokka", "all": True})
        await direct.drain()

    left = b"".join(key.encode() + value for key, value in state_of(direct).items())
    assert not any(word in left for word in (b"zanzibar", b"quokka", b"/expir"))


async def test_one_that_expires_while_the_model_is_slow_is_not_waited_for(direct, reader):
    reader.hold("Slow")
    async with direct:
        await direct.send("fragments", turn("1", "Slow", expires_at=(clock.now() + timedelta(seconds=0.3)).isoformat()))
        assert [receipt["status"] for receipt in await values(direct, "receipts")] == ["SKIPPED"]


def test_a_time_without_an_offset_is_the_writers_and_stored_digests_stay():
    fragment = Fragment(content="Hi.", expires_at="2030-07-01T12:00:00", timezone="Europe/Tallinn")
    assert format_utc(fragment.expiry()) == "2030-07-01T09:00:00Z"
    assert Fragment(content="Hi.", expires_at="2030-07-01").digests()[0] == "ae9ad9374525ccc44e7ddb6d1cb2c180"
