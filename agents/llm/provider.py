"""What the providers share: keys, one exchange over HTTP, and learning a server's dialect."""

import os
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

import structlog
from pydantic_core import from_json, to_json

from factmill.agents.llm.adapter import ChatModel, LLMConfig, Prompt, Reply
from factmill.agents.llm.endpoint import Endpoint, Response, redact
from factmill.agents.llm.errors import LLMError, Misconfigured, Unavailable
from factmill.agents.llm.quirks import Dialect, adapt, asked_wait, classify

log = structlog.get_logger()

_LONGEST_ERROR = 4000
_LONGEST_DETAIL = 300


class Provider(ChatModel):
    """A subclass gives the wire format. Close it with `aclose`, or use it with `async with`."""

    default_url: ClassVar[str]
    # The provider's usual variable. Its key goes to `default_url`'s host and nowhere else.
    key_variable: ClassVar[str | None] = None

    def __init__(self, config: LLMConfig) -> None:
        self._config = config
        url = config.base_url or self.default_url
        self._is_official = urlsplit(url)[:2] == urlsplit(self.default_url)[:2]
        self._variable = self.key_variable if self._is_official else None
        self._key = (config.api_key or os.environ.get(self._variable or "") or "").strip()
        self._endpoint = Endpoint(url, self._headers(self._key))
        self._dialect = self._first_dialect(urlsplit(url).path.rstrip("/").endswith("/v1"))

    @abstractmethod
    def _first_dialect(self, url_has_version: bool) -> Dialect: ...

    @abstractmethod
    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]: ...

    @abstractmethod
    def _reply(self, answer: dict[str, Any]) -> Reply:
        """Raises LLMError for an answer that is refused or incomplete."""

    def _headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        self._check_key()
        tried = [self._dialect]
        while True:
            body = to_json(self._request(prompt, tried[-1], temperature, max_tokens))
            response = await self._endpoint.post(tried[-1].path, body, timeout_seconds)
            if 200 <= response.status < 300:
                break
            text = response.body[:_LONGEST_ERROR].decode(errors="replace")
            if (adapted := adapt(tried[-1], response.status, text)) is None or adapted in tried:
                raise self._failure(response, text)
            tried.append(adapted)
        # Remembered only once it has worked, since an error may merely echo a record's words.
        if len(tried) > 1 and self._dialect != tried[-1]:
            self._dialect = tried[-1]
            log.info("adapted to the model server", dialect=str(self._dialect))
        try:
            return self._reply(from_json(response.body))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unavailable(
                f"{self._endpoint.host} answered {response.status}, but not with a chat reply",
                detail=self._detail(response.body[:_LONGEST_ERROR].decode(errors="replace")),
            ) from None

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _check_key(self) -> None:
        if self._variable and not self._key:
            raise Misconfigured(f"{self._endpoint.host} needs a key. Set FACTMILL_API_KEY or {self._variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise Misconfigured("The key holds a character that no key has. Check FACTMILL_API_KEY.")

    def _failure(self, response: Response, text: str) -> LLMError:
        kind, fix = classify(response.status, text)
        return kind(
            f"{self._endpoint.host} answered {response.status} for the model {self._config.model}",
            detail=self._detail(text),
            fix=fix.format(or_variable=f" or {self._variable}" if self._variable else ""),
            wait=asked_wait(response.headers),
        )

    def _detail(self, text: str) -> str:
        """The server's own message, on one line and without the key."""
        try:
            error = from_json(text)
            error = error.get("error") or error
            if isinstance(error, dict):
                code = error.get("code") or error.get("error_code") or error.get("type")
                error = f"{error['message']} ({code})" if isinstance(code, str) else error["message"]
            text = str(error)
        except (ValueError, LookupError, AttributeError):
            pass
        words = "".join(c if c.isprintable() else " " for c in redact(text, self._key)).split()
        return " ".join(words)[:_LONGEST_DETAIL]


def chat_messages(prompt: Prompt, dialect: Dialect) -> list[dict[str, str]]:
    if not dialect.system_role:
        prompt = replace(prompt, system="", user=prompt.text)
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    return [*system, {"role": "user", "content": prompt.user}]


def count(fields: Any, *path: str) -> int:
    """A token count deep in an answer; 0 if the server leaves it out or gives something else."""
    for name in path:
        fields = fields.get(name) if isinstance(fields, dict) else None
    return fields if type(fields) is int and 0 <= fields < 2**31 else 0
