"""A key reaches its own groups, and learns nothing of any other."""

import re
import uuid

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from factmill.streams.server.app import Api
from factmill.streams.server.gate import OPEN_PATHS
from factmill.streams.server.keys import Key
from tests.support.processes import factmill, json_lines

pytestmark = pytest.mark.kafka

ROUTES = [
    (method.upper(), path.removeprefix("/v1/groups/{group}"), operation["operationId"])
    for path, operations in Api().openapi()["paths"].items()
    for method, operation in operations.items()
]
READS = {"search", "profile", "claims", "get_claim", "curations", "export"}
BODIES = {"add": {"content": "Hi."}, "forget": {"id": "a"}, "correct_claim": {"object": "Linz"}}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def victim(api):
    """A group with a claim and a curation, which no test here may see or change without its key."""
    group = api.group(f"victim-{uuid.uuid4().hex[:6]}")
    group.claim = group.add("Zanzibar lives in Graz.", id="a")["receipts"][0]["claims_created"][0]["claim_id"]
    group.curation = group.post(f"/claims/{group.claim}/pin")["id"]
    group.add("Zanzibar works at Orbel.", id="b")
    before = group.get("/export") | {"exported_at": None}
    yield group
    assert group.get("/export") | {"exported_at": None} == before


@pytest.fixture(scope="module")
def keys(api, victim):
    revoked = api.key(victim.id)
    for server in (0, 1):
        api.group(victim.id, revoked, server).get("/profile")
    api.revoke(revoked)
    return {"none": None, "revoked": revoked, "other": api.key("other"), "reader": api.key(victim.id, read_only=True)}


def filled(path, victim):
    return path.format(id=victim.curation if "curations" in path else victim.claim)


@pytest.mark.parametrize(("method", "path", "name"), ROUTES)
def test_every_route_with_no_key_a_revoked_one_another_groups_and_a_read_only_one(
    api, victim, keys, method, path, name
):
    expected = {"none": 401, "revoked": 401, "other": 403, "reader": 200 if name in READS else 403}
    for kind, status in expected.items():
        for server in (0, 1):
            caller = api.group(victim.id, keys[kind], server)
            reply = caller.call(method, filled(path, victim), BODIES.get(name), status=status)
            assert status == 200 or "Zanzibar" not in str(reply)
    real, absent = (api.group(id, keys["other"]).send(method, filled(path, victim)) for id in (victim.id, "absent"))
    assert real.text.replace(victim.id, "absent") == absent.text


def test_no_path_but_the_open_ones_answers_without_a_key(api, victim, keys):
    for path in ("/", "/mcp", "/metrics", "/docs", "/v1/groups", "/healthz/../metrics", "/openapi.json/"):
        assert api.http.get(api.url + path).status_code == 401
    for path in OPEN_PATHS:
        reply = api.http.get(api.url + path)
        assert reply.status_code == 200 and victim.id not in reply.text
    for kind, status in {"none": 401, "revoked": 401, "other": 403, "reader": 200}.items():
        headers = {"Authorization": f"Bearer {keys[kind]}"} if keys[kind] else {}
        reply = api.http.post(f"{api.url}/mcp", params={"group": victim.id}, json=LIST_TOOLS, headers=headers)
        assert reply.status_code == status


def test_another_groups_ids_and_cursors_name_nothing(api, victim):
    own = api.group(key=api.key(id := uuid.uuid4().hex), id=id)
    own.add("Ann lives in Oslo.")
    for method, path, name in ROUTES:
        if "{id}" in path:
            error = own.call(method, filled(path, victim), BODIES.get(name), status=404)
            absent = own.call(
                method, re.sub("[0-9a-f]{12}", "0" * 12, filled(path, victim)), BODIES.get(name), status=404
            )
            assert re.sub("[0-9a-f]{12}", "", str(error)) == re.sub("[0-9a-f]{12}", "", str(absent))
    for id in (victim.claim, victim.curation, "a"):
        own.post("/forget", {"id": id}, status=404)
    own.get("/claims", cursor=victim.get("/claims", limit=1)["next_cursor"], status=400)
    entity = victim.get(f"/claims/{victim.claim}")["subject_id"]
    assert "Zanzibar" not in str([own.post("/search", {"entity": entity}), own.get("/claims", entity=entity)])
    # The same words and id make another claim in another group.
    own.add("Zanzibar lives in Graz.", id="a")
    assert victim.claim not in str(own.get("/export"))


def test_a_body_cannot_name_another_group(api, victim):
    own = api.group(key=api.key(id := uuid.uuid4().hex), id=id)
    for fields in (
        {"group_id": victim.id},
        {"groupId": victim.id},
        {"input": {"edge_fact": "x", "group_id": victim.id}},
        {"curation": {"action": "reject"}},
        {"specversion": "1.0", "data": {"group_id": victim.id, "content": "Hi."}},
    ):
        own.post("/fragments", {"content": "Hi.", **fields}, status=400)
    own.add("One.", user_id=victim.id)
    own.add("Two.", namespace=victim.id, group_id=own.id)
    assert own.turns() == ["One.", "Two."]

    for named in (victim.id, [own.id, victim.id], f" {victim.id}"):
        own.post("/search", {"group_id": named}, status=403)
    own.post("/search", {"user_id": victim.id}, status=400)
    own.post("/forget", {"id": "a", "group_id": victim.id}, status=400)
    assert "Zanzibar" not in str(own.post("/search", {"namespace": victim.id}))


