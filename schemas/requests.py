"""What the records of all four input topics have in common, and the retraction that each accepts."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, model_validator

from factmill.schemas.base import Origin, digest
from factmill.schemas.fields import Identifier, Input

__all__ = ["DEFAULT_GROUP", "Address", "Request", "Retraction"]

DEFAULT_GROUP = "default"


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
        nested = fields.get("input")
        known = {**fields, **nested} if isinstance(nested, dict) else fields

        def read(*names: str) -> tuple[str, ...]:
            values = (known.get(name) for name in names)
            texts = (str(value) for value in values if type(value) in (str, int))
            return tuple(text for text in texts if 0 < len(text) <= 1024)

        return cls(
            group_id=next(iter(read("group_id", "namespace")), DEFAULT_GROUP),
            ids=read("id", "request_id", "idempotency_key"),
            conversation_id=next(iter(read("conversation_id")), None),
            speakers=read("speaker_id", "speaker"),
        )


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

    def digests(self) -> tuple[str, str]:
        """The digest of the payload, and of the part of it that the model reads."""
        # Defaults are left out, so that adding a field does not change the digests already stored.
        payload = self.model_dump(mode="json", exclude_defaults=True, exclude=self.correlation_fields)
        whole = digest(payload)
        if self.unread_fields.isdisjoint(payload):
            return whole, whole
        return whole, digest({name: payload[name] for name in payload.keys() - self.unread_fields})

    def identity(self, payload_digest: str, origin: Origin) -> str:
        """The record's `id`, or a deterministic one."""
        return self.id or self.idempotency_key or payload_digest


class Retraction(Input):
    """Withdraws the group's records that match every field given."""

    # A misspelt field would otherwise widen what is erased.
    model_config = ConfigDict(extra="forbid")

    op: Literal["retract"] = "retract"
    group_id: Identifier | None = None
    namespace: Identifier | None = None
    id: Identifier | None = None
    conversation_id: Identifier | None = None
    speaker_id: Identifier | None = None
    all: bool = False
    idempotency_key: Identifier | None = None
    request_id: Identifier | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.all == bool(self.id or self.conversation_id or self.speaker_id):
            raise ValueError('a retraction needs an id, conversation_id or speaker_id, or else "all": true')
        return self
