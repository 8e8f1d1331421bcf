"""The forms in which words are compared. Stores' indexes depend on both: a change needs a new schema version."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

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
