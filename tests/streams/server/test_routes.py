"""What the routes do, beyond the scenarios that the clients pass."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from factmill.streams import BlockingClient
from factmill.streams.server import gate, service
from factmill.streams.server.models import SearchRequest
from factmill.streams.stores import browsing
from factmill.streams.stores.search.query import Query
from tests.support.api import until
from tests.support.travel import in_an_hour

pytestmark = pytest.mark.kafka


def test_a_write_that_was_waited_for_is_seen_by_the_next_search_on_another_server(api, group):
    other = api.group(group.id, server=1)
    for year, city in enumerate(("Graz", "Oslo", "Porto"), 2015):
        [id] = group.add(f"Ann lives in {city} since {year}.")["ids"]
        assert f"[current] Ann lives in {city}" in other.post("/search", {"query": "Where does Ann live?"})["context"]
    other.post("/forget", {"id": id})
    assert group.states() == {"Graz": "past", "Oslo": "current"}


def test_a_nameless_user_is_one_person_in_all_the_groups_conversations(group):
    for year, city in enumerate(("Graz", "Oslo"), 2015):
        group.post(
            "/fragments",
            {
                "speaker": "user",
                "conversation_id": city,
                "content": f"I live in {city} since {year}.",
            },
        )
    assert group.states() == {"Graz": "past", "Oslo": "current"}


def test_search_takes_every_argument_of_the_librarys():
    assert SearchRequest.model_fields.keys() == {field.alias or name for name, field in Query.model_fields.items()}


def test_a_retry_doubles_nothing_even_on_another_server_and_at_the_same_time(api, group):
    batch, once = [{"content": "Yes."}, {"content": "Yes."}], {"Idempotency-Key": "first"}
    with ThreadPoolExecutor() as pool:
        tries = pool.map(lambda n: api.group(group.id, server=n % 2).post("/fragments", batch, headers=once), range(4))
        assert len({tuple(reply["ids"]) for reply in tries}) == 1
    for named in ({"id": "a"}, {"idempotency_key": "b"}, {"timestamp": "2025-01-01T00:00:00Z"}):
        assert group.add("No.", **named)["ids"] == group.add("No.", **named)["ids"]
    assert sorted(group.turns()) == ["No."] * 3 + ["Yes."] * 2

    error = group.post("/fragments", [{"content": "Other."}], headers=once, status=409)
    assert error["error_code"] == "CONFLICT" and "Other." not in group.turns()


def test_a_late_retry_does_not_undo_an_edit(group):
    first, once = {"id": "a", "content": "First."}, {"Idempotency-Key": "k"}
    group.post("/fragments", first, headers=once)
    group.add("Second.", id="a")
    assert group.post("/fragments", first, headers=once)["receipts"][0]["status"] == "SKIPPED"
    assert group.turns() == ["Second."]


@pytest.mark.parametrize(("action", "body"), [("reject", {}), ("pin", {}), ("correct", {"object": "Linz"})])
def test_a_curation_that_is_retried_is_made_once(group, action, body):
    claim = group.add("Ann lives in Graz.")["receipts"][0]["claims_created"][0]["claim_id"]
    tries = [group.post(f"/claims/{claim}/{action}", body, headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert [one["id"] for one in group.get("/curations")["items"]] == [tries[0]["id"]] == [tries[1]["id"]]


def test_a_claim_is_named_by_its_whole_id_and_never_by_words(group):
    claim = group.add("Ann lives in Graz.")["receipts"][0]["claims_created"][0]["claim_id"]
    for name in ("Graz", claim[:12], "%00"):
        group.post(f"/claims/{name}/reject", status=404)
        group.get(f"/claims/{name}", status=404)


def test_one_invalid_fragment_stops_its_batch_and_one_that_fails_later_does_not(api, group):
    error = group.post("/fragments", [{"content": "Fine."}, {"content": "Hi.", "timestamp": "soon"}], status=400)
    assert error["message"].startswith("fragments.1.timestamp: ")
    api.model.broken.add("Poison")
    batch = [{"id": "a", "content": "Ann lives in Graz."}, {"id": "b", "content": "Poison", "conversation_id": "c"}]
    error = group.post("/fragments", batch, status=502)

    assert error["details"]["stored"] == ["a"] and [one["id"] for one in error["details"]["failed"]] == ["b"]
    assert group.turns() == ["Ann lives in Graz."]


def test_a_wait_that_runs_out_loses_nothing_and_shows_no_offset(api, group):
    release = api.model.hold("Slowly")
    error = group.post("/fragments", {"content": "Slowly."}, timeout=0.3, status=504)
    assert error["error_code"] == "TIMEOUT" and api.settings.prefix not in error["message"]
    api.loop.call_soon_threadsafe(release.set)
    until(group.turns)


@pytest.mark.parametrize(
    ("method", "path", "options", "cause"),
    [
        ("DELETE", "", {"conversation_id": "c"}, "conversation_id: "),
        ("DELETE", "", {"body": {"id": "a"}}, "takes no body"),
        ("POST", "/forget", {"body": {}}, "give an id"),
        ("POST", "/forget", {"body": {"speaker_id": "Ann", "conversation": "c"}}, "conversation: "),
        ("POST", "/forget", {"body": {"speaker_id": "Ann", "id": ""}}, "id: must not be blank"),
        ("POST", "/fragments", {"body": {"op": "retract", "all": True, "content": "Hi."}}, "op: "),
        ("POST", "/fragments", {"body": {"content": "Hi.", "expires_at": "later"}}, "expires_at: "),
        ("POST", "/fragments", {"content": b'{"content": "a", "content": "b"}'}, "given twice"),
        ("POST", "/fragments", {"content": b'{"content": "\\ud83d"}'}, "half of a character"),
        ("POST", "/fragments", {"content": b"\xff{"}, "not UTF-8"),
        ("POST", "/search", {"content": b'{"limit": NaN}'}, "NaN"),
        ("POST", "/search", {"body": {"on": "last week"}}, "on: must be a date"),
        ("POST", "/search", {"body": {"limit": 101}}, "limit: "),
        ("GET", "/claims", {"limit": 201}, "limit: "),
        ("GET", "/claims", {"cursor": "nonsense"}, "cursor: "),
    ],
)
def test_a_wrong_request_is_told_why_and_changes_nothing(api, method, path, options, cause):
    group = api.group("wrong requests")
    group.add("Ann lives in Graz.", id="a", speaker="Ann")
    assert cause in group.call(method, path, status=400, **options)["message"]
    assert group.turns() == ["Ann lives in Graz."]


def test_what_is_too_large_gets_413_before_it_is_read(api, group):
    group.post("/fragments", [{"content": "Hi."}] * 501, status=413)
    group.post("/fragments", {"content": "a" * (api.settings.max_text_length + 1)}, wait=False, status=413)
    group.post("/fragments", content=b"[" * 100_000, status=413)
    group.post("/fragments", content=iter([b" " * 1_000_000] * 5), status=413)
    address = urlsplit(group.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        head = f"POST {address.path}/fragments HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {group.key}\r\n"
        connection.sendall(f"{head}Content-Length: 9000000000\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert group.turns() == []


def test_a_keys_rate_and_its_waiting_requests_are_limited_and_no_other_keys(api, group, monkeypatch):
    slow = api.group(group.id, api.key("*", rate=1))
    refused = until(lambda: [reply for reply in [slow.send("GET", "/profile")] if reply.status_code == 429])[0]
    assert refused.headers["Retry-After"] == "1" and refused.json()["error"]["error_code"] == "RATE_LIMITED"
    group.get("/profile")
    until(lambda: slow.send("GET", "/profile").is_success)

    monkeypatch.setattr(gate, "MOST_IN_FLIGHT", 1)
    busy, release = api.group(group.id, api.key("*")), api.model.hold("Waiting")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(busy.add, "Waiting.")
        until(lambda: "Waiting." in api.model.extracted)
        busy.get("/profile", status=429)
        group.get("/profile")
        api.loop.call_soon_threadsafe(release.set)
        waiting.result()


def test_reads_may_queue_for_long_and_a_store_that_answers_none_gives_503(api, group, monkeypatch):
    def slowly(*arguments, **keywords):
        time.sleep(0.1)
        return page(*arguments, **keywords)

    def never(*_, **__):
        thaw.wait()

    page, thaw = browsing.claim_page, threading.Event()
    monkeypatch.setattr(service, "_READ_SECONDS", 2)
    monkeypatch.setattr(browsing, "claim_page", slowly)
    with ThreadPoolExecutor(30) as pool:
        assert all(pool.map(lambda _: group.get("/claims"), range(30)))
    monkeypatch.setattr(browsing, "claim_page", never)
    try:
        assert "did not answer" in group.get("/claims", status=503)["message"]
    finally:
        thaw.set()


def test_an_expired_fragment_is_in_no_reply(group, travel):
    group.add("Ann lives in Graz since 2015.")
    group.add("Ann lives in Zanzibar since 2020.", expires_at=(ends := in_an_hour()))
    assert [one["expires_at"] for one in group.get("/export")["fragments"]] == [None, ends]
    travel(hours=2)
    replies = [group.get(path) for path in ("/claims", "/profile", "/export")] + [group.post("/search")]
    assert "Zanzibar" not in str(replies)
    until(lambda: group.states() == {"Graz": "current"})


def test_an_export_can_be_sent_again_and_the_kafka_client_gives_the_same(api, group):
    said = {"speaker": "Ann", "timestamp": "2025-03-01T10:00:00+02:00", "metadata": {"app": "web"}}
    group.add("I live in Graz.", "Yes.", "I work at Orbel.", **said)
    exported, copy = group.get("/export"), api.group()
    copy.post("/fragments", exported["fragments"])
    assert copy.get("/export")["fragments"] == exported["fragments"] and copy.states() == group.states()
    assert [one["content"] for one in exported["fragments"]] == ["I live in Graz.", "Yes.", "I work at Orbel."]

    with BlockingClient(api.settings) as client:
        assert client.export(group.id).model_dump(mode="json") | {"exported_at": 0} == exported | {"exported_at": 0}
        assert client.claims(group.id, limit=1).model_dump(mode="json") == group.get("/claims", limit=1)
        [receipt] = client.add({"group_id": group.id, "content": "Bob lives in Oslo."}).receipts
        assert client.get_claim(group.id, receipt.claims_created[0].claim_id).evidence[0].quote.startswith("Bob lives")
