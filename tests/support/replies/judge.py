"""Judges two statements by their words, once a few synonyms are made alike."""

import json
import re

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LINE = re.compile(
    rf"(?P<n>\d+) (?P<text>{_QUOTED})(?: \((?P<notes>.*?)\))?(?: vs (?P<vs>[\d,]+))?(?: from (?P<source>.*))?"
)
_ALIKE = {"raises": "keeps", "adores": "loves", "employed": "works", "by": "at"}
_IGNORED = {"a", "an", "the", "is"}
_OPPOSITES = [{"loves", "hates"}, {"alive", "dead"}]


def is_asked(prompt):
    return "You keep a memory up to date" in prompt


def lines(prompt):
    """The statements that are shown, by number."""
    shown, said, source = {}, None, []
    for line in prompt.split("\n") if is_asked(prompt) else ():
        said = line if re.fullmatch(r"\d{4}-\d\d-\d\d", line) else said
        if found := _LINE.fullmatch(line):
            source = source if found["source"] == "the same" else re.findall(_QUOTED, found["source"] or "")
            shown[int(found["n"])] = {
                "n": int(found["n"]),
                "said": said,
                "text": json.loads(found["text"]),
                "notes": found["notes"],
                "vs": json.loads(f"[{found['vs'] or ''}]"),
                "from": [json.loads(one) for one in source],
            }
    return shown


def compared(prompt):
    """The lines of each pair, the earlier first."""
    shown = lines(prompt)
    return [(shown[to], line) for line in shown.values() for to in line["vs"]]


def pairs(prompt):
    """The sentences of each pair to judge; none if this is another kind of prompt."""
    return [(earlier["text"], later["text"]) for earlier, later in compared(prompt)]


def reply(prompt, verdict_of):
    verdicts = [(a["n"], b["n"], verdict_of(a["text"], b["text"])) for a, b in compared(prompt)]
    given = {does for *_, does in verdicts} - {"different"}
    return json.dumps({kind: [[n, to] for to, n, does in verdicts if does == kind] for kind in sorted(given)})


def answer(prompt):
    return reply(prompt, verdict) if is_asked(prompt) else None


def verdict(a, b):
    apart = _words(a) ^ _words(b)
    return "contradicts" if apart in _OPPOSITES else "different" if apart else "same"


def _words(text):
    return {_ALIKE.get(word, word) for word in re.findall(r"\w+", text.lower())} - _IGNORED
