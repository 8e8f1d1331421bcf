"""A statement as the built-in judge sees it: the parser's parts, as sets of lemmas."""

import re

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.claims.judging.judge import Told
from factmill.schemas.ontology import INSTRUCTION

_WORD = re.compile(r"\d+(?:[.,:-]\d+)*|[^\W\d_][\w+#]*(?:-\d+)?")
_MARK = re.compile(r"\d+(?:[.,:]\d+)*|[$€£¥₹%<>]|\b[A-Z]{1,2}[-+#]+(?!\w)|\b(?:will|can|could|might|must|should)\b")
_NOT = re.compile(r"n['’]t\b| (?:not|never|no longer)\b")
_DATE = re.compile(r"(?i)\b(?:on|in|in the week of) \d{4}(?:-\d\d){0,2}\b")
_LINK = re.compile(rf"[,;]| (?:{'|'.join(sorted(lexicon.PREPOSITIONS))}|named|called|every) ")
_SILENT = lexicon.FUNCTION_WORDS - {"once", "first"} | lexicon.word_set("s others instead new assistant")
# Words of a quote which show that it changes, adds to or corrects what was said before.
_CUES = (
    "now|nowadays|these days|instead|again|actually|(?:my|our) new|changed|from today",
    "also|too|as well|second|another",
)
_CORRECTS = "wrong|mistake|correction|meant|actually|sorry"
_GOING = lexicon.word_set("go get take come manage decide try look")
_EVENTS = ("Event", "Decision", "Outcome", "VISITED", "PARTICIPATED_IN")


def lemmas(text: str) -> list[str]:
    return [lexicon.lemma(low) for low in map(str.lower, _WORD.findall(text)) if low not in _SILENT]


class Sense:
    def __init__(self, told: Told) -> None:
        about = self.about = told.about
        self.text, self.status, self.speaker = str(told), about.status, set(lemmas(about.speaker))
        self.is_order, self.is_relation = about.kind == INSTRUCTION, about.kind.isupper()
        self.is_event = about.kind in _EVENTS and self.status != "planned"
        self.is_denied = self.status in ("false", "cancelled") or (not about.kind and bool(_NOT.search(told)))
        self.is_ban = self.is_order and bool(_NOT.search(told))
        found = (bool(re.search(rf"(?i)\b(?:{cue})\b", about.quote)) for cue in (*_CUES, _CORRECTS))
        self.is_marked, self.is_further, self.is_correction = found
        is_worded = self.status != "true" and about.predicate and not self.is_relation
        self.affirmed = f"{about.subject} {about.predicate} {about.object}." if is_worded else _NOT.sub("", told)
        undated = told if self.status == "planned" else _DATE.sub("", told)
        self.words = set(lemmas(undated)) - self.speaker - ({"want"} if self.is_order else set())
        self.days = {word for word in self.words if word.removesuffix("s") in lexicon.CALENDAR}
        spelt = self.words & (lexicon.NUMBERS | {"once", "twice"})
        self.values = self.days | spelt | {word for word in self.words if word[0].isdigit()}
        # The models see too little difference in these.
        self.marks = {mark.replace(",", "") for mark in _MARK.findall(told)} | spelt | self.days
        predicate = about.predicate.replace("_", " ").lower().split()
        is_value = predicate[:1] == ["has"] and f"'s {' '.join(predicate[1:])} is " in told
        # Its subject, with a value's attribute; and the same without the speaker.
        self.owner = set(lemmas(" ".join([about.subject, *predicate[1:] * is_value])))
        self.thing = self.owner - self.speaker
        self.possessors = set(lemmas(" ".join(re.findall(r"(\w+)'s ", told.partition(" is ")[0])))) - self.speaker
        self.verbs = set() if is_value else set(lemmas(" ".join(predicate))) & self.words
        self.verb = min(self.verbs, default="have" if not is_value and {"has", "have", "had"} & {*predicate} else "be")
        self.link = "".join({*predicate[-1:]} & lexicon.PREPOSITIONS)
        # Its verb, its names, and the last word of each noun phrase: "seat" and not "car" for "a car seat".
        phrases = (*_LINK.split(f" {about.object}, {about.subject}"), *re.findall(r"(?<!^)\b[A-Z]\w+", told))
        self.heads = {word for one in (*phrases, about.predicate * is_value) for word in lemmas(one)[-1:]} | self.verbs
        # The new value of "moved the meeting to Friday".
        moved, self.goal = re.search(r" (?:to|into) (.+)| (?:with|for) (.+)", undated), set[str]()
        is_done = about.kind == "Event" or (predicate[:1] in (["has"], ["have"]) and len(predicate) > 1)
        if moved and (self.verbs & cues.PASSING or (moved[1] and is_done and (self.values or self.verb not in _GOING))):
            self.goal = set(lemmas((moved[1] or moved[2]).split(" for ")[0])) - self.speaker
