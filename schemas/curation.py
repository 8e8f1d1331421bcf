"""A person's correction of the memory. It travels in a fragment, which gives it an order, an author and an undo.

Names and wording are given as digests, so forgetting what was said leaves none of its words in a curation.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, JsonValue, StringConstraints, model_validator

from factmill.schemas.base import UtcTime, digest
from factmill.schemas.fields import Identifier

__all__ = ["ClaimRef", "Curation", "EntityRef", "FragmentRef"]

# Starts the id of the fragment that carries a curation.
CURATION_ID = "curation-"

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Action = Literal["merge", "split", "reject", "correct", "pin"]

_NEEDS: dict[Action, set[str]] = {
    "merge": {"entity", "into"},
    "split": {"entity", "names"},
    "reject": {"claim"},
    "correct": {"claim"},
    "pin": {"claim"},
}


class FragmentRef(BaseModel, frozen=True, extra="forbid"):
    fragment_id: Identifier
    conversation_id: Identifier | None = None

    @property
    def key(self) -> str:
        """The fragment's key in the claims agent's state."""
        return digest(self.fragment_id, self.conversation_id)


class EntityRef(BaseModel, frozen=True, extra="forbid"):
    """An entity by its id, or else by its name: another model may give it another type, and so another id."""

    id: Digest
    name: Digest


class ClaimRef(BaseModel, frozen=True, extra="forbid"):
    """A claim by where it was said and what it says, since its id depends on the model's wording."""

    # The id that it had when it was curated.
    id: Digest
    fragments: list[FragmentRef] = Field(min_length=1, max_length=1000)
    namespace: Digest
    subject_id: Digest | None = None
    object_id: Digest | None = None
    # The stems of the words of its subject, its predicate and its object.
    subject: list[Digest] = Field(max_length=1000)
    predicate: list[Digest] = Field(max_length=1000)
    object: list[Digest] = Field(max_length=1000)
    # The stems of the subject's other names, which its sources may have used.
    aliases: list[Digest] = Field([], max_length=1000)
    negated: bool = False
    valid_at: UtcTime | None = None
    # A rejection also covers the same statement in other fragments, if they were said within these times.
    covers_repeats: bool = False
    said_from: UtcTime | None = None
    said_until: UtcTime | None = None
    # When its last source was said, and the digests of its sources' words. Long after, only those words are a repeat.
    last_said: UtcTime | None = None
    quotes: list[Digest] = Field([], max_length=1000)


class Curation(BaseModel, frozen=True, extra="forbid"):
    """`factmill curate` and the client write these."""

    version: Literal[1] = 1
    action: Action
    by: Identifier
    reason: str | None = Field(None, max_length=2000)
    entity: EntityRef | None = None
    into: EntityRef | None = None
    # A split takes these names out of the entity: their mentions in `fragments`, or all if there are no `fragments`.
    names: list[Digest] = Field([], max_length=200)
    fragments: list[FragmentRef] = Field([], max_length=1000)
    claim: ClaimRef | None = None

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        if missing := sorted(name for name in _NEEDS[self.action] if not getattr(self, name)):
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        return self

    @classmethod
    def carried_by(cls, content: str, extra: Mapping[str, JsonValue]) -> Self | None:
        """The curation of an extraction. Beside content, `curation` is just a field of the producer's own."""
        return None if content or "curation" not in extra else cls.model_validate(extra["curation"])
