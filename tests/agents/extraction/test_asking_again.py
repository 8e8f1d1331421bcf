"""What the pipeline does with a reply that is only partly usable."""

import json

from tests.support.model_server import ModelServer, Say
from tests.support.replies.extraction import blocks, fact, message, reply
from tests.support.served import extract, outcomes, send_all, served

BEES = fact("Ines keeps bees", "Ines", "Fact", "bees")
INVENTED = fact("Olga owns a yacht", "Olga", "Fact", "a yacht")


def claims(extractions):
    return [[claim["content"] for claim in extraction["claims"]] for extraction in extractions]


async def test_only_the_fragments_that_a_reply_leaves_out_are_asked_about_again():
    server = ModelServer(reply(message(BEES)))
    extractions, _ = await extract(server, "Ines keeps bees.", "Omar keeps hens.", "Hello.")
    assert [call.texts for call in server.calls[1:]] == [["Omar keeps hens.", "Hello."]]
    assert claims(extractions) == [["Ines keeps bees"], ["Omar keeps hens"], []]


async def test_the_finished_answers_of_a_cut_off_reply_are_kept():
    server = ModelServer(Say(reply(message(BEES), message(BEES))[:-30], cut_off=True))
    extractions, _ = await extract(server, "Ines keeps bees.", "Omar keeps hens.")
    assert [call.texts for call in server.calls[1:]] == [["Omar keeps hens."]]
    assert claims(extractions) == [["Ines keeps bees"], ["Omar keeps hens"]]


async def test_the_facts_before_a_loop_are_kept():
    server = ModelServer(rule=lambda _: Say(reply(message(*[BEES] * 300))[:-40], cut_off=True))
    [extraction], _ = await extract(server, "Ines keeps bees.")
    assert (claims([extraction]), len(server.calls)) == ([["Ines keeps bees"]], 1)
    assert "repeat itself" in extraction["warnings"][0]


async def test_a_fragment_whose_statements_are_all_rejected_is_asked_about_once_more_with_the_reasons():
    server = ModelServer(reply(message(), message(INVENTED)))
    (_, extraction), _ = await extract(server, "Hello.", "Ines keeps bees.")
    again = server.calls[1]
    assert (again.texts, claims([extraction])) == (["Ines keeps bees."], [["Ines keeps bees"]])
    assert "refused: a name is not in the source" in again.prompt
    assert (extraction["all_rejected"], len(extraction["rejected"])) == (False, 1)
    assert extraction["provenance"]["usage"]["input_tokens"] > len(again.prompt) // 4


async def test_all_rejected_is_told_from_nothing_found_and_is_counted():
    server = ModelServer(reply(message(), message(INVENTED)), reply(message(INVENTED)))
    async with server, served(server) as runner:
        await send_all(runner, ["Hello.", "Ines keeps bees."])
        extractions, letters = await outcomes(runner)
        assert runner.models.gateway.stats.all_rejected == 1
    assert ([one["all_rejected"] for one in extractions], letters, len(server.calls)) == ([False, True], [], 2)


async def test_the_first_answer_stands_if_the_second_call_fails():
    server = ModelServer(reply(message(INVENTED)), rule=lambda _: "No.")
    [extraction], letters = await extract(server, "Ines keeps bees.")
    assert (extraction["all_rejected"], letters) == (True, [])


async def test_an_item_that_is_no_object_does_not_fail_its_fragment():
    server = ModelServer(json.dumps({"claims": ["bees", {"content": "Ines keeps bees"}]}))
    [extraction], _ = await extract(server, "Ines keeps bees.")
    assert (claims([extraction]), extraction["rejected"][0]["item"]) == ([["Ines keeps bees"]], "bees")


async def test_a_local_model_sees_no_earlier_turn_but_an_open_question():
    server = ModelServer()
    await extract(server, "Hello.", "Any pets?", "Yes.", provider="ollama", batch_size=1, concurrency=1)
    shown = [[text for kind, _, text in blocks(call.prompt) if kind == "context"] for call in server.calls]
    assert shown == [[], [], ["Any pets?"]]


async def test_no_schema_holds_a_word_of_the_users():
    server = ModelServer(None, reply(message(INVENTED)))
    await extract(server, "Omar keeps hens.", "Ines keeps bees too.", provider="ollama", batch_size=1, concurrency=1)
    assert len(server.calls) >= 3
    assert not any(word in json.dumps(call.schema) for call in server.calls for word in ("Omar", "Ines", "keeps"))
