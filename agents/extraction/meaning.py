"""Checks that a relation's evidence says it, and does not merely contain its names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from factmill.agents.core.calibration import calibrate
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.roles import same_person
from factmill.agents.extraction.support import Support
from factmill.schemas import ExtractedClaim, ExtractedRelation, Findings, Ontology, Rejected, RelationType

# The chances from which a relation stands as it is, and from which it is kept as unverified. The entailment model
# is far less sure of "used to", which it seldom grants a wrong pair.
_THRESHOLDS = (0.8, 0.6)
_ENDED_THRESHOLDS = (0.3, 0.2)
_EARLIER_CHARACTERS = 300

_NOT_SAID = "the source has these words, and does not say this"
_SINGULAR = {"i": "{}", "me": "{}", "myself": "{}", "my": "{}'s", "our": "{}'s", "i am": "{} is", "i'm": "{} is"}
_SINGULAR |= {"i have": "{} has", "i've": "{} has", "i'll": "{} will", "i'd": "{} would"}
_PLURAL = {"we": "{}", "us": "{}", "we're": "{} are", "we've": "{} have", "we'll": "{} will"}
_FIRST_PERSON = re.compile(r"\b(?:I(?: am| have|'m|'ve|'ll|'d)?|[Mm](?:e|y|yself)|[Oo]ur|[Ww]e(?:'re|'ve|'ll)?|us)\b")
_SECOND_PERSON = re.compile(r"\byou(r)?\b", re.IGNORECASE)
_YES = re.compile(
    r"\W*(?:yes|yeah|yep|yup|sure|right|correct|indeed|exactly|of course|I (?:am|do|did|have))\b", re.IGNORECASE
)
_ASKING = re.compile(r"^(?:so,? |and )?(?:do|does|did|is|are|was|were|have|has) ", re.IGNORECASE)


class Verifier(Protocol):
    # Changes whenever its answers may.
    fingerprint: str

    async def verify(self, pairs: Sequence[tuple[str, str]]) -> Sequence[float | None]:
        """For each text and statement, the chance that the text says it. None for a language that it cannot read."""
        ...


@dataclass(frozen=True, slots=True)
class _Doubt:
    relation: ExtractedRelation
    text: str
    statement: str


class MeaningCheck:
    def __init__(self, verifier: Verifier, ontology: Ontology) -> None:
        self._verifier = verifier
        self._ontology = ontology

    async def apply(self, passage: Passage, findings: Findings) -> None:
        """Moves the relations that the passage does not state to `rejected`, and hedges the doubtful ones."""
        if not (doubts := list(self._doubts(passage, findings))):
            return
        chances = await self._verifier.verify([(doubt.text, doubt.statement) for doubt in doubts])
        refused = []
        for doubt, chance in zip(doubts, chances, strict=True):
            verified, likely = _ENDED_THRESHOLDS if doubt.relation.ended else _THRESHOLDS
            if chance is None or chance >= verified:
                continue
            if chance >= likely:
                _mark_unverified(doubt.relation, findings)
            else:
                refused.append(doubt)
                findings.relations.remove(doubt.relation)
                ends = doubt.relation.model_dump(include={"from_entity", "relation_type", "to_entity"})
                findings.rejected.append(Rejected(kind="relation", item=ends, reason=_NOT_SAID))
        await self._check_claims_beside(refused, findings)

    def _doubts(self, passage: Passage, findings: Findings) -> Iterator[_Doubt]:
        """The relations that no cheap check vouches for. One that is hedged or denied asserts nothing."""
        support = Support(passage)
        for relation in findings.relations:
            kind, ends = self._ontology.relations[relation.relation_type], (relation.from_entity, relation.to_entity)
            if relation.hedged or relation.negated or _is_stated_plainly(relation, kind, support):
                continue
            if not any(role.relation == kind.name and role.links(*ends) for role in support.roles):
                yield _Doubt(relation, _premise(relation, kind, passage, support), _statement(relation, kind))

    async def _check_claims_beside(self, refused: Sequence[_Doubt], findings: Findings) -> None:
        """The sentence that came with a refused relation stays only if it is true."""
        beside = [
            (claim, doubt.text)
            for claim in findings.claims
            for doubt in refused
            if claim.evidence == doubt.relation.evidence and _names_both(claim, doubt.relation)
        ]
        chances = await self._verifier.verify([(text, claim.content) for claim, text in beside]) if beside else []
        for (claim, _), chance in zip(beside, chances, strict=True):
            if chance is not None and chance < _THRESHOLDS[0] and claim in findings.claims:
                findings.claims.remove(claim)
                findings.rejected.append(Rejected(kind="claim", item={"content": claim.content}, reason=_NOT_SAID))


def _mark_unverified(relation: ExtractedRelation, findings: Findings) -> None:
    low = calibrate()
    relation.hedged, relation.confidence, relation.confidence_tier = True, low.score, low.tier
    findings.warnings.append(f"{relation.relation_type}: unverified, since the source may not say it")


def _names_both(claim: ExtractedClaim, relation: ExtractedRelation) -> bool:
    words = SearchableText(f"{claim.subject} {claim.content}")
    return bool(words.name(relation.from_entity) and words.name(relation.to_entity))


def _is_stated_plainly(relation: ExtractedRelation, kind: RelationType, support: Support) -> bool:
    """Whether the evidence's sentence has the ontology's own phrase, as "I work at Orbel" has."""
    phrase = kind.sentence(relation.from_entity, relation.to_entity).rstrip(".")
    forms = [phrase]
    if support.is_speaker(relation.from_entity) and (parts := _parts(phrase, relation.from_entity)):
        verb, rest = parts
        forms.append(f"I {'am' if verb == 'is' else _infinitive(verb, keep_past=True)} {rest}")
    sentence = SearchableText(support.source.text[slice(*_sentence(relation, support))])
    return any(map(sentence.name, forms))


def _statement(relation: ExtractedRelation, kind: RelationType) -> str:
    """The ontology's phrase, in the tense that the relation claims."""
    phrase = kind.sentence(relation.from_entity, relation.to_entity)
    if not (parts := _parts(phrase, relation.from_entity)):
        return phrase
    verb, rest = parts
    if relation.modality == "planned":
        return f"{relation.from_entity} will {_infinitive(verb)} {rest}"
    if relation.ended and verb.endswith("s"):
        return f"{relation.from_entity} used to {_infinitive(verb)} {rest}"
    return phrase