def test_groups_below_are_memories_of_their_own_and_are_named_only_to_a_key_that_reaches_them(api):
    ids = ["acme", "acme/notes", "acme/claims/x", "acme%2Fnotes", "acme/private"]
    for id in ids:
        api.group(id).add(f"Of {id}.")
    assert [api.group(id).turns() for id in ids] == [[f"Of {id}."] for id in ids]
    key = api.key("acme", "acme/n*")
    api.group("acme/private", key).get("/claims", status=403)
    api.group("acme", key).get("/private/claims", status=404)
    api.group("acme", key).call("DELETE", "/private", status=404)
    api.group("acme", key).call("DELETE", "/", status=404)

    assert api.group("acme", key).call("DELETE", "")["groups_left"] == ["acme/notes"]
    assert api.group("acme").call("DELETE", "")["groups_left"] == ["acme/claims/x", "acme/notes", "acme/private"]


def test_a_group_has_one_spelling(api):
    api.group(" Zoe\u0308 ", api.key("Zoë")).add("Hi.")
    assert api.group("Zoë").turns() == ["Hi."] and api.group("zoë").turns() == []
    assert "blank" in api.group(" ").get("/claims", status=400)["message"]
    reply = api.http.get(f"{api.url}/v1/groups/%FF/claims", headers={"Authorization": f"Bearer {api.root}"})
    assert reply.status_code == 400


@pytest.mark.parametrize(
    ("pattern", "reached", "refused"),
    [
        ("acme", ["acme"], ["acme/a", "acme2", "Acme", "acme\nx", "*"]),
        ("acme/*", ["acme/a", "acme/a/b", "acme/\n."], ["acme", "acme2/a", "x/acme/a"]),
        ("*@acme.org", ["a@acme.org"], ["a@acmeXorg", "a@acme.org.uk"]),
        ("a?[bc]", ["a?[bc]"], ["axb", "a?b"]),
        (r"a\*", ["a*"], ["ab", "a\\b"]),
    ],
)
def test_only_an_asterisk_is_special_in_a_pattern(pattern, reached, refused):
    key = Key(id="k", groups=[pattern], created_at="2025-01-01T00:00:00Z", sha256="")
    assert list(filter(key.reaches, reached + refused)) == reached


async def test_the_command_makes_lists_and_revokes_keys_and_the_topic_has_no_secret(api):
    made = await factmill(api.settings, "keys", "create", "--group", "cli/*", "--read-only", "--name", "reports")
    [secret] = made.stdout.splitlines()
    group = api.group("cli/a", secret, server=1)
    group.get("/claims")
    group.post("/fragments", {"content": "Hi."}, status=403)
    await factmill(api.settings, "keys", "revoke", secret.split("_")[1])
    group.get("/claims", status=401)

    listed = await factmill(api.settings, "keys", "list", "--json")
    [key] = [key for key in json_lines(listed) if key["name"] == "reports"]
    assert key["revoked_at"] and key["groups"] == ["cli/*"] and "sha256" not in key
    assert secret[-64:] not in listed.stdout + made.stderr + str(api.servers[0].service.keyring.keys)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_over_http_is_bound_to_one_group_of_its_key(api, victim, mode):
    def connect(key, query=""):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60)
        return mcp.Client(streamable_http_client(f"{api.url}/mcp{query}", http_client=http), mode=mode)

    id = f"mcp/{mode}"
    api.group(f"{id}/below").add("Hi.")
    async with connect(api.key(id), "?speaker=Ann") as writer:
        kept = (await writer.call_tool("remember", {"text": "I live in Oslo."})).structured_content
        assert "Ann lives in Oslo" in (await writer.call_tool("profile", {})).structured_content["context"]
        for name in ("group", "group_id", "user_id", "namespace", "context"):
            assert (await writer.call_tool("search", {name: victim.id})).is_error
        assert (await writer.call_tool("forget", {"id": victim.claim})).is_error

        async with connect(api.key("mcp/*", read_only=True), f"?group={id}") as reader:
            assert {tool.name for tool in (await reader.list_tools()).tools} == {"search", "profile"}
            assert (await reader.call_tool("forget", {"id": kept["id"]})).is_error
            assert (await reader.call_tool("remember", {"text": "Hi."})).is_error
            assert "Oslo" in (await reader.call_tool("search", {"query": "Oslo"})).structured_content["context"]

        erased = (await writer.call_tool("forget", {"all": True})).structured_content
        assert (erased["forgotten"], erased["groups_left"]) == (1, [])
    unnamed = api.http.post(f"{api.url}/mcp", json=LIST_TOOLS, headers={"Authorization": f"Bearer {api.root}"})
    assert unnamed.status_code == 400 and "?group=" in unnamed.text
