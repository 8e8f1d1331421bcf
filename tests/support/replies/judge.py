"""Judges two statements by their words, once a few synonyms are made alike."""

import json
import re

_ALIKE = {"raises": "keeps", "adores": "loves", "employed": "works", "by": "at"}
_IGNORED = {"a", "an", "the", "is"}
_OPPOSITES = [{"loves", "hates"}, {"alive", "dead"}]


def is_asked(prompt):
    return "You keep a memory up to date" in prompt


def lines(prompt):
    """The statements that are shown, by number."""
    shown = [json.loads(line) for line in prompt.split("\n") if line.startswith('{"n"')] if is_asked(prompt) else []
    return {line["n"]: line for line in shown}


def compared(prompt):
    """The lines of each pair, the earlier first."""
    shown = lines(prompt)
    return [(shown[to], line) for line in shown.values() for to in line.get("vs", ())]


def pairs(prompt):
    """The sentences of each pair to judge; none if this is another kind of prompt."""
    return [(earlier["text"], later["text"]) for earlier, later in compared(prompt)]


def reply(prompt, verdict_of):
    verdicts = [(a["n"], b["n"], verdict_of(a["text"], b["text"])) for a, b in compared(prompt)]
    return json.dumps({"pairs": [{"n": n, "does": does, "to": to} for to, n, does in verdicts if does != "different"]})


def answer(prompt):
    return reply(prompt, verdict) if is_asked(prompt) else None


def verdict(a, b):
    apart = _words(a) ^ _words(b)
    return "contradicts" if apart in _OPPOSITES else "different" if apart else "same"


def _words(text):
    return {_ALIKE.get(word, word) for word in re.findall(r"\w+", text.lower())} - _IGNORED