def _parts(phrase: str, subject: str) -> tuple[str, str] | None:
    """The verb and what follows it, if the phrase opens with its subject."""
    verb, _, rest = phrase.removeprefix(f"{subject} ").partition(" ")
    return (verb, rest) if phrase.startswith(f"{subject} ") else None


def _infinitive(verb: str, *, keep_past: bool = False) -> str:
    irregular = {"is": "be", "has": "have"} | ({} if keep_past else {"was": "be", "took": "take", "came": "come"})
    return irregular.get(verb) or re.sub("s$" if keep_past else "s$|ed$", "", re.sub("ie[s]$", "y", verb))


def _sentence(relation: ExtractedRelation, support: Support) -> tuple[int, int]:
    return support.source.sentence(relation.evidence[0].start, relation.evidence[-1].end)


def _premise(relation: ExtractedRelation, kind: RelationType, passage: Passage, support: Support) -> str:
    """The evidence's sentence in the third person, after what it takes to tell who or what is meant."""
    text, (start, end) = support.source.text, _sentence(relation, support)
    ends = (relation.from_entity, relation.to_entity)
    speaker = next(filter(support.is_speaker, ends), support.speaker)
    people = dict.fromkeys([speaker, *(ends if kind.symmetric else ends[:1])])
    premise = _in_third_person(text[start:end], speaker, " and ".join(people))
    if support.question and _YES.match(text) and not all(map(SearchableText(premise).name, ends)):
        asked = _ASKING.sub("", re.split(r"[.!?]\s+", support.question)[-1]).rstrip("?")
        return f"{_addressed_to(asked, speaker)}. {premise}"
    if listener := next((name for name in ends if _is_listener(name, passage, support)), None):
        premise = _addressed_to(premise, listener)
    earlier = [(text[:start], speaker), *((turn.text, turn.speaker or "user") for turn in reversed(passage.context))]
    for name in ends:
        if SearchableText(premise).name(name):
            continue
        for before, writer in earlier:
            if found := SearchableText(before).name(name):
                sentence = before[slice(*SearchableText(before).sentence(found.start, found.end))]
                premise = f"{_in_third_person(sentence[-_EARLIER_CHARACTERS:], writer, writer)} {premise}"
                break
        else:
            # The text has a short form of the name, or leaves the speaker out: "Moved to Leeds!"
            premise = _with_full_name(premise, name, support)
    return premise


def _with_full_name(premise: str, name: str, support: Support) -> str:
    if (short := support.mention(name)) and short.quote in premise:
        return premise.replace(short.quote, name, 1)
    if support.is_speaker(name):
        return f"{name}: {premise}"
    return re.sub(r"\b(?:[Hh]e|[Ss]he)\b", lambda _: name, premise, count=1)


def _is_listener(name: str, passage: Passage, support: Support) -> bool:
    return not support.is_speaker(name) and any(same_person(name, turn.speaker or "") for turn in passage.context)


def _addressed_to(text: str, name: str) -> str:
    return _SECOND_PERSON.sub(lambda found: f"{name}'s" if found[1] else name, text)


def _in_third_person(text: str, speaker: str, people: str) -> str:
    def named(found: re.Match[str]) -> str:
        word = found[0].lower()
        return _PLURAL[word].format(people) if word in _PLURAL else _SINGULAR[word].format(speaker)

    return _FIRST_PERSON.sub(named, text.replace("’", "'")).strip()
