"""Listing and exporting a group, in each store; and the API while its store is away."""

from functools import partial

import pytest

from factmill.streams import Settings
from factmill.streams.stores import browsing, export
from factmill.streams.stores.contract import Store
from factmill.streams.stores.items import Scope
from factmill.streams.stores.search.query import Query
from tests.support.api import running_api, until
from tests.support.memory import claim, extraction, rejection


async def pages(store, limit, status=None, **filters):
    query, cursor = Query.of(query="", group_id="g", limit=limit, **filters), None
    while True:
        page = await store.run(partial(browsing.claim_page, query=query, status=status, state=None, cursor=cursor))
        yield [one.object for one in page.items]
        if (cursor := page.next_cursor) is None:
            return


def keeps(number, **fields):
    return claim("Ann", "keeps", f"n{number}", said_at=f"2025-01-0{1 + number // 4}T00:00:00Z", **fields)


async def test_pages_give_each_claim_once_though_claims_come_meanwhile(store, monkeypatch):
    monkeypatch.setattr(browsing, "_LEAST_READ", 2)
    monkeypatch.setattr(browsing, "_MOST_LOOKED_AT", 4)
    await store.add(*(keeps(n, status="ended" if n == 0 else "active") for n in range(10)), embed=False)
    await store.add(keeps(11, group_id="g/below", id="below"), keeps(11, group_id="gb", id="beside"), embed=False)
    listed = []
    async for page in pages(store, 3):
        listed += page
        await store.add(keeps(20), embed=False)

    assert sorted(listed) == [f"n{n}" for n in range(10)] and set(listed[:2]) == {"n8", "n9"}
    ended = [page async for page in pages(store, 1, "ended")]
    assert len(ended) > 2 and [one for page in ended for one in page] == ["n0"]
    assert [sorted(page) async for page in pages(store, 5, since="2025-01-03")] == [["n20", "n8", "n9"]]
    assert await store.run(lambda opened: opened.groups("g/")) == ["g/below"]

    def by_the_contract(opened):
        marks = opened.marks(scope := Scope("g", "claim"), None, 99)
        return Store.marks(opened, scope, marks[2], 4) == marks[3:7] == opened.marks(scope, marks[2], 4)

    assert await store.run(by_the_contract)


async def test_an_export_has_the_turns_in_order_and_its_claims_show_no_rejected_words(store, monkeypatch):
    monkeypatch.setattr(export, "_IN_A_PART", 2)
    turns = [extraction(f"Turn {n}.", f"f{n}", said_at=f"2025-01-0{n + 1}T00:00:00Z") for n in range(5)]
    said = extraction("I live in Linz. I work at Orbel.", said_at="2025-02-01T00:00:00Z")
    job = claim("Ines", "WORKS_AT", "Orbel", raw_expression=said.content, text=said.content)
    await store.add(said, *turns, job, rejection(said, "I live in Linz."), embed=False)

    async def section(kind):
        parts = export.exported(store.connection, Query.of(query="", group_id="g"), kind)
        return [one async for part in parts for one in part]

    assert [one.id for one in await section("turn")] == ["f0", "f1", "f2", "f3", "f4", "f"]
    assert len(await section("rejection")) == 1
    [shown] = await section("claim")
    assert "Linz" not in shown.model_dump_json() and shown.evidence[0].quote == "Orbel"


@pytest.mark.kafka
@pytest.mark.server
def test_the_api_says_503_while_postgres_is_away_and_loses_nothing(postgres, kafka_settings):
    settings = Settings(**kafka_settings.model_dump(exclude_unset=True) | {"store": postgres.url, "partitions": 1})
    with running_api(settings) as api:
        group = api.group()
        group.add("Ann lives in Graz.")
        postgres.stop()
        try:
            for method, path in (("POST", "/search"), ("GET", "/claims"), ("GET", "/export"), ("DELETE", "")):
                assert group.call(method, path, status=503)["message"] == "The store cannot be reached."
            group.post("/fragments", {"content": "Refused."}, status=503)
            group.post("/fragments", {"content": "Bob works at Orbel."}, wait=False, status=202)
            assert api.http.get(f"{api.url}/readyz").status_code == 503
        finally:
            postgres.start()
        until(lambda: group.turns() == ["Ann lives in Graz.", "Bob works at Orbel."])
