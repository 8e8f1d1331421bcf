"""What the verbs of an English sentence say about time."""

import re
from itertools import chain

from factmill.agents.temporal.periods import Tense
from factmill.agents.temporal.vocabulary import word_list
from factmill.agents.text.sentences import sentence_around

_WORD = re.compile(r"[a-z]+(?:n't)?")
# "Has been moved to", "was put off until": the verb is past, and the time is still to come.
_RESCHEDULED = re.compile(
    r"\b(?:(?:moved|pushed|shifted|switched|changed|postponed|rescheduled|delayed|deferred|extended|bumped)"
    r"|put(?= \w+ (?:to|until|till)\b)|brought(?= forward))\b[^,.;]{0,60}?\b(?:to|until|till)(?: the)? $",
    re.IGNORECASE,
)
_YEAR = re.compile(r"\b[12]\d{3}\b")
# As far as a verb is looked for, in characters.
_REACH = 200


def tense_at(text: str, start: int, end: int) -> Tense | None:
    """By the verb nearest before the phrase, or else the first after it."""
    first, last = sentence_around(text, start, end, _REACH, english=True)
    before, after = _words(text[first:start].rpartition("; ")[2]), _words(text[end:last].partition("; ")[0])
    lead = [word for word in before[-2:] if word != "the"][-1:]
    if lead == ["since"]:
        return "past"
    # "I booked it for Friday".
    if lead == ["for"]:
        return "future"
    # With a year nearby, it is a history.
    nearby = text[max(start - _REACH, 0) : start]
    if _RESCHEDULED.search(nearby) and not _YEAR.search(nearby) and "had" not in before:
        return "future"
    backwards = (_tense_of(before, n) for n in reversed(range(len(before))))
    forwards = (_tense_of(after, n) for n in range(len(after)))
    # "..., and on Friday I fly home" opens a clause of its own.
    opens = {"and", "but", "then", "so"} & set(before[-2:]) and set(after[:1]) & {"i", "we", "he", "she", "they"}
    return next(filter(None, chain(forwards, backwards) if opens else chain(backwards, forwards)), None)


def _is_past_form(word: str) -> bool:
    regular = word.endswith("ed") and word not in word_list("en", "not_past")
    return regular or word in word_list("en", "past_verbs")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'").replace("can't", "can t"))


def _tense_of(words: list[str], position: int) -> Tense | None:
    word, lead = words[position], words[max(position - 3, 0) : position]
    if word in word_list("en", "future_words") and (word != "set" or words[position + 1 : position + 2] == ["to"]):
        return "past" if {"was", "were", "had"} & set(lead) else "future"
    if _is_past_form(word):
        # "Will be married", "is getting married".
        return "future" if lead[-1:] in (["be"], ["get"], ["getting"], ["being"]) else "past"
    if word in word_list("en", "present_verbs") and not {"to", "the", "a", "my", "did", "didn't"} & set(lead[-1:]):
        return "future"
    return None
