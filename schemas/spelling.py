"""Names as people spell them: `Group ID`, `groupId` and `GROUP-ID` are all `group_id`."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

# A leading underscore stays: `_id` is a database's own key, and often stands beside `id`.
_SEPARATORS = re.compile(r"(?<=[^\W_])[_.-]+|[\s\ufeff\u200b]+")
_LONGEST_NAME = 100


def canonical(name: str) -> str:
    """The form in which all spellings of a name are equal."""
    return _canonical(name) if len(name) <= _LONGEST_NAME else name


@lru_cache(maxsize=4096)
def _canonical(name: str) -> str:
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold()


def by_canonical(names: Iterable[str]) -> dict[str, str]:
    return {canonical(name): name for name in names}


def nearest(name: str, among: Iterable[str], *, likeness: float = 0.7) -> str | None:
    """The name that was probably meant."""
    known = by_canonical(among)
    matches = get_close_matches(canonical(name[:_LONGEST_NAME]), known, n=1, cutoff=likeness)
    return known[matches[0]] if matches else None


def quoted(text: str, most: int = 80) -> str:
    """A short form of a user's text that is safe in a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
