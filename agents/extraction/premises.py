"""Words a relation and its evidence as an entailment model needs them: in the third person, and in the same tense."""

import re

from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.roles import same_person
from factmill.agents.extraction.support import Support
from factmill.schemas import ExtractedRelation, RelationType

_EARLIER_CHARACTERS = 300
_SINGULAR = {"i": "{}", "me": "{}", "myself": "{}", "my": "{}'s", "our": "{}'s", "i am": "{} is", "i'm": "{} is"}
_SINGULAR |= {"i have": "{} has", "i've": "{} has", "i'll": "{} will", "i'd": "{} would"}
_PLURAL = {"we": "{}", "us": "{}", "we're": "{} are", "we've": "{} have", "we'll": "{} will"}
_FIRST_PERSON = re.compile(r"\b(?:I(?: am| have|'m|'ve|'ll|'d)?|[Mm](?:e|y|yself)|[Oo]ur|[Ww]e(?:'re|'ve|'ll)?|us)\b")
_THIRD_PERSON = re.compile(r"\b(?:[Hh]e|[Ss]he)('s)?\b")
_SECOND_PERSON = re.compile(r"\byou(r)?\b", re.IGNORECASE)
_YES = re.compile(
    r"\W*(?:yes|yeah|yep|yup|sure|right|correct|indeed|exactly|of course|I (?:am|do|did|have))\b", re.IGNORECASE
)
_ASKING = re.compile(r"^(?:so,? |and )?(?:do|does|did|is|are|was|were|have|has) ", re.IGNORECASE)


def is_stated_plainly(relation: ExtractedRelation, kind: RelationType, support: Support) -> bool:
    """Whether the evidence's sentence has the ontology's own phrase, as "I work at Orbel" has."""
    phrase = kind.sentence(relation.from_entity, relation.to_entity).rstrip(".")
    forms = [phrase]
    if support.is_speaker(relation.from_entity) and (parts := _parts(phrase, relation.from_entity)):
        verb, rest = parts
        forms.append(f"I {'am' if verb == 'is' else _infinitive(verb, keep_past=True)} {rest}")
    if phrase == f"{relation.from_entity} lives in {relation.to_entity}" and not relation.ended:
        # The entailment model takes a move for a visit as often as not.
        mover = "I" if support.is_speaker(relation.from_entity) else relation.from_entity
        forms += [f"{who} moved to {relation.to_entity}" for who in (mover, f"{mover} and I")]
    sentence = SearchableText(support.source.text[slice(*_sentence(relation, support))])
    return any(map(sentence.name, forms))


def statement_of(relation: ExtractedRelation, kind: RelationType) -> str:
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
    return irregular.get(verb) or re.sub(
        "s$" if keep_past else "s$|ed$", "", re.sub("ies$" if keep_past else "ie[sd]$", "y", verb)
    )


def _sentence(relation: ExtractedRelation, support: Support) -> tuple[int, int]:
    return support.source.sentence(relation.evidence[0].start, relation.evidence[-1].end)


def premise_of(relation: ExtractedRelation, kind: RelationType, passage: Passage, support: Support) -> str:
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
    if not SearchableText(premise).name(ends[0]):
        premise = _with_full_name(premise, ends[0], support)
    earlier = [(text[:start], speaker), *((turn.text, turn.speaker or "user") for turn in reversed(passage.context))]
    for name in ends:
        if (short := support.mention(name)) and short.quote in premise:
            premise = _with_full_name(premise, name, support)
        if SearchableText(premise).name(name):
            continue
        for before, writer in earlier:
            if found := SearchableText(before).name(name):
                sentence = before[slice(*SearchableText(before).sentence(found.start, found.end))]
                premise = f"{_in_third_person(sentence[-_EARLIER_CHARACTERS:], writer, writer)} {premise}"
                break
    return premise


def whole_premise(support: Support) -> str:
    return _in_third_person(support.source.text, support.speaker, support.speaker)


def _with_full_name(premise: str, name: str, support: Support) -> str:
    """Where the text has a short form or a pronoun, or leaves the speaker out as in "Moved to Leeds"."""
    if (short := support.mention(name)) and short.quote in premise:
        return premise.replace(short.quote, name, 1)
    if support.is_speaker(name):
        return f"{name}: {premise}"
    return _THIRD_PERSON.sub(lambda found: f"{name} is" if found[1] else name, premise, count=1)


def _is_listener(name: str, passage: Passage, support: Support) -> bool:
    return not support.is_speaker(name) and any(same_person(name, turn.speaker or "") for turn in passage.context)


def _addressed_to(text: str, name: str) -> str:
    return _SECOND_PERSON.sub(lambda found: f"{name}'s" if found[1] else name, text)


def _in_third_person(text: str, speaker: str, people: str) -> str:
    def named(found: re.Match[str]) -> str:
        word = found[0].lower()
        return _PLURAL[word].format(people) if word in _PLURAL else _SINGULAR[word].format(speaker)

    return _FIRST_PERSON.sub(named, text.replace("’", "'")).strip()
