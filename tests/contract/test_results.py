from tests.support.outputs import values


async def test_a_fragment_and_a_fact_get_their_results(runner):
    fact = {"group_id": "g", "current_episode": "I joined in 2019.", "edge_fact": "I joined."}
    async with runner:
        await runner.send("fragments", {"id": "a", "content": "So, Ines works at Orbel."})
        await runner.send("facts", {"request_id": "r", "input": fact | {"reference_timestamp": "2021-06-10T00:00:00Z"}})
        [extraction] = await values(runner, "extractions")
        [answer] = await values(runner, "fact-dates")

    assert (extraction["fragment_id"], extraction["group_id"], extraction["revision"]) == ("a", "default", 1)
    assert extraction["relations"][0]["evidence"] == [{"start": 4, "end": 23, "quote": "Ines works at Orbel"}]
    assert (answer["request_id"], answer["status"]) == ("r", "OK")
    assert answer["output"] == {"valid_at": "2019-01-01T00:00:00Z", "invalid_at": None}
