"""An OpenAI-compatible model on loopback, in a process of its own, whose behaviour can be changed as it runs."""

import asyncio
import json
import random
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import httpx
from aiohttp import web

from benchmarks.rig.workers import Checkout
from tests.support.fake_model import reply_to
from tests.support.model_server import Call, Say
from tests.support.replies import extraction, judge
from tests.support.wire import chat_reply, stream_events


@dataclass
class Behaviour:
    # The mean, in seconds. With a `tail` it is log-normal, and that is its sigma.
    latency: float = 0
    tail: float = 0
    # Answer differently each time: drop some facts, and doubt others.
    vary: bool = False
    rate_limited_share: float = 0
    outage: bool = False
    # The next `hangs` calls take `hang_seconds`.
    hangs: int = 0
    hang_seconds: float = 60


class _Server:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.in_flight = 0
        self.random = random.Random(seed)
        self.behaviour = Behaviour()
        self.answered: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()

    async def complete(self, request: web.Request) -> web.Response:
        behaviour = self.behaviour
        call = Call(request.path, {}, await request.json())
        prompt = call.prompt
        if behaviour.outage:
            self.counts["unavailable"] += 1
            return web.json_response({"error": {"message": "down"}}, status=503)
        if self.random.random() < behaviour.rate_limited_share:
            self.counts["rate_limited"] += 1
            return web.json_response({"error": {"message": "slow down"}}, status=429, headers={"retry-after-ms": "300"})
        reply = self._varied(reply_to(prompt)) if behaviour.vary else reply_to(prompt)
        self.counts["first_call_at"] = self.counts["first_call_at"] or time.monotonic()
        self.in_flight += 1
        self.counts["most_in_flight"] = max(self.counts["most_in_flight"], self.in_flight)
        try:
            await asyncio.sleep(self._delay())
        finally:
            self.in_flight -= 1
        self.counts["calls"] += 1
        self.counts["judge_calls"] += judge.is_asked(prompt)
        self.counts["reply_characters"] += len(reply)
        self.answered.update(extraction.texts(prompt))
        if not call.body.get("stream"):
            return web.json_response(chat_reply(call, Say(reply)))
        content_type, events = stream_events(call, Say(reply))
        return web.Response(body="".join(events).encode(), content_type=content_type)

    def _delay(self) -> float:
        behaviour = self.behaviour
        if behaviour.hangs:
            behaviour.hangs -= 1
            self.counts["hung"] += 1
            return behaviour.hang_seconds
        return behaviour.latency * self.random.lognormvariate(-(behaviour.tail**2) / 2, behaviour.tail)

    def _varied(self, reply: str) -> str:
        if not reply.startswith('{"message_1"'):
            return reply
        found = json.loads(reply)
        for answer in found.values():
            answer["facts"] = [
                fact | self.random.choice(({}, {}, {"status": "unsure"}))
                for fact in answer["facts"]
                if self.random.random() < 0.8
            ]
        return json.dumps(found)

    async def control(self, request: web.Request) -> web.Response:
        changes = await request.json()
        if changes.pop("reset", False):
            self.random.seed(self.seed)
            self.behaviour, self.answered, self.counts = Behaviour(), Counter(), Counter()
        vars(self.behaviour).update(changes)
        totals = {"fragments": self.answered.total(), "repeated": self.answered.total() - len(self.answered)}
        return web.json_response({**self.counts, **totals})


async def _serve(seed: int) -> None:
    server, app = _Server(seed), web.Application(client_max_size=2**24)
    app.add_routes([web.post("/v1/chat/completions", server.complete), web.post("/control", server.control)])
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(runner.addresses[0][1], flush=True)
    # Until the parent goes.
    await asyncio.to_thread(sys.stdin.read)


class StubModel:
    """Each version has its own, which reads that version's prompts and finds the same facts."""

    def __init__(self, seed: int = 0, checkout: Checkout | None = None) -> None:
        self._seed = seed
        self._checkout = checkout or Checkout()

    def __enter__(self) -> Self:
        folder, python = self._checkout
        command = [python, "-m", __name__, str(self._seed)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder)
        self._address = f"http://127.0.0.1:{int(self._process.stdout.readline())}"
        self.base_url = f"{self._address}/v1"
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def set(self, **behaviour: Any) -> Counter[str]:
        """Changes fields of `Behaviour`, after starting afresh if `reset` is true. Returns the counts so far."""
        return Counter(httpx.post(f"{self._address}/control", json=behaviour, timeout=60, trust_env=False).json())


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
