"""A curation as its user then meets it: through the client and search, with the built-in model."""

import pytest

from factmill.schemas import RecordError
from factmill.streams import Client, Settings
from factmill.streams.lasting.runner import LastingRunner


@pytest.fixture
async def client(tmp_path):
    settings = Settings(store=f"sqlite:{tmp_path}/m.db")
    async with LastingRunner(settings):
        pass
    async with Client(settings) as client:
        yield client


async def say(client, text, day, **fields):
    return await client.extract(text, group_id="g", timestamp=day, **{"speaker": "Ines"} | fields)


async def current(client):
    return [hit.text for hit in (await client.search("", "g", limit=50)).hits if hit.state == "current"]


async def test_rejected_words_are_not_shown_a_repeat_is_named_and_later_news_holds(client):
    await say(client, "I live in Linz. I keep bees.", "2021-03-01")
    await client.reject_claim("g", "Ines LIVES_IN Linz")
    repeat = await say(client, "I live in Linz.", "2022-06-01")
    assert not repeat.claims_created and ["rejected" in one.reason for one in repeat.failures] == [True]
    found = await client.search("Where does Ines live? Linz bees", "g")
    assert "bees" in found.context and "Linz" not in found.model_dump_json(exclude={"query"})

    await say(client, "I live in Linz now.", "2025-02-01")
    assert "Ines lives in Linz" in await current(client)


async def test_a_rejection_survives_a_merge(client):
    await say(client, "Oskar works at Initech.", "2025-01-01")
    await client.reject_claim("g", "Oskar Initech")
    await say(client, "Oskar Ilves lives in Oslo.", "2025-01-02")
    await say(client, "Oskar works at Initech. Oskar Ilves works at Initech.", "2025-01-03")
    assert await current(client) == ["Oskar Ilves lives in Oslo"]


async def test_a_correction_replaces_the_words_named_and_says_who_made_it(client):
    await say(client, "I am allergic to peanuts.", "2025-01-01")
    with pytest.raises(RecordError, match="as in 'Ines peanuts'"):
        await client.correct_claim("g", "allergic to peanuts", object="walnuts")
    await client.correct_claim("g", "Ines peanuts", object="walnuts", by="sam")
    context = (await client.search("What is Ines allergic to?", "g")).context
    [line] = [line for line in context.splitlines() if "Ines is allergic to walnuts" in line]
    assert "sam" in line and "2025" in line and "peanuts" not in context


async def test_an_echo_of_a_forgotten_turn_holds_up_no_claim_and_is_named(client):
    await say(client, "I work at Wibbleco.", "2025-01-01T09:00", id="1", conversation_id="c")
    echo = "Got it, you work at Wibbleco."
    await say(client, echo, "2025-01-01T09:01", id="2", conversation_id="c", speaker="assistant")
    [receipt, *_] = await client.forget("g", id="1")
    assert [turn.id for turn in receipt.still_held_in] == ["2"]
    assert not [hit for hit in (await client.search("Wibbleco", "g")).hits if hit.claim]


async def test_a_correction_outlasts_the_turn_that_it_corrects_and_is_named(client):
    await say(client, "I am allergic to peanuts.", "2025-01-01", id="1")
    correction = await client.correct_claim("g", "Ines peanuts", object="walnuts")
    [receipt, *_] = await client.forget("g", id="1")
    assert [turn.id for turn in receipt.still_held_in] == [correction.id]
    assert "allergic to walnuts" in (await client.search("allergy", "g")).context
