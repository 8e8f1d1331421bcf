"""Judges two statements by their words, once a few synonyms are made alike."""

import json
import re

_ALIKE = {"raises": "keeps", "adores": "loves", "employed": "works", "by": "at"}
_IGNORED = {"a", "an", "the", "is"}
_OPPOSITES = [{"loves", "hates"}, {"alive", "dead"}]


def pairs(prompt):
    """The pairs to judge, in order; none if this is another kind of prompt."""
    if "You compare pairs of statements" not in prompt:
        return []
    asked = [json.loads(line) for line in prompt.split("\n") if line.startswith('{"n"')]
    return [(pair["a"], pair["b"]) for pair in asked]


def answer(prompt):
    verdicts = [{"n": n, "verdict": _verdict(*pair)} for n, pair in enumerate(pairs(prompt), 1)]
    return json.dumps({"verdicts": verdicts}) if verdicts else None


def _verdict(a, b):
    apart = _words(a) ^ _words(b)
    return "contradicts" if apart in _OPPOSITES else "different" if apart else "same"


def _words(text):
    return {_ALIKE.get(word, word) for word in re.findall(r"\w+", text.lower())} - _IGNORED
