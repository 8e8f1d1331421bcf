"""Real servers, a worker and a sink on a thread of their own, so that tests can use any kind of client."""

import asyncio
import threading
import time
import uuid
from contextlib import AsyncExitStack, contextmanager
from urllib.parse import quote

import httpx

from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.server.app import listen, serving
from factmill.streams.stores.sink import sink_beside
from tests.support.fake_model import FakeModel
from tests.support.outputs import eventually


class Group:
    """Requests to one group's routes. Each asserts its reply's status, and returns its JSON."""

    def __init__(self, http, url, id, key):
        self.id, self.key, self._http = id, key, http
        self.url = f"{url}/v1/groups/{quote(id, safe='')}"

    def send(self, method, path, body=None, *, headers=(), content=None, **query):
        headers = {"Authorization": f"Bearer {self.key}"} | dict(headers) if self.key else {}
        return self._http.request(method, self.url + path, json=body, content=content, params=query, headers=headers)

    def call(self, method, path, body=None, *, status=200, **options):
        reply = self.send(method, path, body, **options)
        assert reply.status_code == status, reply.text
        if status >= 400:
            assert reply.json().keys() == {"error"}
            assert reply.json()["error"].keys() == {"error_code", "message", "details"}
            return reply.json()["error"]
        return reply.json() if reply.content else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def add(self, *texts, **fields):
        return self.post("/fragments", [{"content": text, **fields} for text in texts])

    def states(self):
        return {claim["object"]: claim["state"] for claim in self.get("/claims")["items"]}

    def turns(self):
        return [fragment["content"] for fragment in self.get("/export")["fragments"]]


class Api:
    def __init__(self, settings, servers):
        self.settings, self.model, self._count = settings, FakeModel(), servers
        self.loop, self.stack = asyncio.new_event_loop(), AsyncExitStack()
        self.http = httpx.Client(timeout=150)

    def run(self, call):
        return asyncio.run_coroutine_threadsafe(call, self.loop).result()

    def key(self, *groups, rate=10_000, **options):
        return self.run(self.servers[0].service.keyring.create(groups, rate=rate, **options))[1]

    def revoke(self, key):
        self.run(self.servers[0].service.keyring.revoke(key))

    def group(self, id=None, key=..., server=0):
        return Group(self.http, self.servers[server].url, id or uuid.uuid4().hex, self.root if key is ... else key)

    async def start(self):
        await self.stack.enter_async_context(KafkaRunner(self.settings, self.model))
        await self.stack.enter_async_context(sink_beside(self.settings))
        started = (serving(self.settings, listen("127.0.0.1", 0)) for _ in range(self._count))
        self.servers = [await self.stack.enter_async_context(one) for one in started]
        self.url = self.servers[0].url
        for server in self.servers:
            await eventually(server.service.view.has_store)

    async def live(self, started, stopping):
        # MCP's task group must be left by the task that entered it.
        async with self.stack:
            await self.start()
            started.set()
            await stopping.wait()


@contextmanager
def running_api(settings, servers=1):
    api = Api(settings.model_copy(update={"model": "openai:fake"}), servers)
    started, stopping = threading.Event(), asyncio.Event()

    def live():
        with asyncio.Runner(loop_factory=lambda: api.loop) as runner:
            runner.run(api.live(started, stopping))

    (thread := threading.Thread(target=live, daemon=True)).start()
    while not started.wait(0.1):
        assert thread.is_alive()
    try:
        api.root = api.key("*")
        yield api
    finally:
        api.http.close()
        api.loop.call_soon_threadsafe(stopping.set)
        thread.join(60)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
