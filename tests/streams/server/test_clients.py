"""One set of scenarios for the thin clients, each built as a package and installed outside the checkout."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from factmill_client import AsyncFactmill, Factmill, models

from factmill.streams.server.app import Api
from tests.support.api import until
from tests.support.installing import UV, call

pytestmark = pytest.mark.kafka

HERE = Path(__file__).parent
CLIENTS = HERE.parents[2] / "clients"


class Refused(Exception):
    pass


class Driven:
    """A client in a process of its own."""

    def __init__(self, process, **options):
        self._process, self._options = process, options

    def using(self, **options):
        return Driven(self._process, **self._options | options)

    def __getattr__(self, name):
        def method(*arguments, **keywords):
            print(json.dumps([self._options, name, arguments, keywords]), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
            if "error" in reply:
                raise Refused(*reply["error"])
            return reply["result"]

        return method

    def states(self, group):
        return {claim["object"]: claim["state"] for claim in self.claims(group)["items"]}


@pytest.fixture(scope="module")
def python_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    shutil.copytree(CLIENTS / "python", folder / "source", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    call(*UV, "build", "--out-dir", folder, "source", cwd=folder)
    call(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    call(*UV, "pip", "install", "--python", "env", *folder.glob("*.whl"), cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["sync", "async", "typescript"])
def memory(request, api):
    if request.param == "typescript":
        folder = request.getfixturevalue("node_project")
        command = ["node", shutil.copy(HERE / "driver.mjs", folder)]
    else:
        folder = request.getfixturevalue("python_project")
        command = [folder / "env/bin/python", "-I", shutil.copy(HERE / "driver.py", folder), request.param]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Driven(process, url=api.url + "/", key=api.root)


@pytest.fixture
def user():
    return f"acme/Zoë {uuid.uuid4().hex[:6]}?#%2F+"


def refusal(method, *arguments, **keywords):
    with pytest.raises(Refused) as raised:
        method(*arguments, **keywords)
    return raised.value.args[:2]


def test_add_search_profile_and_forget(memory, user):
    said = {"speaker": "Ann", "conversation_id": "c", "metadata": {"paid": True}}
    added = memory.add(user, [{"content": f"I live in {at}.", **said} for at in ("Graz since 2015", "Oslo since 2021")])
    assert [receipt["claims_created"][0]["object"] for receipt in added["receipts"]] == ["Graz", "Oslo"]
    assert "[current] Ann lives in Oslo" in memory.search(user, "Where does Ann live?", tokens=200)["context"]
    then = memory.search(user, "Ann", on="2018-01-01", metadata={"paid": True})["hits"]
    assert [hit["claim"]["object"] for hit in then if hit["claim"]] == ["Graz"]
    assert "Oslo" in memory.profile(user, now="2025-01-01T00:00:00+02:00")["context"]

    unwaited = memory.add(f"{user}/team", "Bob works at Orbel.", wait=False)
    assert len(unwaited["ids"]) == 1 and unwaited["receipts"] == []
    until(lambda: len({hit["group_id"] for hit in memory.search([user, f"{user}/team"], "")["hits"]}) == 2)

    assert memory.forget(user, id=added["ids"][1])["forgotten"] == 1
    assert memory.states(user) == {"Graz": "current"}
    assert memory.forget_group(user)["groups_left"] == [f"{user}/team"]
    assert not any(value for value in memory.export(user).values() if isinstance(value, list))


def test_list_inspect_curate_and_export(memory, user):
    turns = [{"content": f"{who} works at Orbel.", "metadata": {"team": who != "Cy"}} for who in ("Ann", "Bob", "Cy")]
    memory.add(user, [*turns, {"content": "Ann lives in Graz since 2015."}])
    memory.add(user, "Ann lives in Oslo since 2021.")
    first = memory.claims(user, limit=3)
    second = memory.claims(user, limit=3, cursor=first["next_cursor"])
    ids = {claim["text"]: claim["id"] for claim in first["items"] + second["items"]}
    assert len(ids) == 5 and len(second["items"]) == 2 and second["next_cursor"] is None
    assert {claim["subject"] for claim in memory.claims(user, metadata={"team": True})["items"]} == {"Ann", "Bob"}
    [graz] = memory.claims(user, status="superseded", entity="Ann")["items"]

    detail = memory.get_claim(user, graz["id"])
    assert [belief["status"] for belief in detail["history"]] == ["active", "superseded"]
    assert detail["state"] == "past" and detail["evidence"][0]["quote"].startswith("Ann lives in Graz")

    rejection = memory.reject_claim(user, ids["Ann lives in Oslo"], by="ann", reason="A joke")
    assert memory.states(user) == {"Orbel": "current", "Graz": "current"}
    memory.correct_claim(user, ids["Cy works at Orbel"], object="Quill")
    memory.pin_claim(user, ids["Bob works at Orbel"], idempotency_key="pin")
    assert memory.get_claim(user, ids["Bob works at Orbel"])["pinned"]
    assert [one["action"] for one in memory.curations(user)["items"]] == ["reject", "correct", "pin"]
    assert memory.undo_curation(user, rejection["id"]) is None
    assert memory.states(user) == {"Orbel": "current", "Quill": "current", "Graz": "past", "Oslo": "current"}

    exported = memory.export(user)
    assert [len(exported[name]) for name in ("fragments", "claims", "curations", "rejections")] == [5, 5, 2, 1]


def test_errors_have_their_code_and_status(memory, user, api):
    assert refusal(memory.using(key="fm_wrong").claims, user) == ("UNAUTHENTICATED", 401)
    assert refusal(memory.using(key=api.key("other")).export, user) == ("FORBIDDEN", 403)
    assert refusal(memory.add, user, {"content": " "}) == ("INVALID_ARGUMENT", 400)
    assert refusal(memory.get_claim, user, "a/../..") == ("NOT_FOUND", 404)
    assert refusal(memory.forget, user) == ("INVALID_ARGUMENT", 400)
    assert refusal(memory.get_claim, user, "..") == refusal(memory.claims, None) == ("NOT_SENT", None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        away = memory.using(url=f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=0)
        assert refusal(away.claims, user) == ("UNAVAILABLE", None)


@contextmanager
def losing_the_first_reply(api):
    """A proxy, behind which the first request takes effect."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append(reply := api.http.post(api.url + self.path, content=body, headers=dict(self.headers)))
            if len(seen) > 1:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()
    assert len(seen) == 2


