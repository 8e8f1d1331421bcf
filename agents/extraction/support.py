"""Checks an item's quote, names and figures against a passage. None of it depends on what the words mean."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property

from factmill.agents.extraction.figures import unsupported_figures
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText, stems_of
from factmill.agents.temporal.vocabulary import likely_languages
from factmill.agents.text.sentences import sentence_spans
from factmill.schemas import Evidence

# What models call the writer, and the parts that anyone may speak of without naming them.
_WRITER = {"i", "me", "speaker", "the speaker", "user", "the user", "writer", "the writer"}
_PARTS = "user assistant I"
_UNNAMED_SPEAKER = "user"
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME_AFTER, _NAME_BEFORE = re.compile(r" (\w{2,})"), re.compile(r"\b(\w{2,40}) $")
# These give every noun a capital, so there a capital shows no name.
_CAPITAL_NOUNS = {("de",)}


class Unsupported(Exception):
    """Its message is the reason in `rejected`."""


class Support:
    """`beside` are the passages of other conversations that the model was shown before this one."""

    def __init__(self, passage: Passage, beside: Sequence[Passage] = ()) -> None:
        self._passage = passage
        self._beside = beside
        self.source = SearchableText(passage.turn.text)
        self.question = passage.question
        self.speaker = passage.turn.speaker or _UNNAMED_SPEAKER

    @property
    def today(self) -> str:
        return (self._passage.turn.local_time or datetime.min.replace(tzinfo=UTC)).date().isoformat()

    @cached_property
    def sentences(self) -> list[Evidence]:
        text = self.source.text
        return [Evidence(start=start, end=end, quote=text[start:end]) for start, end in sentence_spans(text)]

    @cached_property
    def earlier(self) -> SearchableText:
        turns = (*(one.turn for one in self._beside), *self._passage.context)
        return SearchableText("\n".join(f"{turn.speaker or ''}: {turn.text}" for turn in turns))

    @cached_property
    def _around(self) -> SearchableText:
        """All else that the model may take a name from."""
        given = (one.get("name") if isinstance(one, dict) else one for one in self._passage.fragment.participants)
        return SearchableText("\n".join([self.earlier.text, self.speaker, *(n for n in given if isinstance(n, str))]))

    def quote(self, quote: str) -> Evidence | None:
        """None if no quote was given."""
        if not quote:
            return None
        if found := self.source.quote(quote):
            return found
        raise Unsupported("the quote is not in the source")

    def cited(self, number: int | None, said: str) -> Evidence:
        """The sentence with that number, unless it has none of the fact's words: then the one that has most."""
        wanted = stems_of(said) - stems_of(self.speaker)
        shared = [len(wanted & stems_of(sentence.quote)) for sentence in self.sentences]
        is_found = max(shared, default=0) > 1
        if number is not None and 0 < number <= len(shared) and (shared[number - 1] or self.question or not is_found):
            return self.sentences[number - 1]
        if not shared or (number is not None and len(shared) > 1 and not is_found):
            raise Unsupported("the sentence that it cites is not in the source")
        return self.sentences[shared.index(max(shared))]

    def who(self, name: str) -> str:
        """The speaker's own name for a word that means the speaker, and the text's "Lena" for "Lena Voigt".

        Which Lena that is, the claims agent decides.
        """
        if name.casefold() in _WRITER and (len(name) < 3 or not self.source.name(name)):
            return self.speaker
        if self.is_speaker(name):
            return name if self.source.name(name) else self.speaker
        found = self.mention(name) if " " in name else None
        return found.quote if found and found.quote in name.split() else name

    def mention(self, name: str) -> Evidence | None:
        """Where the text has the name, or "Lena" for a "Lena Voigt" who is speaking or was named earlier."""
        if found := self.source.name(name):
            return found
        parts = name.split()
        if len(parts) < 2 or not self._around.name(name):
            return None
        text = self.source.text
        for found in filter(None, map(self.source.name, (parts[0], parts[-1]))):
            # "Oskar Ilves" is not short for "Marta Ilves".
            beside = (
                _NAME_AFTER.match(text, found.end)
                if found.quote in parts[0]
                else _NAME_BEFORE.search(text, 0, found.start)
            )
            if not found.quote.islower() and not (beside and beside[1].istitle()):
                return found
        return None

    def is_speaker(self, name: str) -> bool:
        return name == self.speaker or (bool(name) and name.casefold() == self.speaker.split()[0].casefold())

    def knows(self, name: str) -> bool:
        """Whether the passage has the name, or its speaker, its participants or an earlier turn."""
        return bool(name) and bool(self.source.name(name) or self._around.name(name))

    def check_names(self, names: Iterable[str]) -> None:
        if not all(map(self.knows, names)):
            raise Unsupported("a name is not in the source")

    def check_sentence(self, sentence: str, subject: str, *, dates: str = "") -> None:
        """Its figures, and its words with a capital, must be the source's. It may have the figures of `dates` too."""
        shown = f"{self.source.text}\n{self._around.text}"
        if unsupported_figures(sentence, f"{shown}\n{dates}", self.source.text):
            raise Unsupported("a number is not in the source")
        words = _WORD.findall(sentence)
        # The first word has a capital in any case, so it counts only where it is a whole subject, or its owner.
        opening = [word for word in words[:1] if word == re.split("['’]", subject)[0] or not subject]
        words = opening if likely_languages(self.source.text) in _CAPITAL_NOUNS else opening + words[1:]
        known = stems_of(f"{shown}\n{_PARTS}")
        if unknown := [
            word for word in words if word[0].isupper() and not (stems_of(word) <= known or self.knows(word))
        ]:
            # It may be the sentence that inflects a name.
            forms = map(SearchableText(sentence).name, filter(str.istitle, set(_WORD.findall(shown))))
            self.check_names(set(unknown) - {form.quote for form in forms if form})

    def check_is_new(self, said: str, subject: str) -> None:
        """Refuses what only an earlier turn says. A short answer to a question, or "me too", says it anew."""
        own = stems_of(said) - stems_of(f"{subject} {self.speaker}")
        for turn in self._passage.context if own and not self.question else ():
            theirs = stems_of(turn.text)
            is_about_them = stems_of(subject) <= theirs | stems_of(turn.speaker or _UNNAMED_SPEAKER)
            if is_about_them and 2 * len(own & theirs) >= len(own) and 2 * len(own & self._stems) < len(own & theirs):
                raise Unsupported("the fact is not in the source, only in an earlier turn")

    def overlap(self, words: str) -> int:
        """How many of these words the text or its speaker's name has."""
        return len(stems_of(words) & (self._stems | stems_of(self._passage.turn.speaker or "")))

    @cached_property
    def _stems(self) -> frozenset[str]:
        return stems_of(self.source.text)
