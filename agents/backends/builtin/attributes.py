"""Finds properties that have one value at a time, so that the next value can supersede this one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced, supplied
from factmill.agents.backends.builtin.english.words import Word

_OWNER = r"(?P<owner>(?:my|our|your|his|her|their|its) (?:(?:\S+ ){1,3}?'s )?|(?:the )?(?:\S+ ){1,2}?'s )"
_NAME = r"(?P<name>(?:(?!of |to |for |that |i )\S+ ){1,4}?)"
_NOW = (
    r"(?:(?:right now|these days|nowadays|lately|at the moment|now|currently|actually|still|just|definitely|finally|"
    r"probably) )*"
)
_BECAME = (
    r"(?:(?:has|have|was|is|been|got|just|now) )*(?:changed|(?:gone|went|going) (?:up|down)|rose|risen|"
    r"increased|dropped|"
    r"fell|fallen|decreased|jumped|raised|lowered|cut|updated|reset|moved|up|down) (?:TIME )?(?:from (?:_ ){1,4}?)?to "
)
_VALUE = (
    r"(?P<value>.+?)(?:, (?:not|by the way) .*|instead .*|now |these days |TIME |(?:as of|since|from|"
    r"starting) TIME (?:on )?|"
    r"at the moment |again |too |, actually )*$"
)
_OWNED = WordPattern(rf"{_NOW}(?:, )?{_OWNER}{_NAME}{_NOW}(?:(?P<copula>is) {_NOW}|{_BECAME}){_VALUE}")
_INVERTED = WordPattern(
    rf"(?P<value>(?:_ ){{1,5}}?)is {_NOW}{_OWNER}(?P<name>(?:_ )?favou?rite (?:[a-z]\S+ ){{1,2}}?){_NOW}$"
)
_HOLDS_A_POST = WordPattern(rf"(?P<value>PER |ORG )is {_NOW}(?P<owner>my |our )(?P<name>(?:[a-z]\S+ ){{1,3}}?){_NOW}$")
_CHANGED = WordPattern(
    rf"(?:(?:i|we|have|please|just|recently|PER) )*(?:changed?|updated?|switched|set|raised|lowered) {_OWNER}{_NAME}"
    rf"(?:from (?:_ ){{1,4}}?)?to {_VALUE}"
)
_GOT_NEW = WordPattern(rf"(?P<owner>i|we) ~(?:have got|have|got) a new {_NAME}(?:[,:–—-] )(?:it is )?{_VALUE}")

_AMOUNT = r"(?:(?:about|around|roughly) )?(?:[$€£] )?(?:NUM|\d\S*) "
# Verbs that state a property without naming it. Each is matched against the predicate.
_VERBS = [
    (attribute, WordPattern(rf"(?:BE (?=\w+ing ))?{_NOW}(?:{pattern})"))
    for attribute, pattern in (
        (
            "age",
            rf"(?:BE |(?:(?:have|has) )?~turned ){_NOW}(?P<value>NUM |TIME (?=old )|\w+ty(?:-\w+)? )"
            r"(?:(?:years? )?old |$|now |TIME $)",
        ),
        ("height", rf"BE {_NOW}(?P<value>{_AMOUNT}(?:_ ){{0,4}}?)tall "),
        (
            "weight",
            rf"(?:weighs? |BE {_NOW}(?:down |up )?(?:to )?(?=_ (?:kg|kilos|lbs|pounds) ))"
            rf"{_NOW}(?P<value>{_AMOUNT}(?:[a-z]+(?<!now) )?)",
        ),
        (
            "salary",
            rf"(?:earn|mak(?=\w* (?:_ ){{1,4}}(?:a|per) (?:year|month|hour)))(?:e|e?s|ing)? "
            rf"{_NOW}(?P<value>{_AMOUNT}.*?){_NOW}$",
        ),
        ("rent", rf"pay(?:s|ing)? (?P<value>{_AMOUNT}(?:_ ){{0,3}}?)(?:in|for) rent "),
        (
            "address",
            rf"(?:lives?|living|(?:(?:have|has) )?~moved) {_NOW}(?:at|to) (?P<value>(?:NUM|TIME|\d\S*) "
            rf"(?:[A-Z]+ |\w+ (?:street|road|avenue|lane) ).*?){_NOW}$",
        ),
        (
            "preferred name",
            r"(?:(?:wants?|prefers?|likes?) to be called|go(?:es)? by) (?P<value>(?:_ (?:\. )?)?(?:[A-Z]+ )+|_ $)",
        ),
    )
]
_REACHED_AT = WordPattern(rf"(?:you can )?(?:reach|call|text|email|contact) (?P<owner>me|us) (?:at|on) {_VALUE}")

_SYNONYMS = {
    **dict.fromkeys(("number", "phone", "telephone", "telephone number", "cell", "mobile"), "phone number"),
    **dict.fromkeys(("cell number", "mobile number", "cell phone number", "contact number"), "phone number"),
    **dict.fromkeys(("email address", "e-mail", "e-mail address"), "email"),
    "home address": "address",
    "monthly rent": "rent",
    "annual salary": "salary",
    "nickname": "preferred name",
}
_PASSING = lexicon.word_set("new current latest updated correct actual absolute all-time")
_FORMER = lexicon.word_set("old former previous last first other second next only")
# These make any noun name a single thing.
_SINGLING = lexicon.word_set("favorite favourite fave fav preferred current main primary usual default go-to")
# Nouns for a slot, which any kind of word can fill.
_SLOTS = lexicon.word_set(
    "name nickname surname username handle password title role occupation profession job status type size color colour "
    "address email number code zone timezone language major nationality religion plan tier level rank diet editor"
)
# One has several of these, so naming one does not replace another.
_MANY = (lexicon.PEOPLE | lexicon.COMPANIONS) - lexicon.word_set("boss manager doctor")
_MANY |= lexicon.word_set(
    "client customer hobby interest passion allergy goal dream idea problem question meeting appointment flight trip "
    "order ticket project team game class exam interview book"
)
_EMAIL = re.compile(r"\S+@\S+\.\w+")
_PHONE = re.compile(r"(?:\+ ?)?[\d(][\d ().-]{5,}")


@dataclass(frozen=True, slots=True)
class Attribute:
    owner: list[Word]
    name: str
    value: list[Word]
    # The plain statement of it, without any earlier value: "my rent is $900".
    statement: list[Word]


def find_attribute(clause: Clause) -> Attribute | None:
    words = clause.words[clause.subject :]
    if clause.has_verb and (attribute := _stated_by_verb(clause)):
        return attribute
    if reached := _REACHED_AT.match(clause.words):
        kind = _contact_kind(reached["value"])
        return _attribute(reached["owner"], supplied(kind, words[0]), reached["value"]) if kind else None
    found = next(
        filter(None, (one.match(words) for one in (_OWNED, _INVERTED, _HOLDS_A_POST, _CHANGED, _GOT_NEW))), None
    )
    if not found or not (name := [word for word in found["name"] if word.low not in _PASSING]):
        return None
    lows = {word.low for word in found["name"]}
    if lows & _FORMER and name[-1].low != "name":
        return None
    if any(not word.low or word.low in lexicon.FUNCTION_WORDS - {"first"} for word in name):
        return None
    is_change = found.match.re.groupindex.get("copula") is None or not found["copula"]
    is_change = is_change or bool(lows & _PASSING) or any(word.low == "now" for word in words)
    if not _has_one_value(name, found["value"], is_singled_out=bool(lows & _SINGLING), is_change=is_change):
        return None
    return _attribute(found["owner"], name, found["value"])


def _stated_by_verb(clause: Clause) -> Attribute | None:
    subject = clause.subject_words
    for name, pattern in _VERBS:
        if subject and (found := pattern.match(clause.words[clause.verb :])):
            is_person = subject[-1].label == "PER" or (subject[-1].low in _MANY and subject[0].referents)
            if subject[0].referents and (is_person or clause.words[clause.verb].low in ("weigh", "weighs")):
                return Attribute(subject, name, found["value"], clause.words)
    return None


def _has_one_value(name: Sequence[Word], value: Sequence[Word], *, is_singled_out: bool, is_change: bool) -> bool:
    head, first = name[-1].low, value[0]
    if first.low in lexicon.PREPOSITIONS - {"about", "around"} | lexicon.QUESTION_WORDS | {"not", "no", "that", "this"}:
        return head == "birthday" and value[-1].label == "TIME"
    if not lexicon.is_noun(head) or lexicon.is_plural(head) or head in _SINGLING or head in ("thing", "part", "memory"):
        return False
    if any(word.kind == "pronoun" and not word.referents for word in value):
        return False
    if is_singled_out:
        return head in ("color", "colour") or not _describes(value)
    if head in _MANY:
        return False
    is_figure = any(word.label in ("NUM", "TIME") or re.search(r"[\d@]", word.text) for word in value[:3])
    is_name = first.is_thing and first.kind == "name" and all(word.low != "'s" for word in value)
    if is_figure or is_name:
        return True
    return (head in _SLOTS or is_change) and (head in ("color", "colour", "status", "size") or not _describes(value))


def _describes(value: Sequence[Word]) -> bool:
    """Whether the words say what something is like ("so slow", "a mess") and not what it is."""
    lows = [word.low for word in value]
    if lexicon.is_adverb(lows[0]) or lows[0] in ("so", "super", "pretty", "such", "a", "an"):
        return not any(word.is_thing or any(map(str.isdigit, word.text)) for word in value[:3])
    if lexicon.verb_forms(lows[0]) & {"VBN"} and not lexicon.is_noun(lows[0]):
        return True
    alone = len(lows) == 1 or lows[1] in lexicon.FUNCTION_WORDS | {","}
    return alone and lexicon.is_adjective(lows[0]) and not value[0].text[0].isupper()


def _contact_kind(value: Sequence[Word]) -> str | None:
    text = " ".join(word.text for word in value)
    return "email" if _EMAIL.fullmatch(text) else "phone number" if _PHONE.fullmatch(text) else None


def _attribute(owner: Sequence[Word], name: Sequence[Word], value: list[Word]) -> Attribute | None:
    first = owner[0]
    if first.kind == "pronoun" and not first.referents:
        return None
    label = " ".join(word.low for word in name)
    if label in _SYNONYMS and (_SYNONYMS[label] != "phone number" or _contact_kind(value)):
        label = _contact_kind(value) or _SYNONYMS[label]
    if len(owner) == 1:
        bearer = [Word(first.text, first.start, first.end, kind="pronoun", referents=first.referents, low="him")]
        possessor = [Word(first.text, first.start, first.end, kind="pronoun", referents=first.referents, low="my")]
    else:
        bearer, possessor = list(owner[:-1]), list(owner)
    spelt = supplied(label, first) if label == "phone number" else list(name)
    return Attribute(bearer, label, value, [*possessor, *spelt, *supplied("is", first), *spaced(value)])
