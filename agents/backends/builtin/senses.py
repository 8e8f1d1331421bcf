"""A statement as the built-in judge sees it: its lemmas, and the words in which the models are shown it."""

import re
from functools import cached_property

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.claims.judging.judge import Told
from factmill.schemas.ontology import INSTRUCTION

_WORD = re.compile(r"\d+(?:[.,:-]\d+)*|[^\W\d_][\w+#]*(?:-\d+)?")
_MARK = re.compile(r"\d+(?:[.,:]\d+)*|[$€£¥₹%<>]|\b[A-Z]{1,2}[-+#]+(?!\w)|\b(?:will|can|could|might|must|should)\b")
_NOT = re.compile(r"n['’]t\b| (?:not|never|no longer)\b")
_DATE = re.compile(r"(?i)\b(?:on|in|in the week of) \d{4}(?:-\d\d){0,2}\b")
_SILENT = lexicon.FUNCTION_WORDS - {"once", "first"} | lexicon.word_set("s others instead new assistant")
_CORRECTS = re.compile(r"(?i)\b(?:wrong|mistake|correction|meant|actually|sorry)\b")
# In characters. The model was tuned on short sentences.
_LONGEST_QUOTE = 160


def lemmas(text: str) -> list[str]:
    return [lexicon.lemma(low) for low in map(str.lower, _WORD.findall(text)) if low not in _SILENT]


class Sense:
    def __init__(self, told: Told) -> None:
        about = self.about = told.about
        self.text, self.status, self.speaker = str(told), about.status, set(lemmas(about.speaker))
        self.is_english, self.is_order, is_relation = is_english(told), about.kind == INSTRUCTION, about.kind.isupper()
        # A relation's sentence does not show that it is only planned.
        self._will = "will " * (is_relation and self.status == "planned")
        self.is_denied = self.status in ("false", "cancelled") or (not about.kind and bool(_NOT.search(told)))
        self.is_correction, self.is_dated = bool(_CORRECTS.search(about.quote)), bool(_DATE.search(told))
        is_worded = self.status != "true" and about.predicate and not is_relation
        self.affirmed = f"{about.subject} {about.predicate} {about.object}." if is_worded else _NOT.sub("", told)
        undated = told if self.status == "planned" else _DATE.sub("", told)
        self.words = set(lemmas(undated)) - self.speaker - ({"want"} if self.is_order else set())
        days = {word for word in self.words if word.removesuffix("s") in lexicon.CALENDAR}
        spelt = self.words & (lexicon.NUMBERS | {"once", "twice"})
        # The models see too little difference in these.
        self.marks = {mark.replace(",", "") for mark in _MARK.findall(told)} | spelt | days
        predicate = about.predicate.replace("_", " ").lower().split()
        is_value = predicate[:1] == ["has"] and f"'s {' '.join(predicate[1:])} is " in told
        # Its subject, with a value's attribute.
        self.owner = set(lemmas(" ".join([about.subject, *predicate[1:] * is_value])))

    def as_later(self) -> str:
        """As it was said, since "now" or "too" tells a change from a further fact; spelt out first, if need be."""
        quote = self.about.quote if len(self.about.quote) <= _LONGEST_QUOTE else ""
        return quote if quote and not self._unsaid else f"{self._in_first_person()} {quote}".strip()

    def as_earlier(self, later: "Sense") -> str:
        """As it was said, unless that says more than this one fact."""
        more = set(lemmas(self.about.quote)) - self.words
        is_all = self.about.quote and not self._will and (self.is_order or not (self._unsaid or more))
        own = self.about.quote if is_all else self._in_first_person()
        return own if self.speaker == later.speaker else f"{self.about.speaker}: {own}"

    @cached_property
    def _unsaid(self) -> set[str]:
        """The words that its quote leaves to the context."""
        return set(lemmas(_DATE.sub("", self.text))) - self.speaker - {"want"} - set(lemmas(self.about.quote))

    def _in_first_person(self) -> str:
        if not (name := re.escape(self.about.speaker)):
            return self.text
        text = re.sub(rf"(?i)\b{name}'s\b", "my", re.sub(rf"(?i)\b{name} and others\b", "we", self.text))
        if opening := re.match(rf"(?i){name} (\w+)", text):
            verb = opening[1]
            if "VBZ" in lexicon.verb_forms(verb):
                verb = "am" if verb == "is" and not self._will else self._will + lexicon.lemma(verb)
            text = f"I {verb}{text[opening.end() :].replace(' their ', ' my ')}"
        return re.sub(rf"(?i)\b{name}\b", "me", text)
