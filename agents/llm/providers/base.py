"""What the providers share: keys, one exchange over HTTP, and learning a server's dialect."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

import structlog
from pydantic_core import from_json, to_json

from factmill.agents.llm.adapter import ChatModel, LLMConfig, Prompt, Reply, estimate_tokens, progress_listener
from factmill.agents.llm.errors import BadRequest, CutOff, LLMError, Misconfigured, Unavailable
from factmill.agents.llm.providers.endpoint import Endpoint, redact
from factmill.agents.llm.providers.quirks import Dialect, adapt, asked_wait, blames_max_tokens, classify, status_in_body
from factmill.agents.llm.providers.streaming import ReplyReader, Transcript
from factmill.agents.llm.replies.schema import inline
from factmill.schemas import Usage

log = structlog.get_logger()

_LONGEST_ERROR = 4000
_LONGEST_DETAIL = 300
# What reading JSON of the wrong shape raises.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True, slots=True)
class _ErrorResponse:
    status: int
    headers: Mapping[str, str]
    text: str


class Provider(ChatModel):
    """A subclass gives the wire format. Close it with `aclose`, or use it with `async with`."""

    reports_progress = True
    default_url: ClassVar[str]
    # The provider's usual variable. Its key goes to `default_url`'s host and nowhere else.
    key_variable: ClassVar[str | None] = None
    if_unreachable: ClassVar[str] = "Check FACTMILL_BASE_URL, that the server is running, and the network."
    if_no_model: ClassVar[str] = "Check the model's name in FACTMILL_MODEL, and FACTMILL_BASE_URL."

    def __init__(self, config: LLMConfig) -> None:
        self.config = config
        url = config.base_url or self.default_url
        self._is_official = urlsplit(url)[:2] == urlsplit(self.default_url)[:2]
        self._variable = self.key_variable if self._is_official else None
        self._key = (config.api_key or os.environ.get(self._variable or "") or "").strip()
        self._endpoint = Endpoint(url, self._headers(self._key), self.if_unreachable)
        self._dialect = self._first_dialect(urlsplit(url).path.rstrip("/").endswith("/v1"))
        self._has_answered = False

    @abstractmethod
    def _first_dialect(self, url_has_version: bool) -> Dialect: ...

    @abstractmethod
    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]: ...

    @abstractmethod
    def _reply(self, answer: dict[str, Any]) -> Reply:
        """Raises LLMError for an answer that is refused or incomplete."""

    @abstractmethod
    def _transcript(self, dialect: Dialect) -> Transcript: ...

    def _headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _effort(self, dialect: Dialect) -> str | None:
        return None if dialect.effort == "off" else self.config.reasoning_effort

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        self._check_key()
        tried = [self._dialect]
        while True:
            dialect = tried[-1] if progress_listener.get() else replace(tried[-1], stream=False)
            sent = prompt if dialect.schema_refs or not prompt.schema else replace(prompt, schema=inline(prompt.schema))
            body = to_json(self._request(sent, dialect, temperature, max_tokens))
            answer = await self._exchange(prompt, dialect, body, timeout_seconds)
            if not isinstance(answer, _ErrorResponse):
                break
            failure = self._failure(answer)
            adapted = adapt(tried[-1], answer.status, answer.text) or self._plainer(dialect, prompt, answer, failure)
            if adapted is None or adapted in tried:
                raise failure
            tried.append(adapted)
        # Remembered only once it has worked, since an error may merely echo a record's words.
        self._has_answered = True
        if len(tried) > 1 and self._dialect != tried[-1]:
            self._dialect = tried[-1]
            log.debug("adapted to the model server", dialect=str(self._dialect))
        try:
            return self._reply(answer)
        except _MALFORMED:
            raise self._no_chat_reply(to_json(answer)) from None

    async def _exchange(self, prompt: Prompt, dialect: Dialect, body: bytes, timeout_seconds: float) -> Any:
        """The server's answer as parsed JSON, or an `_ErrorResponse`."""
        transcript = self._transcript(dialect)
        async with self._endpoint.post(dialect.path, body, timeout_seconds) as response:
            if not response.is_success:
                start = b""
                async for chunk in response.aiter_bytes():
                    if len(start := start + chunk) > _LONGEST_ERROR:
                        break
                return _ErrorResponse(response.status_code, response.headers, _start_of(start))
            reader = ReplyReader(transcript, response.headers.get("content-type", ""))
            try:
                async for chunk in response.aiter_bytes():
                    reader.feed(chunk)
                answer = reader.finish()
            except CutOff as failure:
                # The server counts tokens at a reply's end, and charges for a stopped one all the same.
                failure.usage = Usage(input_tokens=estimate_tokens(prompt), output_tokens=transcript.length // 4)
                raise
            except _MALFORMED:
                raise self._no_chat_reply(bytes(reader.unread)) from None
        if answer is None:
            raise Unavailable(f"{self._endpoint.host} broke off its reply")
        if status := status_in_body(answer):
            return _ErrorResponse(status, response.headers, _start_of(to_json(answer)))
        return answer

    def _plainer(self, dialect: Dialect, prompt: Prompt, response: _ErrorResponse, failure: LLMError) -> Dialect | None:
        """A strict server may refuse the optional fields without naming them."""
        is_unexplained = isinstance(failure, BadRequest) and not failure.blames_max_tokens
        if self._has_answered or not is_unexplained or response.status not in (400, 422):
            return None
        if dialect.effort != "off" and self.config.reasoning_effort:
            return replace(dialect, effort="off")
        if dialect.schema_refs and prompt.schema and "$defs" in prompt.schema:
            return replace(dialect, schema_refs=False)
        return replace(dialect, stream=False) if dialect.stream else None

    def _no_chat_reply(self, body: bytes) -> Unavailable:
        message = f"{self._endpoint.host} answered, but not with a chat reply"
        return Unavailable(message, detail=self._detail(_start_of(body)))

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

    def _failure(self, response: _ErrorResponse) -> LLMError:
        text = response.text
        kind, fix = classify(response.status, text)
        return kind(
            f"{self._endpoint.host} answered {response.status} for the model {self.config.model}",
            detail=self._detail(text),
            fix=fix.format(or_variable=f" or {self._variable}" if self._variable else "", if_no_model=self.if_no_model),
            wait=asked_wait(response.headers, text),
            blames_max_tokens=blames_max_tokens(response.status, text),
        )

    def _detail(self, text: str) -> str:
        """The server's own message, on one line and without the key."""
        try:
            error = from_json(text)
            # Gemini's compatible API puts its error in a list.
            error = error[0] if isinstance(error, list) else error
            error = error.get("error") or error
            if isinstance(error, dict):
                code = error.get("code") or error.get("error_code") or error.get("type")
                error = f"{error['message']} ({code})" if isinstance(code, str) else error["message"]
            text = str(error)
        except (ValueError, LookupError, AttributeError):
            pass
        words = "".join(c if c.isprintable() else " " for c in redact(text, self._key)).split()
        return " ".join(words)[:_LONGEST_DETAIL]


def _start_of(body: bytes) -> str:
    return body[:_LONGEST_ERROR].decode(errors="replace")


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
