"""The client for code that is not asynchronous. It runs a `Client` on an event loop in a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from factmill.streams.client.client import Client, MessageT
from factmill.streams.client.subscription import MessageT_co, Subscription, Update
from factmill.streams.config.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Client, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["BlockingClient", P], T]:
    @wraps(method)
    def call(self: "BlockingClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(method(self._client, *args, **kwargs))

    return call


class BlockingClient:
    """`Client`, with the same arguments and methods. Use it with `with`. Any number of threads may share it."""

    def __init__(self, settings: Settings | None = None, *, timeout: float = 180, **overrides: Any) -> None:
        self._client = Client(settings, timeout=timeout, **overrides)
        self.settings = self._client.settings
        self._loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        if self._loop:
            raise RuntimeError("This client is already open.")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_serve, args=[self._loop], name="factmill-client", daemon=True)
        self._thread.start()
        try:
            self._run(self._client.__aenter__())
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._run(self._client.__aexit__())
        finally:
            self._stop()

    send_fragments = _blocking(Client.send_fragments)
    send_facts = _blocking(Client.send_facts)
    send_documents = _blocking(Client.send_documents)
    send_links = _blocking(Client.send_links)
    add = _blocking(Client.add)
    extract = _blocking(Client.extract)
    resolve_dates = _blocking(Client.resolve_dates)
    forget = _blocking(Client.forget)
    merge_entities = _blocking(Client.merge_entities)
    split_entity = _blocking(Client.split_entity)
    reject_claim = _blocking(Client.reject_claim)
    correct_claim = _blocking(Client.correct_claim)
    pin_claim = _blocking(Client.pin_claim)
    undo_curation = _blocking(Client.undo_curation)
    curations = _blocking(Client.curations)
    search = _blocking(Client.search)
    profile = _blocking(Client.profile)
    claims = _blocking(Client.claims)
    get_claim = _blocking(Client.get_claim)
    export = _blocking(Client.export)

    @wraps(Client.subscribe)
    def subscribe(
        self, *types: type[MessageT], consumer_group: str | None = None, from_start: bool = True, follow: bool = True
    ) -> "BlockingSubscription[MessageT]":
        updates = self._client.subscribe(*types, consumer_group=consumer_group, from_start=from_start, follow=follow)
        return BlockingSubscription(self, updates)

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            call.close()
            raise RuntimeError("The client is not open. Use it inside `with BlockingClient() as client:`.")
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C it would otherwise go on running.
            future.cancel()

    def _stop(self) -> None:
        if loop := self._loop:
            self._loop = None
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # On leaving, the runner cancels the calls that are left, so that no other thread waits for ever.
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()


class BlockingSubscription(Generic[MessageT_co]):
    """A `Subscription` for `with` and `for`."""

    def __init__(self, client: BlockingClient, updates: Subscription[MessageT_co]) -> None:
        self._run = client._run
        self._updates = updates

    def __enter__(self) -> Self:
        self._run(self._updates.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Update[MessageT_co]:
        try:
            return self._run(self._updates.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def commit(self) -> None:
        self._run(self._updates.commit())

    def close(self) -> None:
        self._run(self._updates.close())
