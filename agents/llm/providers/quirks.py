"""How servers differ, and what their errors mean. Both are tables."""

import math
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from factmill.agents.core import clock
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
    schema_refs: bool = True
    stream: bool = True
    stream_usage: bool = True
    # Reasoning is set by a level such as "low", can only be switched on or off, or is not mentioned.
    effort: Literal["level", "switch", "off"] = "level"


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
# OpenAI's refusal of a temperature may mention reasoning too.
_EFFORT = r"(?!.*temperature).*(effort|\bthink(ing)?\b|\breasoning\b|output_config(?!\.))"
_NO_SUCH_PATH = r"(?!.*model)"

_QUIRKS = (
    _Quirk(_UNKNOWN + r".*\bmax_tokens", "token_field", "max_tokens", "max_completion_tokens"),
    _Quirk(_UNKNOWN + r".*max_completion_tokens", "token_field", "max_completion_tokens", "max_tokens"),
    _Quirk(r".*think value", "effort", "level", "switch", (400, 500)),
    _Quirk(_EFFORT, "effort", "level", "off"),
    _Quirk(_EFFORT, "effort", "switch", "off"),
    _Quirk(r".*(stream_options|include_usage)", "stream_usage", True, False),
    _Quirk(r".*\bstream(ing)?\b", "stream", True, False, (400, 422, 501)),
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

_NO_QUOTA = (
    r"insufficient_quota|spend_limit_reached|billing_(error|hard_limit|not_active)|credit balance is too low"
    r"|reached your specified (\w+ )?API usage limits"
)
# Gemini's answer when the account's plan does not include the model.
_ZERO_QUOTA = r'\blimit: 0\b(?!\.\d)|"quota_?(limit_)?value": *"?0\b'
_BAD_KEY = r"API[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect)[_ ]api[_ ]key"
_BAD_SCHEMA = r"invalid[_ ](json[_ ])?schema|format\.schema|schema (is too|conversion failed)|additionalProperties"
# A valid schema that exceeds one provider's own limits, as a large batch or ontology can.
_DEMANDING_SCHEMA = (
    r"(schema|grammar) is too (complex|large)|too many (optional )?parameters|property keys should match"
)
_NO_MODEL = r"model_not_found|model\b.{0,120}(not found|does not exist)|(unknown|invalid) model"
_OVERFLOW = (
    r"context[_ ](length|size|window)|prompt is too long|maximum context|too many tokens|request too large"
    r"|longer than the (maximum|context)"
)
_TOO_MANY_TOKENS = re.compile(
    r"(?=.*max_(completion_|new_|output_)?tokens)"
    r".*(too (large|high|big)|at most|less than|exceed|maximum|valid range|\d (>|\\u003e) \d|<=)"
    r"|.*\d (in|for) the (completion|output)",
    re.IGNORECASE | re.DOTALL,
)
_WAIT_IN_BODY = re.compile(r'(?:"retryDelay": *"|(?:retry|try again) in )(\d+(?:\.\d+)?)(m?s)\b', re.IGNORECASE)
# The statuses that Anthropic and OpenAI would have given, had the error come before the stream began.
_STATUS_OF_TYPE = {"rate_limit_error": 429, "rate_limit_exceeded": 429, "invalid_request_error": 400}
_CHECK_KEY = "Check the key in FACTMILL_API_KEY{or_variable}."
_CHECK_MODEL = "{if_no_model}"
_TOP_UP = "The account has no quota left: add credit, or raise its spending limit."

# The first row that matches decides: statuses, a pattern in the body, the kind of failure, and the fix.
_FAULTS: tuple[tuple[Container[int], str, type[LLMError], str], ...] = (
    ((401,), "", Misconfigured, _CHECK_KEY),
    ((402,), "", Misconfigured, _TOP_UP),
    ((400, 403, 429), _NO_QUOTA, Misconfigured, _TOP_UP),
    ((429,), _ZERO_QUOTA, Misconfigured, "The account has no quota for this model: enable billing, or choose another."),
    ((400,), _BAD_KEY, Misconfigured, _CHECK_KEY),
    ((500,), "requires more system memory", Unavailable, "Lower FACTMILL_CONTEXT_WINDOW, or choose a smaller model."),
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
    if dialect.schema_refs and status in (400, 422, 500) and re.search(r"\$ref|\$defs|#/", body):
        return replace(dialect, schema_refs=False)
    if dialect.output == "schema" and status == 400 and re.search(_DEMANDING_SCHEMA, body, re.IGNORECASE):
        return replace(dialect, output="json")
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


def blames_max_tokens(status: int, body: str) -> bool:
    if status in (413, 429):
        # OpenAI and Groq count `max_tokens` towards a minute's allowance. A proxy's 413 speaks of no tokens.
        return "request too large" in body.lower() and (status == 429 or "token" in body.lower())
    return status in (400, 422) and bool(_TOO_MANY_TOKENS.match(body))


def status_in_body(answer: Any) -> int | None:
    """The status that an error stands for when it comes with 200, as OpenRouter's do and as all do in a stream."""
    answer = answer[0] if isinstance(answer, list) and answer else answer
    if not isinstance(answer, dict) or not (error := answer.get("error")):
        return None
    if not isinstance(error, dict):
        return 500
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return _STATUS_OF_TYPE.get(code) or _STATUS_OF_TYPE.get(str(error.get("type")), 500)


def asked_wait(headers: Mapping[str, str], body: str = "") -> float | None:
    """The seconds that the server asks for, in a header or else in its error."""
    for name, read in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - clock.unix_time()),
    ):
        try:
            seconds: float = read(headers[name])
        except (KeyError, ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    if found := _WAIT_IN_BODY.search(body):
        return float(found[1]) / (1000 if found[2].lower() == "ms" else 1)
    return None
