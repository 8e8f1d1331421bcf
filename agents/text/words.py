"""The forms in which words are compared. Stores' indexes depend on them: a change needs a new schema version."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

# For a character class: Thai, Lao, Burmese, Khmer, kana and Han have no spaces, and Hangul none before a particle.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """Without case, width, accents or repeated spaces."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Of an English word in lower case."""
    # A stemmer keeps the word that it is working on, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
