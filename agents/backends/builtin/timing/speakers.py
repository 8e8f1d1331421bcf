"""Reads the "Name: " labels of an episode, so that one speaker's "I" never dates a fact about another."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.scopes import Scope

LABEL = re.compile(r"^([^\W\d_][\w.'-]*(?: [A-Z][\w.'-]*){0,2}): ", re.MULTILINE)

# These labels may stand for anyone.
_UNNAMED = frozenset({"user", "human", "me", "speaker", "customer", "client", "caller", "patient", "note", "update"})
_OTHERS = frozenset({"it", "him", "her", "them", "you", "your", "his", "their", "we", "us", "our"})


def without_other_speakers(scopes: Sequence[Scope], text: str, fact: Fact) -> list[Scope]:
    """Drops the sentences in which a named speaker, who has no part in the fact, speaks only of themselves."""
    labels = list(LABEL.finditer(text))
    if not labels or not fact.subject or not all(word.text[0].isupper() for word in fact.subject):
        return list(scopes)
    starts = [label.start() for label in labels]
    sentences: dict[int, list[Scope]] = {}
    for scope in scopes:
        sentences.setdefault(scope.sentence, []).append(scope)
    kept: list[Scope] = []
    for sentence in sentences.values():
        label = bisect_right(starts, sentence[0].words[0].start) - 1
        if label < 0 or not (_is_a_stranger(labels[label][1], fact) and _is_about_oneself(sentence, fact)):
            kept += sentence
    return kept


def _is_a_stranger(label: str, fact: Fact) -> bool:
    names = [word.low for word in fact.words if word.text[0].isupper()]
    if _UNNAMED & {*names, *re.split(r"[\W\d_]+", label.lower())}:
        return False
    # "Mel" may be Melanie, and "ines.k" Ines.
    return not any(part[:3] == name[:3] for part in re.split(r"[\W\d_]+", label.lower()) for name in names)


def _is_about_oneself(sentence: Sequence[Scope], fact: Fact) -> bool:
    words = [word for scope in sentence for word in scope.words]
    lows = {word.low for word in words}
    return "i" in lows and not lows & _OTHERS and not any(word.stem in fact.subject_stems for word in words)
