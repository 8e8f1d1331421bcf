"""Turns a fact of a reply into a relation, a claim or both. Code finds its evidence, time phrases and predicate."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from factmill.agents.extraction.clauses import Clauses, stems_of
from factmill.agents.extraction.offers import FactClaim, FactRelation, OfferedFact
from factmill.agents.extraction.quotes import SearchableText, fold
from factmill.agents.extraction.roles import Role, find_roles, is_role_noun
from factmill.agents.extraction.status import (
    NEGATION,
    STATUSES,
    Status,
    affirmative,
    corrected,
    is_plainly_english,
    says_it_left,
    says_it_stopped,
)
from factmill.agents.extraction.support import I_OR_ME, Support, Unsupported
from factmill.agents.temporal.phrases import TimePhrase, find_time_phrases
from factmill.schemas import Evidence, ExtractedClaim, RelationType, default_ontology

_SMALL_TALK = re.compile(
    r"\b(?:(?:ask|inquire|wonder)(?:s|e?d)(?: [A-Z]\w+){0,2} (?:if|whether|how|what|about)|"
    r"thank(?:s|ed)|greet(?:s|ed)|congratulate[sd]|compliment(?:s|ed)|praise[sd]|laugh(?:s|ed)|"
    r"express(?:es|ed) (?:his |her |their )?(?:excitement|admiration|gratitude|enthusiasm)|"
    r"(?:sa(?:ys|id)|wishe[sd])(?: \w+){0,3} \W?(?:hi|hello|bye|goodbye|good luck|thanks|well))\b",
    re.IGNORECASE,
)
# A question states nothing, unless it takes something of the speaker's for granted or is a standing request.
_STATES_IN_ASKING = re.compile(r"\b(?:my|our|always|never|please|from now on|call me)\b", re.IGNORECASE)
_USUAL_TIME_WORD = re.compile(r"\d|day\b|\b(?:ago|last|next|this|since|until|for|tomorrow|tonight|(?:in|on) [A-Z])")
_UNTIL = re.compile(r"\b(?:until|till|bis|hasta|jusqu\W\w+|até)(?: \w{1,3})? $", re.IGNORECASE)
_SINCE = re.compile(r"\b(?:since|from) $", re.IGNORECASE)
_TIME_PREPOSITION = re.compile(r",? (?:(?:in|on|at|since|from|until|till) (?:the (?:year )?)?)?$")
_POSSESSED = re.compile(r"(['’]s? .+?) (is|are|was|were|has|have|[a-z]+(?:s|ed)) (.+)")
_APPOSITION = re.compile(r"^, [^,]+,")
# "Ann confirms that she plays chess" is Ann's word that she does, as is all else that she says.
_REPORTING = re.compile(r"(?:confirms|reiterates|says|states|mentions) (?:that )?(?:he|she) ")
# Numbers this long are never written as words, so a model has no reason to change their digits.
_LONG_NUMBER = re.compile(r"\d{3,}")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_PRONOUN = re.compile(r"\b(?:[Hh]e|[Ss]he)\b")
_SEVERAL = re.compile(", | and ")
_DIGIT_SEPARATOR = re.compile(r"(?<=\d)[,. ’'-](?=\d)")


class RelationalClaim(ExtractedClaim):
    """A claim whose sentence the model gave a relation type, rightly or not."""


class FactReader:
    """For one passage. `names` are those that the reply lists, by their folded forms."""

    def __init__(self, support: Support, names: Mapping[str, str]) -> None:
        self._support = support
        self._short = {name: short for name in names.values() if (short := support.as_written(name)) != name}
        written = {fold(short): short for short in self._short.values()}
        kept = {key: name for key, name in names.items() if name not in self._short}
        self._names = {**kept, **written, fold(support.speaker): support.speaker}

    def read(
        self, fact: OfferedFact, kind: RelationType | None, claim_type: str
    ) -> tuple[FactRelation | None, FactClaim | None]:
        """Small talk gives neither. `kind` is the fact's relation type, if it has one. Raises Unsupported."""
        if fact.status not in STATUSES:
            raise Unsupported(f"status must be one of {', '.join(STATUSES)}")
        ends = {"subject": self._name_in(fact.subject), "object": self._name_in(fact.object) if kind else fact.object}
        fact = fact.model_copy(update={end: self._support.who(name) for end, name in ends.items()})
        shortened = {name: self._support.as_written(name) for name in ends.values()} | self._short
        for name, short in shortened.items():
            fact.text = fact.text.replace(name, short)
        fact.text = fact.text.rstrip(", ")
        if reporting := _REPORTING.match(fact.text, len(fact.subject) + 1):
            fact.text = f"{fact.subject} {fact.text[reporting.end() :]}"
        if _SMALL_TALK.search(fact.text):
            return None, None
        evidence = self._evidence(fact)
        if evidence.quote.endswith(("?", "？")) and not _STATES_IN_ASKING.search(evidence.quote):
            return None, None
        if _PRONOUN.match(fact.text) and I_OR_ME.search(evidence.quote) and not _PRONOUN.search(evidence.quote):
            fact.text = _PRONOUN.sub(lambda _: self._support.speaker, fact.text, count=1)
        if kind is None or not self._links_names(fact, kind):
            return None, self._claim(fact, evidence, claim_type)
        status = corrected(STATUSES[fact.status], fact.text, evidence.quote, fact.object, is_relation=True)
        relation = FactRelation(
            from_entity=fact.subject,
            relation_type=kind.name,
            to_entity=fact.object,
            **self._shared(fact, evidence, status),
        )
        # "Priya is a surgeon at Elm Clinic" says more than WORKS_AT does.
        rest = " ".join(word for word in self._undated(fact.text).split() if not is_role_noun(word.strip(".,")))
        says_more = stems_of(rest) - stems_of(kind.sentence(fact.subject, fact.object))
        if not says_more or says_it_stopped(fact.text):
            return relation, None
        if says_it_left(fact.text, fact.object):
            # The relation has ended. The leaving has not.
            fact = fact.model_copy(update={"status": "true"})
        try:
            return relation, self._claim(fact, evidence, claim_type)
        except Unsupported:
            return relation, None

    def lacks_verb_of(self, kind: RelationType) -> bool:
        """Whether the text is English and has no word of the type's phrase, as with MENTIONS for all that is said."""
        text = self._support.source.text
        is_usual = kind in default_ontology().relation_types
        return is_usual and self._is_english and stems_of(kind.sentence("", "")).isdisjoint(stems_of(text))

    def of_role(self, role: Role) -> OfferedFact:
        """The fact that "my sister Zoe" states, which models tend to leave out."""
        text = self._support.source.text
        end = role.end if role.is_presupposed else self._support.source.sentence(role.start, role.end)[1]
        words = text[role.start : end]
        subject, target = role.ends
        status = "no longer" if " was " in text[role.start : role.end] else "true"
        return OfferedFact(text=words, subject=subject, relation=role.relation, object=target, status=status)

    @cached_property
    def _is_english(self) -> bool:
        return is_plainly_english(self._support.source.text)

    @cached_property
    def _clauses(self) -> Clauses:
        return Clauses(self._support.source.text)

    def _name_in(self, words: str) -> str:
        """The one name that is meant by "Ian's sister Zoe", or by "Harbin, Perth"."""
        if holder := next((role.holder for role in find_roles(words, "") if role.end == len(words)), None):
            return holder
        first = _SEVERAL.split(words, maxsplit=1)[0]
        is_name = first[:1].isupper() and first != words and fold(words) not in self._names
        return first if is_name and not self._support.source.name(words) else words

    def _with_true_times(self, sentence: str) -> str:
        """Without a closing time phrase that the model made up. Raises Unsupported for one that cannot be cut off."""
        source = f"{self._support.source.text}\n{self._support.question}"
        for wording in (sentence, self._undated(sentence)):
            if all(year in source for year in _YEAR.findall(wording)):
                return wording
        raise Unsupported("a number is not in the source")

    def _evidence(self, fact: OfferedFact) -> Evidence:
        subject = stems_of(fact.subject)
        words = stems_of(f"{fact.text} {fact.object}")
        found = self._clauses.stating(words, subject | stems_of(self._support.speaker))
        is_asked_about = self._support.question and stems_of(self._support.question) & words
        if is_asked_about and not (found and stems_of(found.quote) & (words - subject)):
            found = self._clauses.opening()
        if not found:
            raise Unsupported("the fact is not in the source")
        return found

    def _links_names(self, fact: OfferedFact, kind: RelationType) -> bool:
        """A relation needs an entity at each end. "Likes long walks" is a claim."""
        return all(
            end and (fold(end) in self._names or self._support.is_speaker(end) or _looks_like_a_name(end, types))
            for end, types in ((fact.subject, kind.domain), (fact.object, kind.range))
        )

    def _claim(self, fact: OfferedFact, evidence: Evidence, claim_type: str) -> FactClaim:
        self._check_wording(fact)
        status = corrected(STATUSES[fact.status], fact.text, evidence.quote, fact.object, is_relation=False)
        shared = self._shared(fact, evidence, status)
        sentence = fact.text if fact.attribute else self._undated(fact.text)
        subject, predicate, target = _triple(sentence, fact)
        if status.negated or status.ended:
            predicate, target = affirmative(predicate), affirmative(target) if status.ended else target
        # A denial must read as one, so a sentence that leaves it to the status gives way to the source's words.
        is_unsaid = status.negated and not NEGATION.search(fact.text)
        content = evidence.quote if is_unsaid else self._with_true_times(fact.text)
        words, folded = SearchableText(fact.text), fold(fact.text)
        return FactClaim(
            content=content,
            subject=subject,
            predicate=predicate,
            object=target,
            attribute=fact.attribute if fact.object else "",
            claim_type=claim_type,
            confidence_hint=fact.confidence_hint,
            involved_entities=tuple(name for key, name in self._names.items() if key in folded and words.name(name)),
            **shared,
        )

    def _check_wording(self, fact: OfferedFact) -> None:
        """The model may reword, but its object or half of its words must be the source's, and its numbers too."""
        source = f"{self._support.source.text}\n{self._support.question}"
        known, subject = stems_of(source), stems_of(f"{fact.subject} {self._support.speaker}")
        words, target = stems_of(fact.text) - subject, stems_of(fact.object) - subject
        if 2 * len(words & known) < len(words) and not (target and 2 * len(target & known) >= len(target)):
            raise Unsupported("the fact is not in the source")
        numbers = _LONG_NUMBER.findall(_DIGIT_SEPARATOR.sub("", self._undated(fact.text)))
        if any(number not in _DIGIT_SEPARATOR.sub("", source) for number in numbers):
            raise Unsupported("a number is not in the source")

    def _shared(self, fact: OfferedFact, evidence: Evidence, status: Status) -> dict[str, Any]:
        return {
            "quote": evidence.quote,
            "negated": status.negated,
            "hedged": status.hedged,
            "ended": status.ended,
            "modality": status.modality,
            "confidence": "medium" if status.hedged else "high",
            "properties": fact.properties,
            # A birthday is a value, and not the day from which it holds.
            **({} if fact.attribute and self._time_phrases(fact.object) else self._times(fact, evidence, status)),
        }

    def _may_be_dated(self, evidence: Evidence) -> bool:
        """Spares most English clauses the date parser, which would be a sixth of the checks' time."""
        return not self._is_english or bool(_USUAL_TIME_WORD.search(evidence.quote))

    def _is_main_fact(self, fact: OfferedFact, evidence: Evidence) -> bool:
        """Whether it is what its clause is about, unlike the sister and the city in "My sister joined X in Perth"."""
        roles = [role for role in self._support.roles if evidence.start <= role.start < evidence.end]
        if any(self._presupposes(role, fact) for role in roles):
            return False
        named = SearchableText(evidence.quote).name(fact.subject)
        return not named or named.start == 0 or any(role.holder == fact.subject for role in roles)

    @staticmethod
    def _presupposes(role: Role, fact: OfferedFact) -> bool:
        return role.is_presupposed and role.links(fact.subject, fact.object)

    def _times(self, fact: OfferedFact, evidence: Evidence, status: Status) -> dict[str, str]:
        """The phrases that begin and end the fact: those that the model's sentence repeats, else its evidence's."""
        if fact.when and self._support.source.quote(fact.when):
            side, day = ("stopped", "invalid_at") if status.ended else ("began", "valid_at")
            return {side: fact.when, day: fact.date}
        # The date in "My sister Zoe moved last year" is not when she became one.
        if fact.relation == "SIBLING_OF" and any(self._presupposes(role, fact) for role in self._support.roles):
            return {}
        text, phrases = fact.text, self._time_phrases(fact.text)
        is_reworded = not all(self._support.source.quote(phrase.text) for phrase in phrases)
        if is_reworded or (not phrases and self._may_be_dated(evidence) and self._is_main_fact(fact, evidence)):
            text, phrases = evidence.quote, self._time_phrases(evidence.quote)
        if len(phrases) > 1 and _ends(text, phrases[1], status):
            return {"began": phrases[0].text, "stopped": phrases[1].text}
        return {"stopped" if _ends(text, phrase, status) else "began": phrase.text for phrase in phrases[:1]}

    def _undated(self, sentence: str) -> str:
        """Without its full stop, or a time phrase at its end."""
        last, sentence = self._time_phrases(sentence)[-1:], sentence.rstrip(".。 ")
        if last and last[0].end >= len(sentence) and len(sentence[: last[0].start].split()) > 2:
            return _TIME_PREPOSITION.sub("", sentence[: last[0].start])
        return sentence

    def _time_phrases(self, words: str) -> list[TimePhrase]:
        # The whole turn shows its language better than a few words of it do.
        return find_time_phrases(words, "en" if self._is_english else None)


