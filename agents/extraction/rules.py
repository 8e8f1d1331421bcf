"""What the checks of all passages in a batch share: the ontology's types, and the names that the reply lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from factmill.agents.extraction.offers import OfferedEntity
from factmill.agents.extraction.quotes import squeeze
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Ontology, Role

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Rules:
    ontology: Ontology
    dates: DateOptions
    keep_hints: bool
    # False where the check of meaning will see to the types of a relation's ends.
    checks_ends: bool = True

    def spelling(self, kind: str, name: str) -> str | None:
        """The ontology's own spelling of an entity, relation or claim type."""
        return self._spellings.get((kind, name)) or self._spellings.get((kind, _plain(name)))

    def speaker_types(self, role: Role) -> list[str]:
        """The entity types that a speaker may have, the likeliest first."""
        people = [kind.name for kind in self.ontology.entity_types if kind.ner_label == "PER" or kind.name == "Person"]
        return ["Agent", *people] if role != "user" and "Agent" in self.ontology.entities else people

    @cached_property
    def _spellings(self) -> dict[tuple[str, str], str]:
        names = [
            *(("entity", name) for name in self.ontology.entities),
            *(("relation", name) for name in self.ontology.relations),
            *(("claim", name) for name in self.ontology.claim_types),
        ]
        return {(kind, spelt(name)): name for spelt in (_plain, str) for kind, name in names}


class ListedNames:
    def __init__(self, entities: Iterable[OfferedEntity], rules: Rules) -> None:
        self.spellings: dict[str, str] = {}
        self._types: dict[str, list[str]] = {}
        self._by_part: dict[str, list[str]] = {}
        for entity in entities:
            self.spellings.setdefault(squeeze(entity.name), entity.name)
            kind = rules.spelling("entity", entity.type) or entity.type
            self._types.setdefault(squeeze(entity.name), []).append(kind)
            for part in entity.name.split():
                self._by_part.setdefault(part, []).append(kind)

    def types(self, name: str) -> list[str]:
        """Empty if the reply lists neither the name nor a fuller one."""
        return self._types.get(squeeze(name)) or (self._by_part.get(name, []) if name.istitle() else [])


def _plain(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name).casefold()
