"""Text as the terms of a word index. Stored indexes depend on these rules: changing them needs a new schema version."""

import re
from collections import Counter
from collections.abc import Mapping

from factmill.agents.text.words import UNSPACED, fold, stem
from factmill.schemas import digest

# So that C, C# and C++ are three words.
_SIGNS = r"(?:(?:#|\+\+)(?!\w))?"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+{_SIGNS})")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|m|re|ve|d|ll)\b")
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have he her hers him
    his how i if in into is it its me my of on or our she so some than that the their them then there these they this
    those to us was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
_LONGEST_TERM = 64
# Letters with a stroke, which Unicode does not take apart, and the vowel marks that Hebrew and Arabic mostly leave out.
_PLAIN_LETTERS = str.maketrans("łđøħı", "ldohi", "".join(map(chr, (*range(0x591, 0x5BE), *range(0x64B, 0x656), 0x640))))
# Hebrew and Arabic join small words to the front of a word. Most other scripts inflect at its end.
_PREFIXING = re.compile("[\u05d0-\u06ff]")
_HAS_DIGIT = re.compile(r"[\d=]")
_ROOT_LETTERS = 4
_ROOT_WEIGHT = 0.4
# Runs such as OPS-4177, 4471-9920-1183, ines@example.org or MAX_RETRIES.
_JOINED = re.compile(r"(?<![\w$€£,.])[a-z0-9]+(?:[-_/.@:+][a-z0-9]+)*", re.ASCII)
_IS_IDENTIFIER = re.compile(r"[@_]|^[a-z]\D*(?:\d\D*){2}\d|^[a-z]{2,}-\d|^(?:\D*\d){5}", re.ASCII)
# BM25's constants. The usual length is fixed, so that an item's weights depend on nothing but its own text.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.5, 16


def terms_of(text: str) -> list[str]:
    """Stems, in order and without English stop words. Unspaced scripts give each character and each pair."""
    found: list[str] = []
    for run, word in _WORD.findall(_CLITIC.sub("", fold(text).translate(_PLAIN_LETTERS))):
        if run:
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        elif word not in _STOP_WORDS:
            found.append(stem(word[:_LONGEST_TERM]))
    return found


def roots_of(term: str) -> list[str]:
    """Terms that its inflected forms are likely to share, in any language: its start, or each three of its letters."""
    if _PREFIXING.match(term):
        return [f"{term[at : at + 3]}*" for at in range(len(term) - 2)]
    return [f"{term[:_ROOT_LETTERS]}*"] if len(term) >= _ROOT_LETTERS and not _HAS_DIGIT.search(term) else []


def weight_in(terms: Mapping[str, float], term: str) -> float:
    """The term's weight in an item, or a part of it if the item has what may be another form of the word."""
    if term in terms or not (roots := roots_of(term)):
        return terms.get(term, 0)
    weight = sum(terms.get(root, 0) for root in roots) / len(roots)
    forms = (other for other in terms if len(other) >= _ROOT_LETTERS and other[-1] != "*")
    start = term[: max(_ROOT_LETTERS + 1, len(term) - 2)]
    return 2 * weight if weight and any(start in other or other in term for other in forms) else weight


def identifiers_of(text: str) -> list[str]:
    """Each as one term, whatever its case and separators."""
    runs = (run for run in _JOINED.findall(fold(text)) if len(run) <= _LONGEST_TERM and _IS_IDENTIFIER.search(run))
    return ["=" + re.sub(r"[^a-z0-9]", "", run) for run in runs]


def weighted_terms(text: str) -> dict[str, float]:
    found = terms_of(text)
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(found) / _USUAL_LENGTH)
    counts = Counter([*found, *identifiers_of(text)])
    weights = {term: round(count * (_SATURATION + 1) / (count + damping), 3) for term, count in counts.items()}
    return {root: round(_ROOT_WEIGHT * weights[term], 3) for term in found for root in roots_of(term)} | weights


def label(field: str, value: str) -> str:
    """A token of fixed length for an exact filter. It has an underscore, which no term does."""
    return f"{field}_{digest(value)[:20]}"