def _ends(text: str, phrase: TimePhrase, status: Status) -> bool:
    lead = text[: phrase.start]
    if _UNTIL.search(lead) or _UNTIL.match(phrase.text.partition(" ")[0] + " "):
        return True
    opens = _SINCE.search(lead) or _SINCE.match(phrase.text.partition(" ")[0] + " ")
    return status.ended and (says_it_stopped(text) or not opens)


def _looks_like_a_name(words: str, types: Sequence[str]) -> bool:
    """As opposed to "Ann's sister". A number, or a script without capitals, counts where the relation gives a type."""
    first, last = words[0], words.split()[-1][0]
    return not (first.islower() or last.islower()) and (first.isupper() or bool(types))


def _triple(sentence: str, fact: OfferedFact) -> tuple[str, str, str]:
    """The predicate is what the sentence has between subject and object. The object takes in what follows it."""
    if fact.attribute and fact.object:
        return fact.subject, f"has {fact.attribute}", fact.object
    forms = (fact.subject, *fact.subject.split()[:1], "I")
    if not (subject := next(filter(None, map(SearchableText(sentence).name, forms)), None)):
        return fact.subject, "states", sentence
    rest = _APPOSITION.sub("", sentence[subject.end :])
    if rest.startswith(("'", "’")):
        possessed = _POSSESSED.fullmatch(rest) if subject.start == 0 else None
        return (
            (fact.subject + possessed[1], possessed[2], possessed[3])
            if possessed
            else (fact.subject, "states", sentence)
        )
    target = SearchableText(rest).name(fact.object)
    if target and " " not in rest:
        return fact.subject, rest.replace(target.quote, " ").strip() or "states", fact.object
    if target and (between := rest[: target.start].strip()):
        return fact.subject, between, rest[target.start :]
    predicate, _, remainder = rest.strip().partition(" ")
    return fact.subject, predicate or "states", remainder
