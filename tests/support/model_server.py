"""A model server on loopback that speaks OpenAI's, Anthropic's and Ollama's protocols, and can be scripted."""

import asyncio
import inspect
import json
import socket
from collections import deque
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.fake_model import reply_to
from tests.support.replies import extraction
from tests.support.wire import chat_reply, stream_events


@dataclass
class Say:
    """A chat reply in the caller's protocol, streamed if the caller asks for that."""

    text: str
    cut_off: bool = False
    reasoning_tokens: int = 0
    # In a stream: the seconds after each piece of the text, and the number of pieces after which it hangs.
    pause: float = 0
    hangs_after: int | None = None


@dataclass
class Raw:
    """A response as it is. A body that is not text is sent as JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def failure(status, message="failed", headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


# Never answers.
HANG = object()
# Closes the connection with no response.
DROP = object()


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        system = [block["text"] for block in self.body.get("system", [])]
        return "\n\n".join([*system, *(message["content"] for message in self.body["messages"])])

    @property
    def schema(self):
        openai = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        anthropic = self.body.get("output_config", {}).get("format", {}).get("schema")
        return openai or anthropic or self.body.get("format")

    @property
    def texts(self):
        """The fragments that it asks about."""
        return extraction.texts(self.prompt)


class ModelServer:
    """Use it with `async with`. Each call takes the next of `script`, else what `rule(call)` gives.

    An answer is text, `Say`, `Raw`, `HANG`, `DROP`, or None for the fake model's. `rule` may be async.
    """

    def __init__(self, *script, rule=None, port=0, streams=True, one_at_a_time=False):
        self.script = deque(script)
        self.rule = rule
        self.streams = streams
        self._turn = asyncio.Lock() if one_at_a_time else nullcontext()
        self.pieces_sent = 0
        # Bound at once, so that until it is entered its address refuses connections and is nobody else's.
        self._socket = _bound(port)
        self.port = self._socket.getsockname()[1]
        self.calls = []
        self.in_flight = 0
        self.most_in_flight = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def settings(self, provider="openai"):
        """The settings that point factmill here."""
        return {"model": f"{provider}:fake", "base_url": self.url + ("/v1" if provider == "openai" else "")}

    async def __aenter__(self):
        """It keeps its port when it is left and entered again."""
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=1024).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        self._socket = _bound(self.port)

    def __del__(self):
        self._socket.close()

    async def _handle(self, request):
        call = Call(request.path, dict(request.headers), json.loads(await request.content.read()))
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            async with self._turn:
                return await self._answer(request, call)
        finally:
            self.in_flight -= 1

    async def _answer(self, request, call):
        answer = self.script.popleft() if self.script else self.rule and self.rule(call)
        answer = await answer if inspect.isawaitable(answer) else answer
        if answer is HANG:
            await asyncio.Event().wait()
        if answer is DROP:
            request.transport.close()
            return web.Response()
        if not isinstance(answer, Raw):
            answer = reply_to(call.prompt) if answer is None else answer
            say = answer if isinstance(answer, Say) else Say(answer)
            if self.streams and call.body.get("stream"):
                return await self._stream(request, call, say)
            answer = Raw(200, chat_reply(call, say))
        text = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
        headers = {"Content-Type": "application/json"} | answer.headers
        return web.Response(status=answer.status, body=text.encode(), headers=headers)

    async def _stream(self, request, call, say):
        content_type, events = stream_events(call, say)
        if not say.pause and say.hangs_after is None:
            return web.Response(body="".join(events).encode(), content_type=content_type)
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        with suppress(ConnectionError):
            for number, event in enumerate(events):
                if number == say.hangs_after:
                    await asyncio.Event().wait()
                await response.write(event.encode())
                self.pieces_sent += 1
                await asyncio.sleep(say.pause)
        return response


def _bound(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind(("127.0.0.1", port))
    return bound
