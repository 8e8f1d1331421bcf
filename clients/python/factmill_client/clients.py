"""The two clients. They differ only in how they wait."""

import asyncio
import itertools
import os
import random
import time
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json, to_jsonable_python

from factmill_client import calls
from factmill_client.calls import Call

P = ParamSpec("P")
T = TypeVar("T")

_USUAL_URL = "http://127.0.0.1:8484"
# So that the server's own 504, which says more, comes first.
_MARGIN_SECONDS = 15
_CONNECT_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 8


class FactmillError(Exception):
    """`code` is the reply's `error_code`. If no reply came, it is `UNAVAILABLE` or `TIMEOUT`, and `status` is None."""

    def __init__(self, code: str, message: str, status: int | None = None, details: dict[str, Any] | None = None):
        super().__init__(code, message, status, details)
        self.code, self.message, self.status, self.details = code, message, status, details or {}

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class _Problem(BaseModel):
    error_code: str
    message: str
    details: dict[str, Any] = {}


class _ErrorReply(BaseModel):
    error: _Problem


class _Base:
    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        if not (key := (key or os.environ.get("FACTMILL_KEY", "")).strip()):
            raise ValueError("Give a key, or set FACTMILL_KEY. `factmill keys create` makes one.")
        self._url = (url or os.environ.get("FACTMILL_URL") or _USUAL_URL).rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._timeout, self._retries = timeout, retries

    def _request(self, call: Call[Any]) -> dict[str, Any]:
        query = {**call.query, "timeout": self._timeout if call.waits else None}
        return {
            "method": call.method,
            "url": self._url + call.path,
            "params": to_jsonable_python({name: value for name, value in query.items() if value is not None}),
            "content": None if call.body is None else to_json(call.body),
            "headers": {**self._headers, **call.headers},
            "timeout": httpx.Timeout(self._timeout + _MARGIN_SECONDS, connect=_CONNECT_SECONDS),
        }

    def _pause(self, outcome: httpx.Response | httpx.TransportError, attempt: int) -> float:
        """The seconds until the next try. Raises FactmillError if there is to be none."""
        if isinstance(outcome, httpx.Response):
            error, asked = _error_in(outcome), outcome.headers.get("Retry-After", "")
        else:
            code = "TIMEOUT" if isinstance(outcome, httpx.ReadTimeout) else "UNAVAILABLE"
            error, asked = FactmillError(code, f"{self._url} did not answer: {outcome!r}"), ""
        if error.code not in ("UNAVAILABLE", "RATE_LIMITED") or attempt >= self._retries:
            raise error
        seconds = max(int(asked) if asked.isdigit() else 0, 0.5 * 2.0**attempt)
        return min(seconds, _LONGEST_PAUSE_SECONDS) + random.random() / 4


def _error_in(response: httpx.Response) -> FactmillError:
    try:
        problem = _ErrorReply.model_validate_json(response.content).error
    except ValidationError:
        # From a proxy.
        code = {429: "RATE_LIMITED", 502: "UNAVAILABLE", 503: "UNAVAILABLE", 504: "TIMEOUT"}.get(response.status_code)
        return FactmillError(code or "UNKNOWN", f"HTTP {response.status_code}, not from factmill", response.status_code)
    return FactmillError(problem.error_code, problem.message, response.status_code, problem.details)


def _reply(call: Call[T], response: httpx.Response) -> T:
    return cast(T, call.reply.model_validate_json(response.content) if issubclass(call.reply, BaseModel) else None)


def _blocking(describe: Callable[P, Call[T]]) -> Callable[Concatenate["Factmill", P], T]:
    @wraps(describe)
    def method(self: "Factmill", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request = self._request(call := describe(*args, **kwargs))
        for attempt in itertools.count():
            try:
                if (response := self._http.request(**request)).is_success:
                    break
                time.sleep(self._pause(response, attempt))
            except httpx.TransportError as error:
                time.sleep(self._pause(error, attempt))
        return _reply(call, response)

    return method


def _awaited(describe: Callable[P, Call[T]]) -> Callable[Concatenate["AsyncFactmill", P], Coroutine[Any, Any, T]]:
    @wraps(describe)
    async def method(self: "AsyncFactmill", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request = self._request(call := describe(*args, **kwargs))
        for attempt in itertools.count():
            try:
                if (response := await self._http.request(**request)).is_success:
                    break
                await asyncio.sleep(self._pause(response, attempt))
            except httpx.TransportError as error:
                await asyncio.sleep(self._pause(error, attempt))
        return _reply(call, response)

    return method


class Factmill(_Base):
    """Threads may share it. `url` and `key` default to `FACTMILL_URL` and `FACTMILL_KEY`.

    `timeout` is the seconds for which a write waits for the pipeline. A request that meets an outage or the rate limit
    is tried up to `retries` more times, which never doubles a record.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 4,
        http: httpx.Client | None = None,
    ) -> None:
        super().__init__(url, key, timeout, retries)
        self._http = http or httpx.Client()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    add = _blocking(calls.add)
    search = _blocking(calls.search)
    profile = _blocking(calls.profile)
    claims = _blocking(calls.claims)
    get_claim = _blocking(calls.get_claim)
    correct_claim = _blocking(calls.correct_claim)
    reject_claim = _blocking(calls.reject_claim)
    pin_claim = _blocking(calls.pin_claim)
    curations = _blocking(calls.curations)
    undo_curation = _blocking(calls.undo_curation)
    forget = _blocking(calls.forget)
    forget_group = _blocking(calls.forget_group)
    export = _blocking(calls.export)


class AsyncFactmill(_Base):
    """`Factmill`, with the same arguments, and the same methods to be awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 4,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        super().__init__(url, key, timeout, retries)
        self._http = http or httpx.AsyncClient()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    add = _awaited(calls.add)
    search = _awaited(calls.search)
    profile = _awaited(calls.profile)
    claims = _awaited(calls.claims)
    get_claim = _awaited(calls.get_claim)
    correct_claim = _awaited(calls.correct_claim)
    reject_claim = _awaited(calls.reject_claim)
    pin_claim = _awaited(calls.pin_claim)
    curations = _awaited(calls.curations)
    undo_curation = _awaited(calls.undo_curation)
    forget = _awaited(calls.forget)
    forget_group = _awaited(calls.forget_group)
    export = _awaited(calls.export)
