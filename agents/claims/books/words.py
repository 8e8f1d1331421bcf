"""Cuts text into folded words. Stored digests of names depend on the result, so it must not change."""

import re
import unicodedata
from functools import lru_cache

# Listed, because `\w` would drop the vowel signs of many scripts and the tail of "C++".
_BREAKS = r"\s.,;:!?\"'`()\[\]{}*|/\\_\-…“”„‘’«»—–¿¡。、，！？：；"
_SIGNS = "$€£¥%<>&"
_LETTER = rf"[^{_BREAKS}{_SIGNS}]"
# "B-" and "AB-" keep their sign.
_GRADE = r"\b[A-Z]{1,3}[-*](?![\w*-])"
WORD = re.compile(
    rf"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|(?:[^\W\d]\.){{2,}}|{_GRADE}|{_LETTER}+(?:(?i:(?<=n)['’]t)\b)?|[{_SIGNS}]"
)


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


FIRST_PERSON = vocabulary("i me my myself")
_CONTRACTED = {"can't": "can", "cannot": "can", "won't": "will", "shan't": "shall", "ain't": "is"}


def stored_form(word: str) -> str:
    """One word without its case, its dots or the width of its characters."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("’", "'")
    return (word.replace(".", "") if word.endswith(".") else word).casefold()


def words(text: str) -> list[str]:
    """Folded words, with "doesn't" as "does not"."""
    found: list[str] = []
    for word in map(stored_form, WORD.findall(text)):
        if word in _CONTRACTED or word.endswith("n't"):
            found += (_CONTRACTED.get(word, word[:-3]), "not")
        else:
            found.append(word)
    return found


@lru_cache(4096)
def word_set(text: str) -> frozenset[str]:
    """For statements, each of which is compared with many others."""
    return frozenset(words(text))
