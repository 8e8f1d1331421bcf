"""Text as the terms of a word index. Stored indexes depend on these rules: changing them needs a new schema version."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

import snowballstemmer

from factmill.schemas import digest

# Scripts that are written without spaces: Thai, Lao, Burmese, Khmer, kana and Han. Hangul joins particles to words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# So that C, C# and C++ are three words.
_SIGNS = r"(?:(?:#|\+\+)(?!\w))?"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+{_SIGNS})")
_ACCENTS = re.compile("[\u0300-\u036f]")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|m|re|ve|d|ll)\b")
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have he her hers him
    his how i if in into is it its me my of on or our she so some than that the their them then there these they this
    those to us was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
_LONGEST_TERM = 64
# BM25's constants. The usual length is fixed, so that an item's weights depend on nothing but its own text.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.5, 16


def fold(text: str) -> str:
    """Without case, accents or repeated spaces."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())


def terms_of(text: str) -> list[str]:
    """Stems, in order and without English stop words. Unspaced scripts give each character and each pair."""
    found: list[str] = []
    for run, word in _WORD.findall(_CLITIC.sub("", fold(text))):
        if run:
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        elif word not in _STOP_WORDS:
            found.append(_stem(word[:_LONGEST_TERM]))
    return found


def weighted_terms(text: str) -> dict[str, float]:
    found = terms_of(text)
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(found) / _USUAL_LENGTH)
    return {term: round(count * (_SATURATION + 1) / (count + damping), 3) for term, count in Counter(found).items()}


def label(field: str, value: str) -> str:
    """A token of fixed length for an exact filter. It has an underscore, which no term does."""
    return f"{field}_{digest(value)[:20]}"


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps the word that it is working on, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
