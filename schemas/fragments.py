"""A fragment: one chat turn, note or block of a document."""

import json
import re
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from factmill.schemas.asserted import Asserted
from factmill.schemas.base import Origin, digest
from factmill.schemas.curation import Curation
from factmill.schemas.errors import ErrorCode, RecordError, describe_problems
from factmill.schemas.fields import Identifier, Input, Text, Timestamp, ZoneName, as_identifier, as_keyword
from factmill.schemas.limits import check_values
from factmill.schemas.requests import Request, is_nameless_user
from factmill.schemas.timestamps import parse_timestamp

__all__ = ["BlockRef", "ClaimSummary", "Fragment", "FragmentSource", "MemoryFragment", "Role", "Tier"]

ModelT = TypeVar("ModelT", bound=BaseModel)

Tier = Literal["ephemeral", "task", "project", "persistent"]
Role = Literal["user", "assistant", "system", "tool"]
Scalar = str | bool | int | float

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system", "tool": "tool"}
# What chat APIs call them. A speaker may well be named Ai, so these count only as a `role`.
_OTHER_ROLE_NAMES: dict[str, Role] = {
    "human": "user",
    "ai": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "developer": "system",
    "function": "tool",
}
_MOST_SLASHES = 5
_MOST_LISTED = 10_000


def _nato_code(value: object) -> str:
    code = value.strip().upper() if isinstance(value, str) else ""
    if not re.fullmatch("[A-F][1-6]", code):
        raise ValueError("must be a NATO code: a letter from A to F and a digit from 1 to 6, such as B2")
    return code


def _not_too_deep(namespace: str) -> str:
    if namespace.count("/") > _MOST_SLASHES:
        raise ValueError(f"may have {_MOST_SLASHES} slashes at most")
    return namespace


def _dumped(value: object) -> object:
    return value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, BaseModel) else value


def _as_text(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else value


def read_expiry(given: object, zone: str | None = None) -> datetime | None:
    """A time with no offset is in `zone`, else in UTC. Raises RecordError."""
    try:
        moment = None if given in (None, "") else parse_timestamp(given)
    except ValueError as error:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, f"expires_at: {error}") from None
    return moment and moment.replace(tzinfo=moment.tzinfo or (ZoneInfo(zone) if zone else UTC))


def _read(model: type[ModelT], field: str, value: JsonValue) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problems = (re.sub(r"^(?=[\w.]+: )", ".", problem) for problem in describe_problems(error))
        raise ValueError("; ".join(field + (one if one[0] == "." else f": {one}") for one in problems)) from None


def flat_metadata(given: JsonValue) -> dict[str, Scalar]:
    pairs = given.items() if isinstance(given, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str | int | float | bool)}


class _Absent(str):
    """The default of `content`, which a blank one that was sent is told from."""


NatoCode = Annotated[str, StringConstraints(pattern=r"^[A-Fa-f][1-6]$"), BeforeValidator(_nato_code)]
Namespace = Annotated[Identifier, AfterValidator(_not_too_deep)]


class FragmentSource(Input):
    id: Identifier | None = None
    type: str | None = None
    ref: str | None = None
    citation: str | None = None
    reliability: Annotated[str, StringConstraints(pattern=r"^[A-Fa-f]$", to_upper=True)] | None = None
    credibility: Identifier | None = None


class ClaimSummary(Input):
    """A claim that the caller already knows."""

    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str = ""

    def __str__(self) -> str:
        return self.raw_expression or f"{self.subject} {self.predicate} {self.object}"


class BlockRef(BaseModel):
    """Where a fragment stands in a document: `start` and `end` count code points of the IR's `text`."""

    doc_id: str
    section: str | None = None
    page: int | None = Field(None, ge=1, lt=2**31, description="Where the block starts, counted from the file's first")
    start: int = Field(ge=0, lt=2**31)
    end: int = Field(ge=0, lt=2**31)
    # What the document's structure says of the block, such as a recommendation's grade. Its claims get these.
    properties: dict[str, JsonValue] = {}


