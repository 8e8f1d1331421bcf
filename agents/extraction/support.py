"""What a passage's own words support, with its speaker and the earlier turns that it points to."""

import re
from collections.abc import Sequence
from functools import cached_property

from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText, words_of
from factmill.schemas import Evidence

# Words that can stand for a name from an earlier turn.
_POINTERS = words_of(
    "he him his she her hers they them their theirs it its there here that this those these both too same "
    "er sie ihn ihm ihr dort il elle ils elles lui leur là él ella ellos ellas allí ele ela lei loro hij zij daar "
    "он она они его её ее там 他 她 它 那 彼 그"
)
_FIRST_PERSON = words_of("i me my mine myself we us our ours")
# What models call the writer.
_ROLES = {"i", "me", "speaker", "the speaker", "user", "the user"}
_FILLERS = (
    _POINTERS
    | _FIRST_PERSON
    | words_of("a an the is are was were be has have had of in on at to for and or with by from not s user speaker")
)
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_NAME_FOLLOWS = re.compile(r" [A-ZÀ-ÞА-Я]\w")
_NAME_PRECEDES = re.compile(r"[A-ZÀ-ÞА-Я]\w{2,} $")
_MONTHS = words_of("january february march april may june july august september october november december")
# Two words that begin with the same letters are taken for forms of one.
_STEM = 6


class Unsupported(Exception):
    """Its message is the reason in `rejected`."""


class Support:
    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self.source = SearchableText(passage.turn.text)

    @cached_property
    def earlier(self) -> SearchableText:
        return SearchableText("\n".join(f"{turn.speaker or ''}: {turn.text}" for turn in self._passage.context))

    def quote(self, quote: str) -> Evidence | None:
        """None if no quote was given."""
        if not quote:
            return None
        if found := self.source.quote(quote):
            return found
        raise Unsupported("the quote is not in the source")

    def who(self, name: str) -> str:
        """The speaker's own name, if this is a word for the speaker."""
        speaker = self._passage.turn.speaker
        if not speaker or (role := name.casefold()) not in _ROLES:
            return name
        # In "the user clicked it", the user is someone else.
        return speaker if role in _FIRST_PERSON or not self.source.name(name) else name

    def mention(self, name: str) -> Evidence | None:
        """Where the text has the name, or "Lena" for a "Lena Voigt" who is speaking or was named earlier."""
        if found := self.source.name(name):
            return found
        parts = name.split()
        if len(parts) < 2 or not (self._is_speaker(name) or self.earlier.name(name)):
            return None
        text = self.source.text
        first, last = (
            None if part.casefold() in _FILLERS else self.source.name(part) for part in (parts[0], parts[-1])
        )
        # "Oskar Ilves" is not short for "Marta Ilves".
        if first and _NAME_FOLLOWS.match(text, first.end):
            first = None
        if last and _NAME_PRECEDES.search(text, max(0, last.start - 40), last.start):
            last = None
        return next((part for part in (first, last) if part and not part.quote.islower()), None)

    def names(self, names: Sequence[str], quote: Evidence | None, *, alone: bool = False) -> list[Evidence]:
        """Where the text has these names. The others must be the speaker, or earlier names that it points to.

        `alone` lets a statement stand on no name of the text's own, because its wording is checked too.
        """
        named, borrowed = [], False
        for name in names:
            if found := self.mention(name):
                named.append(found)
            elif self._is_speaker(name):
                continue
            elif self.earlier.name(name):
                borrowed = True
            else:
                raise Unsupported("a name is not in the source")
        if not (named or quote or alone):
            raise Unsupported("a name is not in the source, and there is no quote")
        # Many languages drop the pronoun, so a quote with one name of its own, or its own wording, is enough.
        if borrowed and not (quote and (named or alone)) and not self._points_back(quote):
            raise Unsupported("a name is not in the source, only in an earlier turn")
        return named

    def check_wording(self, said: str, names: Sequence[str], quote: Evidence | None, *, is_triple: bool) -> None:
        """A claim may reword its source, but not lean on an earlier turn alone, or on nothing."""
        if not (quote and is_triple):
            # With nothing else to go by, every word with a capital is taken for a name.
            capitalised = [word for word in _LETTERS.findall(said) if word[0].isupper() and word.lower() not in _MONTHS]
            self.names([word for word in capitalised if _stems(word) - self._stems], quote, alone=True)
            names = [*names, *capitalised]
        stated = _stems(said) - _stems(" ".join(names)) or _stems(said)
        if not stated.isdisjoint(self._stems) or (quote and self._answers_question):
            return
        if not quote and len(_stems(said) & self._stems) > 1:
            return
        if stated and stated <= _stems(self.earlier.text) and not (quote and self._points_back(quote)):
            raise Unsupported("the claim is not in the source, only in an earlier turn")
        if not quote:
            raise Unsupported("the claim is not in the source")

    def overlap(self, words: str) -> int:
        """How many of these words the text or its speaker's name has."""
        return len(_stems(words) & (self._stems | _stems(self._passage.turn.speaker or "")))

    def nearest_sentence(self, said: str) -> list[Evidence]:
        """The sentence around the longest word that a claim has in common with the text."""
        stems = _stems(said)
        shared = sorted((word for word in self.source.words if word[:_STEM] in stems), key=lambda w: (-len(w), w))
        if not shared or not (found := self.source.name(shared[0])):
            return []
        start, end = self.source.sentence(found.start, found.end)
        return [Evidence(start=start, end=end, quote=self.source.text[start:end])]

    def is_alias(self, alias: str) -> bool:
        is_pronoun = alias.casefold() in _POINTERS or alias.casefold() in _FIRST_PERSON
        return not is_pronoun and bool(self.source.name(alias) or self.earlier.name(alias))

    @cached_property
    def _stems(self) -> set[str]:
        return _stems(self.source.text)

    @property
    def _answers_question(self) -> bool:
        return any(turn.text.rstrip().endswith(("?", "？")) for turn in self._passage.context[-1:])

    def _points_back(self, quote: Evidence | None) -> bool:
        start, end = self.source.sentence(quote.start, quote.end) if quote else (0, len(self.source.text))
        return self._answers_question or not _POINTERS.isdisjoint(words_of(self.source.text[start:end]))

    def _is_speaker(self, name: str) -> bool:
        if speaker := self._passage.turn.speaker:
            return name == speaker or bool(SearchableText(speaker).name(name))
        return name.casefold() in _ROLES and not _FIRST_PERSON.isdisjoint(self.source.words)


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words_of(text) - _FILLERS}
