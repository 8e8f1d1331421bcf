import json

import pytest

from factmill.agents.llm import MockLLMAdapter
from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import values

NULLS = {"valid_at": None, "invalid_at": None}


def request(text, *, group="g", said="2021-06-10T12:00:00Z", **more):
    fields = {"group_id": group, "current_episode": text, "edge_fact": "Ines works at Orbel."}
    return {"input": fields | {"reference_timestamp": said} | more}


async def ask(asked, *replies):
    model = MockLLMAdapter([json.dumps(reply) for reply in replies])
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        await runner.send("facts", asked)
        [answer] = await values(runner, "fact-dates")
    return answer, model.prompts


async def test_a_relative_date_follows_the_reference_on_every_replay():
    reply = {"facts": [{"n": 1, "stopped": "yesterday", "invalid_at": "2026-01-01T00:00:00Z", "ended": True}]}
    model = MockLLMAdapter(json.dumps(reply))
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        for _ in range(2):
            await runner.send("facts", request("I quit Orbel yesterday"))
            answers = await values(runner, "fact-dates")

    assert [answer["output"] for answer in answers] == [{"valid_at": None, "invalid_at": "2021-06-09T00:00:00Z"}] * 2
    assert answers[0]["evidence"] == [{"start": 13, "end": 22, "quote": "yesterday", "episode": None}]
    assert (answers[0]["ended"], answers[0]["precision"], len(model.prompts)) == (True, "day", 1)


@pytest.mark.parametrize(
    "reply",
    [
        {"valid_at": None, "invalid_at": "2023-01-01T00:00:00Z"},
        {"valid_at": "2023-01-01T00:00:00Z", "invalid_at": None},
        {"facts": [{"n": 1, "stopped": "used to", "invalid_at": "2023-01-01T00:00:00Z"}]},
    ],
)
async def test_an_invented_date_is_null_after_one_guided_reprompt(reply):
    answer, prompts = await ask(request("Ines used to work at Orbel"), reply)
    assert (answer["status"], answer["output"]) == ("OK", NULLS)
    assert len(prompts) == 2 and "time phrase" in prompts[1].removeprefix(prompts[0])
    assert answer["warnings"]


async def test_an_end_before_the_start_is_never_published():
    backwards = {"valid_at": "2022-01-01T00:00:00Z", "invalid_at": "2019-01-01T00:00:00Z"}
    answer, prompts = await ask(request("Ines was at Orbel from 2019 to 2022.", said="2024-01-01T00:00:00Z"), backwards)
    assert (answer["output"], answer["warnings"]) == (NULLS, ["invalid_at is before valid_at"])
    assert len(prompts) == 2 and "invalid_at is before valid_at" in prompts[1].removeprefix(prompts[0])


async def test_a_wrong_format_is_mended_by_the_reprompt():
    replies = ({"valid_at": day, "invalid_at": None} for day in ("March 2019", "2019-03-01T00:00:00Z"))
    answer, prompts = await ask(request("Ines joined Orbel in March 2019."), *replies)
    assert (answer["output"]["valid_at"], answer["warnings"], len(prompts)) == ("2019-03-01T00:00:00Z", [], 2)


async def test_a_plain_reply_is_corrected_by_code_without_a_reprompt():
    reply = {"valid_at": "2021-05-28T00:00:00Z", "invalid_at": None}
    answer, prompts = await ask(request("Ines joined Orbel last Friday."), reply)
    assert (answer["output"]["valid_at"], len(prompts)) == ("2021-06-04T00:00:00Z", 1)


async def test_plain_nulls_are_an_answer():
    answer, prompts = await ask(request("Ines works at Orbel."), NULLS)
    assert (answer["output"], answer["ended"], answer["precision"], len(prompts)) == (NULLS, False, "unknown", 1)


async def test_an_echoed_schema_is_an_error_that_quotes_no_text():
    answer, prompts = await ask(request("Ines works at Orbel."), {"type": "object", "properties": {}})
    assert (answer["status"], answer["output"], len(prompts)) == ("ERROR", None, 2)
    assert answer["error"]["error_code"] == "MODEL_INVALID_REPLY"
    assert "Orbel" not in json.dumps(answer)


async def test_the_writers_zone_sets_the_day():
    asked = request("I joined Orbel today.", said="2021-06-10T22:30:00Z", timezone="Europe/Tallinn")
    answer, prompts = await ask(asked, {"began": "today"})
    assert answer["output"]["valid_at"] == "2021-06-11T00:00:00Z"
    assert "Friday 2021-06-11T01:30:00+03:00" in prompts[0]


async def test_an_invalid_request_gets_an_error_and_no_call():
    answer, prompts = await ask({"request_id": "r"} | request("Ines joined Orbel.", said="soon"), NULLS)
    assert (answer["request_id"], answer["error"]["error_code"], prompts) == ("r", "INVALID_ARGUMENT", [])
    assert "reference_timestamp" in answer["error"]["message"]


async def test_requests_of_one_group_share_calls_and_groups_never_do(runner, model):
    async with runner:
        for year in range(2001, 2011):
            await runner.send("facts", request(f"Joined in {year}.", group="odd" if year % 2 else "even"))
        answers = await values(runner, "fact-dates")

    assert sorted(answer["output"]["valid_at"][:4] for answer in answers) == [str(year) for year in range(2001, 2011)]
    assert len(model.prompts) < 10
    for prompt in model.prompts:
        assert len({year % 2 for year in range(2001, 2011) if f"Joined in {year}" in prompt}) == 1
