"""A sentence as words, in which a name or a date is one word and contractions are spelt out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from factmill.agents.backends.builtin.english import lexicon
from factmill.schemas import Role

Kind = Literal["word", "name", "pronoun"]


@dataclass(eq=False, slots=True)
class Referent:
    """Someone or something that the text speaks of."""

    name: str
    votes: Counter[str] = field(default_factory=Counter)
    aliases: list[str] = field(default_factory=list)
    gender: str | None = None
    # Those whom the text says that it is not.
    distinct_from: list["Referent"] = field(default_factory=list)
    # False for "Ines's mother" or "the offer": a pronoun can stand for them, but they are not entities.
    named: bool = True
    # Takes part in the conversation.
    speaks: bool = False
    role: Role = "user"
    # What the text introduces them as: "Ann's brother".
    relation: str | None = None
    # Set for a value that the ontology itself lists.
    type: str | None = None

    @property
    def label(self) -> str:
        """PER, ORG, LOC, MISC, NORP (a nationality), TERM (a common noun), TIME or NUM."""
        return self.votes.most_common(1)[0][0]


@dataclass(slots=True)
class Word:
    text: str
    start: int
    end: int
    spaced: bool = True
    kind: Kind = "word"
    # Several for "we" and "they"; none for a pronoun that points at nothing known.
    referents: tuple[Referent, ...] = ()
    # In lower case; empty for a name, so that "May" or "Will" is never taken for grammar.
    low: str = ""
    # Stands between quotation marks.
    quoted: bool = False

    @property
    def label(self) -> str:
        return self.referents[0].label if self.referents else ""

    @property
    def is_value(self) -> bool:
        """Whether it is a number, or one of the values that the ontology lists."""
        return self.kind == "name" and (self.label == "NUM" or bool(self.referents[0].type))

    @property
    def is_thing(self) -> bool:
        """Whether it stands for a referent other than a date or a number."""
        return self.label not in ("", "TIME", "NUM")


_TOKEN = re.compile(
    r"(?i)https?://\S+|[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w|\w+(?=n['’`]t\b)|n['’`]t\b|(?<=\w)['’`](?:s|m|d|re|ve|ll)\b|"
    r"\b[a-z]{1,2}(?:\+\+?|#|-(?=[\s.,!]|$)(?<=\b[abo]-))(?!\w)|\w+(?:[-.&/:]\w+|,\d{3}\b|"
    r"['’](?!(?:s|m|d|re|ve|ll|t)\b)\w+)*|\S"
)
_AFTER_NAME = re.compile(r"(?i)['’`](?:s|d|ll)\b|['’](?=\s)")
_SPELT_OUT = {
    "n't": "not",
    "'m": "am",
    "'re": "are",
    "'ve": "have",
    "'ll": "will",
    "im": "I am",
    "ive": "I have",
    "i": "I",
    "&": "and",
    "cannot": "can not",
    "cant": "can not",
    "dont": "do not",
    "doesnt": "does not",
    "didnt": "did not",
    "isnt": "is not",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "have to",
}
_BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_STATES = lexicon.word_set("married based located called named excited")
_WITHOUT_OBJECT = lexicon.word_set(
    "changed grown gone come happened helped worked lived stayed studied moved improved started stopped arrived left"
)
_NEVER_OWNERS = lexicon.word_set("he she it that there here what who how where")


def split_words(text: str, start: int, end: int, names: Sequence[tuple[int, int, Referent]]) -> list[Word]:
    """The words of `text[start:end]`. `names` are in order and do not overlap."""
    words: list[Word] = []
    for name_start, name_end, referent in names:
        words += _plain_words(text, start, name_start)
        words.append(
            Word(text[name_start:name_end], name_start, name_end, _spaced(text, name_start), "name", (referent,))
        )
        start = name_end
        if (mark := _AFTER_NAME.match(text, start, end)) and (len(mark[0]) > 1 or text[start - 1] == "s"):
            low = "'" + (mark[0][1:].lower() or "s")
            spelt = _SPELT_OUT.get(low)
            words.append(Word(spelt or mark[0], start, mark.end(), bool(spelt), low=spelt or low))
            start = mark.end()
    words += _plain_words(text, start, end)
    for index in range(1, len(words)):
        _spell_out(words, index)
    is_open = False
    for word in words:
        word.quoted = is_open
        is_open ^= word.low in ('"', "“", "”")
    return words


def _spaced(text: str, start: int) -> bool:
    return start == 0 or text[start - 1].isspace()


def _plain_words(text: str, start: int, end: int) -> Iterator[Word]:
    for token in _TOKEN.finditer(text, start, end):
        low = token[0].lower().replace("’", "'").replace("`", "'")
        if low in _SPELT_OUT and (len(low) == 1 or low[0] != "i" or not token[0].isupper()):
            yield from (Word(part, *token.span(), low=part.lower()) for part in _SPELT_OUT[low].split())
        else:
            # "IT" and "US" are no pronouns, unless the whole text shouts.
            low = f"{low}." if token[0] in ("IT", "US") and not text.isupper() else low
            yield Word(token[0], *token.span(), _spaced(text, token.start()), low=low)


def _spell_out(words: list[Word], index: int) -> None:
    """The contractions whose meaning depends on their neighbours."""
    before, word = words[index - 1], words[index]
    if word.low == "not" and before.low in _BEFORE_NOT and before.end == word.start:
        before.text = before.low = _BEFORE_NOT[before.low]
    if word.low not in ("'s", "'d") or before.low in ("let", "master", "bachelor"):
        return
    following = next((w.low for w in words[index + 1 : index + 4] if not lexicon.is_adverb(w.low)), "")
    forms = lexicon.verb_forms(following)
    if word.low == "'d":
        spelt = "had" if "VBN" in forms and "VB" not in forms else "would"
    elif following in ("been", "got") or _is_perfect(words[index + 1 : index + 5], before.low not in _NEVER_OWNERS):
        spelt = "has"
    elif before.low in _NEVER_OWNERS or (len(word.text) > 1 and _opens_predicate(words[index + 1 : index + 3])):
        spelt = "is"
    else:
        return
    word.text, word.low, word.spaced = spelt, spelt, True


def _is_perfect(words: Sequence[Word], may_own: bool) -> bool:
    """Whether "'s" before these is "has", as in "it's paid off", and not "is", as in "it's done now"."""
    verb, after = [*(word.low for word in words if not lexicon.is_adverb(word.low)), "", ""][:2]
    if "VBN" not in lexicon.verb_forms(verb) or verb in _STATES:
        return False
    if may_own:
        # "Ann's moved to Ghent", and not "Ann's broken arm".
        return not lexicon.is_noun(verb) and (after in lexicon.PREPOSITIONS | lexicon.DETERMINERS or after in ".,!")
    return verb in _WITHOUT_OBJECT or (
        after not in ("with", "by", "for", "in", "on", "and", "") and after not in ".,!?"
    )


def _opens_predicate(words: Sequence[Word]) -> bool:
    first, second = [*(word.low for word in words), "", ""][:2]
    is_progressive = (
        "VBG" in lexicon.verb_forms(first) and second in lexicon.PREPOSITIONS and not lexicon.is_noun(first)
    )
    return is_progressive or first in lexicon.ARTICLES | lexicon.POSSESSIVES | {"not", "in", "at", "from", "on", "up"}


def is_possessive(word: Word, following: Sequence[Word]) -> bool:
    if word.low != "her":
        return word.low in lexicon.POSSESSIVES or word.low in ("mine", "ours", "yours")
    return any(
        w.kind == "name" or (w.low[:1].isalnum() and w.low not in lexicon.FUNCTION_WORDS - {"first"}) for w in following
    )
