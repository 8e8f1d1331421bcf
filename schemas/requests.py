"""What the records of all four input topics have in common, and the retraction that each accepts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from factmill.schemas.base import Origin, digest
from factmill.schemas.fields import Identifier, Input, as_identifier, as_keyword, shape_of
from factmill.schemas.spelling import by_canonical, canonical, nearest, quoted

__all__ = ["DEFAULT_GROUP", "Address", "Request", "Retraction"]

DEFAULT_GROUP = "default"
# As a retraction's `conversation_id`, it names the records that have none.
NO_CONVERSATION = "\x7f(no conversation)"

_GROUP = ("group_id", "namespace", "user_id")
_IDS = ("id", "request_id", "idempotency_key")
_SPEAKERS = ("speaker_id", "speaker")
ADDRESS_FIELDS = (*_GROUP, *_IDS, "conversation_id", *_SPEAKERS)
# What is read of a record before it is validated.
_READ_EARLY = by_canonical((*ADDRESS_FIELDS, "op", "input"))
_PLAIN = frozenset({*ADDRESS_FIELDS, "input", "content", "text", "timestamp", "timezone", "source_id", "tier"})


def respell_address(given: dict[str, Any]) -> dict[str, Any]:
    """The same values, with `op`, `input` and the address under their own names.

    A second spelling of a field stays as it is, for validation to compare with the first.
    """
    if given.keys() <= _PLAIN:
        return given
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name = _READ_EARLY.get(canonical(key))
        if name is None:
            fields[key] = value
        elif value is not None:
            is_free = name not in fields and given.get(name) is None
            fields[name if is_free else key] = value
    return fields


@dataclass(frozen=True, slots=True)
class Address:
    """Whose record this is: what routes it, and what a retraction can name it by."""

    group_id: str
    ids: tuple[str, ...] = ()
    conversation_id: str | None = None
    speakers: tuple[str, ...] = ()

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """Reads whatever it can, so that an invalid record too can be routed and forgotten."""
        known = respell_address(fields)
        if nested := _envelope(known):
            outer = {name: value for name, value in known.items() if value is not None}
            known = nested | outer | {"group_id": nested.get("group_id", outer.get("group_id"))}
        return cls(
            group_id=next(_identifiers(known, _GROUP), DEFAULT_GROUP),
            ids=tuple(_identifiers(known, _IDS)),
            conversation_id=next(_identifiers(known, ("conversation_id",)), None),
            speakers=tuple(_identifiers(known, (*_SPEAKERS, "user_id") if is_nameless_user(known) else _SPEAKERS)),
        )


def is_nameless_user(fields: Mapping[str, Any]) -> bool:
    """Whether a record's `user_id`, if it has one, is all that says who spoke."""
    said_by = (str(fields.get(name) or "user").strip().lower() for name in ("speaker", "role"))
    return fields.get("speaker_id") is None and set(said_by) <= {"user", "human"}


def _identifiers(fields: dict[str, Any], names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if name in fields:
            with suppress(ValueError):
                yield as_identifier(fields[name])


def _envelope(fields: dict[str, Any]) -> dict[str, Any] | None:
    """The fields under `input`, unless that is just one more unknown field beside a fragment's text."""
    nested = fields.get("input")
    if not isinstance(nested, dict):
        return None
    if any(canonical(key) in ("content", "text") for key in fields) and all(
        canonical(key) != "edgefact" for key in nested
    ):
        return None
    return respell_address(nested)


class Request(Input):
    """A record that asks for work."""

    # Fields that are no part of the payload: two records that differ only here are the same request.
    correlation_fields: ClassVar[set[str]] = {"idempotency_key", "request_id"}
    # Fields that the model never sees, so that a change to them alone costs no call.
    unread_fields: ClassVar[set[str]] = set()

    id: Identifier | None = None
    idempotency_key: Identifier | None = None
    conversation_id: Identifier | None = None
    speaker_id: Identifier | None = None
    # Beside a group it may have any value, because producers sent it before it had a meaning here.
    user_id: JsonValue = Field(None, description="The group, if there is no `group_id` or `namespace`")

    @model_validator(mode="after")
    def _has_one_group(self) -> Self:
        inner = getattr(self.__dict__.get("input"), "group_id", None)
        outer = self.model_extra and next(_identifiers(respell_address(self.model_extra), ("group_id",)), None)
        if inner and outer and inner != outer:
            raise ValueError("group_id: differs from input.group_id")
        if self.user_id is not None and not (inner or any(self.__dict__.get(name) for name in _GROUP[:2])):
            try:
                as_identifier(self.user_id)
            except ValueError as error:
                raise ValueError(f"user_id: {error}") from None
        return self

    def digests(self) -> tuple[str, str]:
        """The digest of the payload, and of the part of it that the model reads."""
        # Defaults are left out, so that adding a field does not change the digests already stored.
        payload = self.model_dump(mode="json", exclude_defaults=True, exclude=self.correlation_fields)
        _fold_unknown(self, payload)
        # As the stored digests have them, from when they were unknown fields.
        for name in payload.keys() & {"user_id", "expires_at"}:
            payload[canonical(name)] = payload.pop(name)
        whole = digest(payload)
        if self.unread_fields.isdisjoint(payload):
            return whole, whole
        return whole, digest({name: payload[name] for name in payload.keys() - self.unread_fields})

    def identity(self, payload_digest: str, origin: Origin) -> str:
        """The record's `id`, or a deterministic one."""
        return self.id or self.idempotency_key or payload_digest


def _fold_unknown(model: Input, payload: dict[str, Any]) -> None:
    """Makes the case of an unknown field's name no part of the payload."""
    for name in model.model_extra or ():
        if name in payload and canonical(name) not in payload:
            payload[canonical(name)] = payload.pop(name)
    if isinstance(nested := model.__dict__.get("input"), Input) and "input" in payload:
        _fold_unknown(nested, payload["input"])


def _only_retract(op: object) -> object:
    if as_keyword(op) != "retract":
        raise ValueError('must be "retract", or left out')
    return "retract"


class Retraction(Input):
    """Withdraws the group's records that match every field given."""

    # A misspelt field would otherwise widen what is erased.
    model_config = ConfigDict(extra="forbid")

    op: Annotated[Literal["retract"], BeforeValidator(_only_retract)] = "retract"
    group_id: Identifier | None = None
    namespace: Identifier | None = None
    user_id: Identifier | None = None
    id: Identifier | None = None
    conversation_id: Identifier | None = None
    speaker_id: Identifier | None = None
    all: bool = False
    idempotency_key: Identifier | None = None
    request_id: Identifier | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_stray_field(cls, given: Any) -> Any:
        if isinstance(given, dict) and as_keyword(given.get("op", "retract")) == "retract":
            for key in given:
                if canonical(key) not in shape_of(cls).spellings:
                    hint = f"; did you mean {meant!r}?" if (meant := nearest(key, cls.model_fields)) else ""
                    raise ValueError(f"{quoted(key)} is not a field of a retraction{hint}")
        return given

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.all == bool(self.id or self.conversation_id or self.speaker_id):
            raise ValueError('a retraction needs an id, conversation_id or speaker_id, or else "all": true')
        if self.user_id and (self.group_id or self.namespace or self.user_id) != self.user_id:
            raise ValueError("user_id: only chooses the group, so it cannot narrow another; give speaker_id")
        return self