class Fragment(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "allOf": [{"anyOf": [{"required": [name]} for name in ("content", "text", "asserted", "curation")]}]
        }
    )
    unread_fields: ClassVar[set[str]] = {"document", "tier", "source_id", "expiresat"}

    # These two take any value, because version 1 took them as unknown fields. `content` depends on them.
    asserted: Annotated[JsonValue, BeforeValidator(_dumped, json_schema_input_type=Asserted | JsonValue)] = Field(
        None, description="Entities and triples that the producer already knows"
    )
    curation: Annotated[JsonValue, BeforeValidator(_dumped)] = Field(None, description="Written by `factmill curate`")
    content: Text = Field(
        default_factory=_Absent,
        validate_default=True,
        validation_alias=AliasChoices("content", "text"),
        description="Required unless there is `asserted`. A JSON object is read as data",
    )
    group_id: Identifier | None = None
    speaker: Identifier | None = None
    # Any value is accepted, because producers sent their own `role` before it had a meaning here.
    role: JsonValue = Field(None, description="user, assistant, system or tool; else a `speaker` so named, else user")
    timestamp: Timestamp | None = None
    timezone: ZoneName | None = None
    source_id: Identifier | None = None
    namespace: Namespace | None = None
    # Any value is accepted, because version 1 passed it on as an unknown field.
    metadata: JsonValue = Field(None, description="Flat keys and values, which evidence shows and searches filter by")
    # Any value is accepted here, for the same reason. `expiry` refuses one that is no time.
    expires_at: Annotated[JsonValue, BeforeValidator(_as_text)] = Field(
        None, description="It is forgotten at that time"
    )
    tier: Annotated[Tier, BeforeValidator(as_keyword)] = "persistent"
    existing_context: list[ClaimSummary | str] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    document: BlockRef | None = None

    type: str = "Fact"
    dynamic_type: str | None = None
    confidence: NatoCode | None = None
    properties: dict[str, JsonValue] = {}
    participants: list[JsonValue] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    causal_chain: list[JsonValue] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    sources: list[FragmentSource] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    agent_id: Identifier | None = None

    @field_validator("content", mode="wrap", json_schema_input_type=str | dict[str, Any])
    @classmethod
    def _is_text_or_data(cls, value: Any, as_text: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if isinstance(value, dict) and value:
            try:
                return as_text(json.dumps(value, ensure_ascii=False))
            except TypeError:
                raise ValueError("must hold only JSON values") from None
        has_other = info.data.get("asserted") is not None or info.data.get("curation") is not None
        if has_other and isinstance(value, str) and not value.strip():
            return ""
        if isinstance(value, _Absent):
            raise PydanticKnownError("missing")
        return as_text(value)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.content:
            asserted = Asserted() if self.asserted is None else _read(Asserted, "asserted", self.asserted)
            if self.curation is not None:
                _read(Curation, "curation", self.curation)
            elif not (asserted.entities or asserted.triples):
                raise ValueError("asserted: needs entities or triples when there is no content")
        return self

    def read_asserted(self) -> Asserted | None:
        """Raises ValueError, naming the field, if it has `entities` or `triples` but is not valid."""
        return _read(Asserted, "asserted", self.asserted) if Asserted.is_meant_by(self.asserted) else None

    @property
    def json_content(self) -> dict[str, JsonValue] | None:
        """The content as data, if it is a JSON object."""
        if self.document or not self.content.lstrip().startswith("{"):
            return None
        try:
            data: dict[str, JsonValue] = json.loads(self.content, parse_constant=str)
            check_values(data)
        except (ValueError, RecursionError, RecordError):
            return None
        return data

    @property
    def is_prose(self) -> bool:
        """Whether there is anything for a model to read."""
        return bool(self.content) and self.json_content is None

    @property
    def passed_on(self) -> dict[str, JsonValue]:
        """An extraction's `extra`: the unknown fields, and those that version 1 passed on as unknown."""
        newer = {"role": self.role, "asserted": self.asserted if self.content else None, "curation": self.curation}
        newer["user_id"] = self.user_id
        newer["metadata"] = self.metadata
        newer["expires_at"] = self.expires_at
        return (self.model_extra or {}) | {name: value for name, value in newer.items() if value is not None}

    @property
    def speaker_role(self) -> Role:
        return self._given_role() or _ROLES.get((self.speaker or "").lower(), "user")

    @property
    def known_speaker_id(self) -> str | None:
        """A nameless user is known by their `user_id`, and so is one person in all their conversations."""
        if self.user_id is not None and not self.document and is_nameless_user(self.__dict__):
            with suppress(ValueError):
                return as_identifier(self.user_id)
        return self.speaker_id

    def _given_role(self) -> Role | None:
        name = self.role.strip().lower() if isinstance(self.role, str) else ""
        return _ROLES.get(name) or _OTHER_ROLE_NAMES.get(name)

    def unknown_field_warnings(self) -> list[str]:
        warnings = super().unknown_field_warnings()
        if self.role is not None and self._given_role() is None:
            warnings.append(f"role is not user, assistant, system or tool; read as {self.speaker_role}")
        if self.asserted is not None and not Asserted.is_meant_by(self.asserted):
            warnings.append("unknown field 'asserted'; it is read only as an object with entities or triples")
        if self.curation is not None and self.content:
            warnings.append("unknown field 'curation'")
        if self.metadata is not None and flat_metadata(self.metadata) != self.metadata:
            warnings.append("metadata: searches see only the keys of an object that hold text, a number or a boolean")
        return warnings

    def identity(self, payload_digest: str, origin: Origin) -> str:
        # Two undated "yes" turns are two turns.
        if self.id or self.idempotency_key or self.timestamp:
            return super().identity(payload_digest, origin)
        return digest(str(origin))

    def expiry(self) -> datetime | None:
        """Raises RecordError."""
        return read_expiry(self.expires_at, self.timezone)

    def said_at(self, fallback: datetime) -> datetime:
        """When it was written, in the writer's zone: `timezone`, else the timestamp's offset, else UTC."""
        zone = ZoneInfo(self.timezone) if self.timezone else None
        moment = self.timestamp or fallback
        if moment.tzinfo is None:
            return moment.replace(tzinfo=zone or UTC)
        return moment.astimezone(zone) if zone else moment


class MemoryFragment(Fragment):
    """A fragment for `ExtractionEngine`, which credits items by id and so needs one on each."""

    id: Identifier = Field(default_factory=lambda: f"frag_{uuid.uuid4().hex}")

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not self.content:
            raise ValueError("content: is required, since the engine reads only text")
        return self