def test_a_lost_reply_and_the_rate_limit_are_retried_and_nothing_is_doubled(memory, user, api):
    with losing_the_first_reply(api) as url:
        [receipt] = memory.using(url=url).add(user, "Ann lives in Graz.")["receipts"]
    with losing_the_first_reply(api) as url:
        memory.using(url=url).reject_claim(user, receipt["claims_created"][0]["claim_id"])

    slow = memory.using(key=api.key("*", rate=1))
    assert len(slow.export(user)["fragments"]) == len(slow.curations(user)["items"]) == 1


def test_the_packages_need_nothing_else(python_project, node_project):
    shown = call(*UV[:-1], "pip", "show", "--python", "env", "factmill-client", cwd=python_project)
    assert "Requires: httpx, pydantic\n" in shown
    assert [path.name for path in (node_project / "node_modules").glob("[!.]*")] == ["factmill-client"]


def test_the_typescript_types_are_those_of_the_document(api, node_project):
    source, document = node_project.parent / "source", api.http.get(f"{api.url}/openapi.json").text
    call("npm", "run", "generate", cwd=source, input=document)
    made, kept = ((folder / "src/schema.ts").read_text() for folder in (source, CLIENTS / "typescript"))
    is_current = made == kept
    assert is_current, "The API has changed. Run `make client-types`."


def test_the_python_client_has_every_operation_and_no_field_that_the_document_lacks():
    document = Api().openapi()
    for operation in (one["operationId"] for path in document["paths"].values() for one in path.values()):
        assert hasattr(Factmill, operation) and hasattr(AsyncFactmill, operation)
    for name, model in vars(models).items():
        if isinstance(model, type) and models.Reply in model.__mro__[1:]:
            assert model.model_fields.keys() <= set(document["components"]["schemas"][name]["required"])
