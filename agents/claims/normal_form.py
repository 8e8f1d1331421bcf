"""The normal form of a claim in free words. Claims that have the same one are merged without asking a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from factmill.agents.claims import attributes, phrasing
from factmill.agents.claims.contributions import Reference
from factmill.agents.claims.entities import NameUse
from factmill.agents.claims.words import is_negative, root, vocabulary, words
from factmill.schemas import ExtractedClaim

Names = Mapping[tuple[str, ...], str]

# Words that a claim's flags already stand for.
_ENDED = {root(word) for word in vocabulary("stopped quit gave given give up former formerly previously once")}
_HEDGED = {root(word) for word in vocabulary("might maybe perhaps probably possibly apparently reportedly think")}
_CANCELLED = {root(word) for word in vocabulary("after all")}
_REVISED = {root(word) for word in vocabulary("new current changed turned old instead")}


@dataclass(frozen=True, slots=True)
class NormalForm:
    subject: list[str]
    # The verb and what follows it, without a denial.
    rest: list[str]
    # Numbers and days that the sentence has and the triple leaves out.
    figures: list[str]
    # Its other words that the triple leaves out. Without these, a merge would lose them.
    omitted: list[str]
    negated: bool


def of(
    item: ExtractedClaim, said: list[str], known: Names, subject: NameUse | None, target: NameUse | None
) -> NormalForm:
    """`said` are the terms of its sentence. `subject` and `target` are the entities that those two parts are."""
    if not (item.subject.strip() and item.object.strip() and (item.predicate.strip() or item.attribute)):
        return _of_sentence(said)
    head = [f"@{subject.key}"] if subject else terms(item.subject, known)
    if item.attribute:
        # By its words, since a value may be listed as an entity in one fragment and not in the next.
        value = terms(item.object, {})
        named = [f"@{target.key}"] if target else terms(item.object, known)
        return _of_attribute(item, [term for term in said if term not in named], head, value)
    tail = [f"@{target.key}"] if target else terms(item.object, known)
    return _of_triple(item, said, [head, terms(item.predicate, known), tail])


def object_mention(
    item: ExtractedClaim, sentence: str, references: Sequence[Reference], known: Names, form: NormalForm
) -> str | None:
    """The first entity in the object, else in the sentence, that is not the subject and does not own something."""
    places = (item.object, phrasing.find_names(item.object, known)), (sentence, references)
    for text, found in places:
        for one in found:
            owns = text[one.end : one.end + 1] in ("'", "’") or text[one.start : one.end].lower() == "my"
            if f"@{one.name}" not in form.subject and not owns:
                return one.name
    return None


def _of_sentence(said: Sequence[str]) -> NormalForm:
    rest, negated = phrasing.affirmed(said[1:])
    return NormalForm(list(said[:1]), rest, [], [], negated)


def _of_triple(item: ExtractedClaim, said: Sequence[str], parts: Sequence[list[str]]) -> NormalForm:
    subject, verb, target = parts
    verb, negated = phrasing.affirmed(phrasing.without_stopping(verb))
    negated = negated or bool(verb and phrasing.denies(said, verb[0]))
    rest = [*verb, *(target[1:] if target[:1] in (["a"], ["an"]) else target)]
    shown = [*subject, *rest]
    omitted = _omitted(item, said, shown)
    if omitted and is_negative(said) and not (negated or item.negated or item.ended):
        omitted.append("not")
    return NormalForm(subject, rest, _figures(item, said, shown), omitted, negated)


def _of_attribute(item: ExtractedClaim, said: Sequence[str], subject: list[str], value: list[str]) -> NormalForm:
    name = attributes.normal_name(item.attribute or "")
    shown = [*subject, *value, *words(f"{item.attribute} {item.predicate}")]
    omitted = [word for word in _omitted(item, said, shown) if word not in _REVISED and word[:4] not in name]
    # An ending must find the value however it is worded.
    plain = item.ended or item.negated
    omitted = [] if plain else [*_figures(item, said, shown), *omitted]
    denied = phrasing.affirmed(words(item.predicate))[1]
    return NormalForm(subject, attributes.normal_value(name, value), [], omitted, denied)


def terms(text: str, known: Names) -> list[str]:
    return phrasing.terms(text, phrasing.find_names(text, known))


def _figures(item: ExtractedClaim, said: Sequence[str], shown: Sequence[str]) -> list[str]:
    dates = [date for date in (item.valid_at, item.invalid_at) if date]
    spelt = phrasing.quantities(shown, ())
    return [f"#{number}" for number in phrasing.quantities(said, dates) if number not in spelt]


def _omitted(item: ExtractedClaim, said: Sequence[str], shown: Sequence[str]) -> list[str]:
    found = phrasing.substance(said) - phrasing.substance(shown)
    for applies, implied in ((item.ended, _ENDED), (item.hedged, _HEDGED), (item.negated, _CANCELLED)):
        found -= implied if applies else set()
    return sorted(found) + sorted({term for term in said if term[:1] == "@"}.difference(shown))
