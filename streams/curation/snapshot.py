"""One group's current claims and entities, and how a person's words pick one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from factmill.agents.claims.books.words import words
from factmill.agents.claims.identity import names
from factmill.schemas import Claim, Entity, ErrorCode, Message, RecordError
from factmill.schemas.errors import NotFound
from factmill.schemas.spelling import nearest, quoted

MessageT = TypeVar("MessageT", bound=Message)

_SHORTEST_ID = 8
_MOST_LISTED = 8


class ClaimId(str):
    """Names a claim by its whole id, and is never read as words."""


def refusal(message: str) -> RecordError:
    return RecordError(ErrorCode.INVALID_ARGUMENT, message)


def wording(claim: Claim) -> str:
    triple = " ".join(filter(None, (claim.subject, claim.predicate, claim.object)))
    return ("not: " if claim.negated else "") + (triple if claim.predicate else claim.raw_expression)


@dataclass
class Snapshot:
    group_id: str
    claims: dict[str, Claim] = field(default_factory=dict)
    entities: dict[str, Entity] = field(default_factory=dict)

    def apply(self, key: str, value: Message | None) -> None:
        """Takes the records of `claims` and `entities`, in order."""
        if value is None:
            self.claims.pop(key, None)
            self.entities.pop(key, None)
        elif isinstance(value, Claim) and value.group_id == self.group_id:
            self.claims[key] = value
        elif isinstance(value, Entity) and value.group_id == self.group_id:
            self.entities[key] = value

    def entity(self, given: str, argument: str = "entity") -> Entity:
        """By id or its first 8 characters, else by external id, name or alias. Raises RecordError."""
        by_id = _with_id(list(self.entities.values()), given)
        found = list({(root := self.entities.get(one.merged_into or "", one)).id: root for one in by_id}.values())
        found = found or self.entities_called(given)
        if not found and self.entities:
            meant = nearest(given, (one.name for one in self.entities.values()))
            hint = f"; did you mean {meant!r}?" if meant else ""
            raise refusal(f"{argument}: the group {quoted(self.group_id)} has no entity {quoted(given)}{hint}")
        return self._only(found, given, argument, self._describe)

    def entities_called(self, given: str) -> list[Entity]:
        standing, plain = [one for one in self.entities.values() if not one.merged_into], names.normal(given)

        def is_spelt(name: str) -> bool:
            return names.normal(name) == plain and names.accents_agree(name, given)

        return (
            [one for one in standing if one.external_id == given]
            or [one for one in standing if is_spelt(one.name)]
            or [one for one in standing if any(map(is_spelt, one.aliases))]
        )

    def claim(self, given: str) -> Claim:
        """By id or its first 8 characters, else by words that only it has. Raises RecordError."""
        if isinstance(given, ClaimId):
            if given not in self.claims:
                raise NotFound(f"id: the group {quoted(self.group_id)} has no claim {quoted(given)}")
            return self.claims[given]
        claims, wanted = list(self.claims.values()), set(words(given))
        found = _with_id(claims, given)
        if wanted and not found:
            found = [one for one in claims if wanted == set(words(wording(one)))]
            found = found or [one for one in claims if wanted <= set(words(wording(one)))]
            found = found or [one for one in claims if wanted <= set(words(f"{wording(one)} {one.raw_expression}"))]
        return self._only(found, given, "claim", lambda one: f"{wording(one)} ({one.status})")

    def claims_about(self, entity: Entity) -> list[Claim]:
        return [one for one in self.claims.values() if entity.id in (one.subject_id, one.object_id, *one.entity_ids)]

    def _describe(self, entity: Entity) -> str:
        example = next((f", as in {quoted(wording(one))}" for one in self.claims_about(entity)), "")
        return f"{entity.name} ({entity.type}){example}"

    def _only(self, found: Sequence[MessageT], given: str, argument: str, shown: Callable[[MessageT], str]) -> MessageT:
        if len(found) == 1:
            return found[0]
        if not (self.claims or self.entities):
            raise refusal(f"group_id: the group {quoted(self.group_id)} has no claims or entities")
        if not found:
            raise refusal(f"{argument}: nothing in the group {quoted(self.group_id)} matches {quoted(given)}")
        listed = "".join(f"\n  {one.id[:12]}  {shown(one)}" for one in found[:_MOST_LISTED])
        raise refusal(f"{argument}: {quoted(given)} has {len(found)} matches; give the id of one:{listed}")


def _with_id(messages: Sequence[MessageT], given: str) -> list[MessageT]:
    return [one for one in messages if one.id.startswith(given)] if len(given) >= _SHORTEST_ID else []
