"""Finds where a text says that two names are the same entity, or are not. The patterns are English."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

NamedT = TypeVar("NamedT")

_QUOTE = "[\"“”'‘’]?"
_ADVERB = r"(?:(?:really|actually|just|also|now|usually|often|better|in fact) )?"
_CALLED = rf"{_ADVERB}(?:known as|called|nicknamed)"
# These hold wherever the two names stand.
_ASIDE = re.compile(
    rf"[,.;]? \(?(?:(?i:a\.?k\.?a\.?)|alias|n[ée]e|formerly(?: known as| called)?|(?:who is |who['’]s )?{_CALLED}"
    rf"|who {_ADVERB}goes by|i\.e\.,?|short for"
    rf"|(?:but )?(?i:everyone|everybody|we|friends|people|I) (?:just |all )?calls? (?:him|her|them|it)) {_QUOTE}"
)
# These are a sentence's main verb.
_VERB = re.compile(
    rf"{_QUOTE}(?:(?: is|['’]s) {_ADVERB}(?:short for |(?:a|the|our|my) nickname for |what (?:we|I) call |"
    rf"another name for |the same (?:person |company |one |guy )?as |{_CALLED} )?| = | means | stands for "
    rf"| {_ADVERB}goes by (?:the name )?| prefers to be called |['’]s (?:full|real|legal) name is "
    rf"|['’]s nickname is | (?:was|has been) renamed (?:to |as )?"
    rf"| (?:has )?(?:changed \w+ name to|rebranded (?:as|to)) ){_QUOTE}"
)
_DENIAL = re.compile(r" (?:is not|isn['’]t) (?:the same (?:\w+ )?as )?")
_BOTH_SAME = re.compile(
    r" are (?:really |actually )?(?:one and )?the same(?: person| company| guy| one)?\s*(?:$|[.,!;])"
)
_BOTH_DIFFERENT = re.compile(r" (?:are (?:two )?(?:different|separate|unrelated|not the same)|aren['’]t the same)\b")
_OPENING = re.compile(
    r"(?:^|[.!;\n]\s*|[,:–—-] |\b(?i:btw|fyi|oh|actually|yes|so|and|but|note that|remember that|turns out(?: that)?) "
    rf"|\b(?i:my|our) (?:[\w-]+ ){{1,2}}){_QUOTE}$"
)
_UNSURE = re.compile(
    r"\b(?:if|whether|unless|suppose|imagine|pretend|maybe|perhaps|think|thinks|guess|doubt|dream\w*|story|says|said|"
    r"translate|proofread)\b[^.!?\n]*$",
    re.IGNORECASE,
)
_CLOSING = re.compile(rf"{_QUOTE}(?: now| these days| for short| by the way)?\s*(?:$|[.,!;)\n])")
_SENTENCE_END = re.compile(r"[.!?\n]")
_REACH = 80


class Occurrence(NamedTuple, Generic[NamedT]):
    start: int
    end: int
    named: NamedT


def equations(text: str, occurrences: Sequence[Occurrence[NamedT]]) -> Iterator[tuple[NamedT, NamedT, bool]]:
    """Each pair of neighbouring names that the text equates (True) or tells apart (False)."""
    for first, second in pairwise(occurrences):
        if second.start - first.end <= _REACH and (verdict := _verdict(text, first, second)) is not None:
            yield first.named, second.named, verdict


def _verdict(text: str, first: Occurrence[NamedT], second: Occurrence[NamedT]) -> bool | None:
    between, rest = text[first.end : second.start], text[second.end : second.end + _REACH]
    if _ASIDE.fullmatch(between) and not rest.startswith(("'s", "’s")):
        return True
    if (ending := _SENTENCE_END.search(rest)) and ending[0] == "?":
        return None
    lead = text[max(0, first.start - _REACH) : first.start]
    if between in (" means ", " I mean ", ", I mean ") and re.search(rf"\b(?i:by|when I say) {_QUOTE}$", lead):
        return True if _CLOSING.match(rest) else None
    # "If Bob is Robert Hale" and "I doubt that Bob is Robert Hale" say nothing.
    if not _OPENING.search(lead) or _UNSURE.search(lead):
        return None
    if between == " and ":
        return True if _BOTH_SAME.match(rest) else False if _BOTH_DIFFERENT.match(rest) else None
    if not _CLOSING.match(rest):
        return None
    return True if _VERB.fullmatch(between) else False if _DENIAL.fullmatch(between) else None
