"""Turns a fact of the form that the prompt asks for into one relation or one claim. The model's status stands."""

import re
from dataclasses import dataclass
from typing import Any

from factmill.agents.extraction.offers import OfferedClaim, OfferedFact, OfferedRelation
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.rules import ListedNames
from factmill.agents.extraction.support import Support
from factmill.agents.temporal.phrases import find_time_phrases, symbols_in
from factmill.schemas import Evidence, RelationType
from factmill.schemas.extraction import Status

# What each status is published as.
STATUSES: dict[Status, dict[str, Any]] = {
    "true": {},
    "no longer": {"ended": True},
    "false": {"negated": True},
    "unsure": {"hedged": True},
    "planned": {"modality": "planned"},
    "cancelled": {"negated": True, "modality": "planned"},
    "wished": {"hedged": True, "modality": "wished"},
    "imagined": {"hedged": True, "modality": "imagined"},
    "reported": {"hedged": True, "modality": "reported"},
    "forget": {},
}
_LEAD = re.compile(r"(?:\S+ ){0,2}$")


@dataclass(frozen=True, slots=True)
class FactReader:
    support: Support
    names: ListedNames

    def read(
        self, fact: OfferedFact, evidence: Evidence, kind: RelationType | None, claim_type: str
    ) -> OfferedRelation | OfferedClaim:
        """`kind` is the fact's relation type, if it has one. With no name at an end, it is a claim."""
        subject, target = self.support.who(fact.subject), self._end(fact.object) if kind else fact.object
        flags = STATUSES[fact.status]
        shared = flags | self._times(fact) | {"cited": evidence, "content": fact.text, "properties": fact.properties}
        shared["confidence"] = "medium" if flags.get("hedged") else "high"
        if kind and self._is_name(subject, kind.domain) and self._is_name(target, kind.range):
            return OfferedRelation(from_entity=subject, relation_type=kind.name, to_entity=target, **shared)
        predicate, target = _predicate_and_object(fact)
        sentence = SearchableText(fact.text)
        return OfferedClaim(
            subject=subject,
            predicate=predicate,
            object=target,
            attribute=fact.attribute if fact.object else "",
            claim_type=claim_type,
            confidence_hint=fact.confidence_hint,
            involved_entities=tuple(filter(sentence.name, (self.support.speaker, *self.names.spellings.values()))),
            **shared,
        )

    def _end(self, words: str) -> str:
        """A small model writes "Orbel, Graz" for the Orbel that it lists."""
        first = words.partition(",")[0]
        return self.support.who(first if self.names.types(first) and not self.names.types(words) else words)

    def _is_name(self, words: str, types: tuple[str, ...]) -> bool:
        """As opposed to "Ann's sister". An unlisted name counts only where the relation gives it a type."""
        if not words:
            return False
        looks_like_one = not (words[0].islower() or words.split()[-1][0].islower())
        return bool(self.names.types(words)) or self.support.is_speaker(words) or (looks_like_one and bool(types))

    def _times(self, fact: OfferedFact) -> dict[str, str]:
        """Only the model's own word dates a fact: `when`, or else a phrase of the source in its sentence."""
        when, source = fact.when, self.support.source
        if not (when and source.quote(when)) and not (fact.attribute and find_time_phrases(fact.object)):
            when = next((one.text for one in find_time_phrases(fact.text) if source.quote(one.text)), when)
        if not when:
            return {}
        found = source.quote(when)
        lead = _LEAD.search(source.text, 0, found.start) if found else None
        marks = symbols_in(when.partition(" ")[0], source.text) & {"SINCE", "UNTIL"}
        marks = marks or symbols_in(lead[0] if lead else "", source.text) & {"SINCE", "UNTIL"}
        start, slash, end = fact.date.partition("/")
        # What is true still has not ended: a span such as "last week" says only when it began.
        if start and end and fact.status == "true" and end < self.support.today:
            end = ""
        if start and end:
            return {"began": when, "stopped": when, "valid_at": start, "invalid_at": end}
        if (slash and end) or fact.status == "no longer" or marks == {"UNTIL"}:
            return {"stopped": when, "invalid_at": start or end}
        return {"began": when, "valid_at": start}


def _predicate_and_object(fact: OfferedFact) -> tuple[str, str]:
    """The predicate is what the sentence has between subject and object. The object takes in what follows it."""
    if fact.attribute and fact.object:
        return f"has {fact.attribute}", fact.object
    sentence = fact.text.rstrip(".。")
    subject = SearchableText(sentence).name(fact.subject)
    rest = sentence[subject.end :] if subject else ""
    target = SearchableText(rest).name(fact.object) if fact.object else None
    # Code cannot tell whether a denial's words hold a negation, and the flag must be its only one.
    if STATUSES[fact.status].get("negated") or not rest.strip() or rest[0] in "'’":
        return "", fact.object
    if target and (between := rest[: target.start].strip()):
        return between, rest[target.start :]
    if target:
        return rest[target.end :].strip(), target.quote
    predicate, _, remainder = rest.strip().partition(" ")
    return predicate, remainder
