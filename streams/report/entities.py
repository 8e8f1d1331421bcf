"""The entities that the page's claims name."""

import re
from typing import Any

from factmill.schemas import Claim, Entity, Extraction

_WORD = re.compile(r"\w+")
_LONGEST_NAME = 5


class EntityIndex:
    """Numbers entities as claims name them, following merges."""

    def __init__(self, known: list[Entity]) -> None:
        self._known = {entity.id: entity for entity in known}
        self._numbers: dict[tuple[str, ...], int] = {}
        self._by_name = {
            (entity.group_id, *_WORD.findall(name)): entity
            for entity in known
            for name in (entity.name, *entity.aliases)
        }
        self.listed: list[dict[str, Any]] = []

    def number(self, group_id: str, identifier: str | None, name: str) -> int:
        entity, seen = self._known.get(identifier or ""), set()
        while entity and entity.merged_into in self._known and entity.id not in seen:
            seen.add(entity.id)
            entity = self._known[entity.merged_into]
        # The page's address names an entity by this id, so it must be the same in the next report.
        identifier = entity.id if entity else identifier or f"{group_id}/{name.casefold()}"
        if (key := (group_id, identifier)) not in self._numbers:
            self._numbers[key] = len(self.listed)
            described = {"name": entity.name, "type": entity.type, "aliases": entity.aliases} if entity else {}
            plain = {"id": identifier, "group": group_id, "name": name, "type": "", "aliases": []}
            self.listed.append(plain | described)
        return self._numbers[key]

    def object_of(self, claim: Claim) -> int | None:
        """The entity that the object is. `object_id` is also one that it only names, as in "proud of Caroline"."""
        if not claim.object_id:
            return None
        entity = self._known.get(claim.object_id)
        is_it = entity and claim.object.casefold() in map(str.casefold, (entity.name, *entity.aliases))
        is_relation = claim.predicate.isupper()
        return self.number(claim.group_id, claim.object_id, claim.object) if is_it or is_relation else None

    def in_turn(self, turn: Extraction) -> list[int]:
        """Who says it, and whom it names."""
        speaker = turn.speaker or turn.role
        texts = (speaker, speaker.title(), turn.content)
        return list(dict.fromkeys(number for text in texts for number in self.named_in(turn.group_id, text)))

    def involved_in(self, claim: Claim) -> list[int]:
        """Version 1 did not list a claim's entities, so there they are found by name."""
        if not claim.entity_ids:
            return self.named_in(
                claim.group_id, f"{claim.subject} {claim.object}" if claim.subject else claim.raw_expression
            )
        known = (identifier for identifier in claim.entity_ids if identifier in self._known)
        return list(dict.fromkeys(self.number(claim.group_id, identifier, "") for identifier in known))

    def named_in(self, group_id: str, text: str) -> list[int]:
        """The longest name wins, so that "Gina Roth" is not also Gina."""
        words, found, at = _WORD.findall(text), [], 0
        while at < len(words):
            names = (words[at : at + length] for length in range(_LONGEST_NAME, 0, -1))
            name = next((name for name in names if (group_id, *name) in self._by_name), [])
            if name:
                found.append(self.number(group_id, self._by_name[(group_id, *name)].id, ""))
            at += len(name) or 1
        return list(dict.fromkeys(found))
