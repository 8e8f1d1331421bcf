"""How servers differ, and what their errors mean. Both are tables."""

import math
import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from factmill.agents.llm.errors import (
    BadRequest,
    CutOff,
    LLMError,
    Misconfigured,
    RateLimited,
    Refused,
    TooLong,
    Unavailable,
)


@dataclass(frozen=True, slots=True)
class Dialect:
    """The form of request that a server takes."""

    path: str
    # The reply's shape is enforced, only its syntax is, or the prompt alone asks for it.
    output: Literal["schema", "json", "text"] = "schema"
    token_field: str = "max_tokens"
    temperature: bool = True
    system_role: bool = True
    cache_marks: bool = True


@dataclass(frozen=True, slots=True)
class _Quirk:
    """On such an error, a dialect whose `field` is `refused` tries `instead`."""

    pattern: str
    field: str
    refused: Any
    instead: Any
    statuses: Container[int] = (400, 422)


_UNKNOWN = r"(?=.*(unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not permitted|not allowed|instead))"
_FORMAT = r"response_format|json_schema|json_object|output_config|output_format|structured.output|\bformat\b"
_NO_SUCH_PATH = r"(?!.*model)"

_QUIRKS = (
    _Quirk(_UNKNOWN + r".*\bmax_tokens", "token_field", "max_tokens", "max_completion_tokens"),
    _Quirk(_UNKNOWN + r".*max_completion_tokens", "token_field", "max_completion_tokens", "max_tokens"),
    _Quirk(r".*temperature", "temperature", True, False),
    _Quirk(r".*cache_control", "cache_marks", True, False),
    _Quirk(_UNKNOWN + r"(?=.*system).*role", "system_role", True, False, (400, 422, 500)),
    _Quirk(rf".*({_FORMAT})", "output", "schema", "json"),
    _Quirk(rf".*({_FORMAT})", "output", "json", "text"),
    _Quirk(_UNKNOWN + rf".*({_FORMAT})", "output", "schema", "json", (500, 501)),
    _Quirk(_UNKNOWN + rf".*({_FORMAT})", "output", "json", "text", (500, 501)),
    _Quirk(_NO_SUCH_PATH, "path", "/chat/completions", "/v1/chat/completions", (404,)),
    _Quirk(_NO_SUCH_PATH, "path", "/api/chat", "/v1/chat/completions", (404,)),
)

_NO_QUOTA = r"insufficient_quota|spend_limit_reached|billing_(error|hard_limit|not_active)|credit balance is too low"
_BAD_SCHEMA = r"invalid[_ ](json[_ ])?schema|format\.schema|schema (is too|conversion failed)|additionalProperties"
_NO_MODEL = r"model_not_found|model\b.{0,120}(not found|does not exist)|(unknown|invalid) model"
_OVERFLOW = (
    r"context[_ ](length|size|window)|prompt is too long|maximum context|too many tokens|request too large"
    r"|longer than the (maximum|context)"
)
_CHECK_KEY = "Check the key in FACTMILL_API_KEY{or_variable}."
_CHECK_MODEL = "Check the model's name in FACTMILL_MODEL, and FACTMILL_BASE_URL."
_TOP_UP = "The account has no quota left: add credit, or raise its spending limit."

# The first row that matches decides: statuses, a pattern in the body, the kind of failure, and the fix.
_FAULTS: tuple[tuple[Container[int], str, type[LLMError], str], ...] = (
    ((401,), "", Misconfigured, _CHECK_KEY),
    ((402,), "", Misconfigured, _TOP_UP),
    ((400, 403, 429), _NO_QUOTA, Misconfigured, _TOP_UP),
    ((400, 422), _BAD_SCHEMA, Misconfigured, "The reply schema was refused: choose another model or server."),
    ((400, 403, 404), _NO_MODEL, Misconfigured, _CHECK_MODEL),
    ((404, 405), "", Misconfigured, _CHECK_MODEL),
    ((407,), "", Misconfigured, "Check the proxy's user name and password in HTTPS_PROXY."),
    (range(300, 400), "", Misconfigured, "Set FACTMILL_BASE_URL to the address that it redirects to."),
    ((413,), "", TooLong, ""),
    # OpenAI's answer to one request that is larger than a whole minute's allowance.
    ((429,), "request too large", TooLong, ""),
    ((429,), "", RateLimited, ""),
    ((400, 422, 500), _OVERFLOW, TooLong, ""),
    ((400,), "could not finish the message", CutOff, ""),
    ((400,), "content_(filter|policy)|invalid_prompt", Refused, ""),
    # A firewall or a moderator can answer 403 for one text, so this is not yet known to be the key.
    ((403,), "", BadRequest, _CHECK_KEY),
    ((408, 409, 425), "", Unavailable, ""),
    (range(400, 500), "", BadRequest, "Check FACTMILL_MODEL, FACTMILL_BASE_URL and FACTMILL_MAX_TOKENS."),
)


def adapt(dialect: Dialect, status: int, body: str) -> Dialect | None:
    """The dialect to try after this error, if the error names something that can be left out or renamed."""
    if re.search(f"{_BAD_SCHEMA}|{_OVERFLOW}", body, re.IGNORECASE):
        return None
    for quirk in _QUIRKS:
        applies = status in quirk.statuses and getattr(dialect, quirk.field) == quirk.refused
        if applies and re.match(quirk.pattern, body, re.IGNORECASE | re.DOTALL):
            return replace(dialect, **{quirk.field: quirk.instead})
    return None


def classify(status: int, body: str) -> tuple[type[LLMError], str]:
    """The kind of failure, and what an operator should do if it proves to be the set-up's."""
    for statuses, pattern, kind, fix in _FAULTS:
        if status in statuses and re.search(pattern, body, re.IGNORECASE):
            return kind, fix
    return Unavailable, ""


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for, in any of its three forms."""
    for name, read in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
    ):
        try:
            seconds: float = read(headers[name])
        except (KeyError, ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None
