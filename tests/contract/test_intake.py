from factmill.schemas import DeadLetter
from tests.support.outputs import values


async def test_a_fragment_and_a_fact_get_their_results(runner):
    fact = {"group_id": "g", "current_episode": "I joined in 2019.", "edge_fact": "I joined."}
    async with runner:
        await runner.send("fragments", {"id": "a", "content": "So, Ines works at Orbel."})
        await runner.send("facts", {"request_id": "r", "input": fact | {"reference_timestamp": "2021-06-10T00:00:00Z"}})
        [extraction] = await values(runner, "extractions")
        [answer] = await values(runner, "fact-dates")

    assert (extraction["fragment_id"], extraction["group_id"], extraction["revision"]) == ("a", "default", 1)
    assert extraction["relations"][0]["evidence"] == [{"start": 0, "end": 24, "quote": "So, Ines works at Orbel."}]
    assert (answer["request_id"], answer["status"]) == ("r", "OK")
    assert answer["output"] == {"valid_at": "2019-01-01T00:00:00Z", "invalid_at": None}


async def test_a_fragment_is_done_once_whatever_key_it_was_sent_with(runner, model):
    fragment = {"id": "a", "group_id": "g", "content": "Ines works at Orbel."}
    async with runner:
        for key in (b"g", b"other", b"\xff\x00", b"1", b"2", b"3"):
            await runner.send("fragments", fragment, key=key)
        extractions = await values(runner, "extractions")

    assert len(extractions) == 1
    assert model.extracted == ["Ines works at Orbel."]


async def test_bad_records_become_dead_letters_with_their_bytes(runner):
    bad = [b"\xff\xfe\x00\xd8not json", None, b"[1]", b'{"group_id": "g", "content": "x", "timestamp": "soon"}']
    async with runner:
        for value in bad:
            await runner.send("fragments", value, key=b"k", headers=[("from", b"\x01app")])
        await runner.send("fragments", {"content": "Ines works at Orbel."}, key=b"k")
        await runner.send("facts", {"request_id": "r", "input": {"group_id": "g"}})
        letters = [DeadLetter.model_validate(value) for value in await values(runner, "dead-letters")]
        [answer] = await values(runner, "fact-dates")
        assert len(await values(runner, "extractions")) == 1

    fragments = sorted((x for x in letters if x.source.topic.endswith("fragments")), key=lambda x: x.source.offset)
    assert [letter.original.value for letter in fragments] == bad
    assert {(x.original.key, *x.original.headers) for x in fragments} == {(b"k", ("from", b"\x01app"))}
    assert {(letter.error.error_code, letter.agent) for letter in letters} == {("INVALID_ARGUMENT", "intake")}
    assert "timestamp" in fragments[-1].error.message
    assert len(letters) == 5
    assert (answer["request_id"], answer["status"], answer["error"]["error_code"]) == ("r", "ERROR", "INVALID_ARGUMENT")


async def test_records_and_results_too_large_for_a_topic_leave_a_pointer(runner):
    runner.settings = runner.settings.model_copy(update={"max_message_bytes": 20_000})
    async with runner:
        await runner.send("fragments", {"id": "unforwardable", "content": "x" * 19_780})
        await runner.send("fragments", {"id": "large result", "content": "Ines works at Orbel.", "note": "y" * 19_200})
        await runner.send("fragments", {"id": "fine", "content": "Ines lives in Graz."})
        letters = await values(runner, "dead-letters")
        extractions = await values(runner, "extractions")

    assert {(x["record_id"], x["error"]["error_code"], x["original"]) for x in letters} == {
        ("unforwardable", "TOO_LARGE", None),
        ("large result", "TOO_LARGE", None),
    }
    assert [extraction["fragment_id"] for extraction in extractions] == ["fine"]


async def test_unknown_fields_are_kept_and_the_trace_is_carried_through(runner):
    trace = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    async with runner:
        fragment = {"content": "Ines works at Orbel.", "mood": "calm"}
        await runner.send("fragments", fragment, headers=[("traceparent", trace), ("private", b"x")])
        await runner.drain()
        published = [each async for each in runner.read("extractions", "claims", "receipts")]

    [extraction] = [each.value for each in published if each.topic == "extractions"]
    assert extraction["extra"] == {"mood": "calm"}
    assert "mood" in extraction["warnings"][-1]
    assert extraction["said_at"][:19] == extraction["origin"]["time"][:19]
    assert {each.topic for each in published} == {"extractions", "claims", "receipts"}
    assert {(each.record.header("traceparent"), each.record.header("private")) for each in published} == {(trace, None)}


async def test_a_sources_reliability_reaches_the_claim(runner):
    sources = [{"id": "s1", "reliability": "d"}, {"id": "s2", "reliability": "B"}]
    async with runner:
        await runner.send("fragments", {"content": "Ines works at Orbel.", "sources": sources})
        assert [claim["nato"] for claim in await values(runner, "claims")] == ["B3"]
