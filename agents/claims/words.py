"""A sentence's words, numbers and negations. The word lists are English, but for the commonest negations."""

import re
import unicodedata
from collections.abc import Sequence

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


ARTICLES = vocabulary("a an the")
AUXILIARIES = vocabulary("am is are was were be been being has have had do does did will would can could")
NEGATIONS = vocabulary(
    "not no never nobody none nothing nowhere neither nor without nicht kein keine keinen nie nunca não jamais не"
)
WEEKDAYS = vocabulary("monday tuesday wednesday thursday friday saturday sunday")
# Without March and May, which are verbs too.
MONTHS = vocabulary("january february april june july august september october november december")
FIRST_PERSON = vocabulary("i me my myself")
# A claim says the same without these.
FILLERS = vocabulary("really very truly absolutely totally definitely actually also too just still now currently")
_PAST = vocabulary(
    "went took came met saw won lost bought sold made gave ran wrote flew got had left spoke ate paid drank drove rode "
    "taught told thought found felt began became built brought caught chose drew fell grew heard held kept knew sang "
    "sat sent slept spent stood swam threw wore broke did"
)

_VOWELS = frozenset("aeiouy")
_CONTRACTED = {"can't": "can", "cannot": "can", "won't": "will", "shan't": "shall", "ain't": "is"}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = {
    **{word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())},
    **dict(
        zip(
            re.findall(r"\w+", "twenty thirty forty fifty sixty seventy eighty ninety"), range(20, 100, 10), strict=True
        )
    ),
    **dict(
        zip(re.findall(r"\w+", "second third fourth fifth sixth seventh eighth ninth tenth"), range(2, 11), strict=True)
    ),
    "twice": 2,
    "dozen": 12,
}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9, "b": 1e9}
_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")
_PLAIN_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,6})?")
_DIGITS = re.compile(r"-?\d[\d.,]*")


def fold(word: str) -> str:
    """One word without its case, its dots or the width of its characters."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("’", "'")
    return (word.replace(".", "") if word.endswith(".") else word).casefold()


def words(text: str) -> list[str]:
    """Folded words, with "doesn't" as "does not"."""
    found: list[str] = []
    for word in map(fold, WORD.findall(text)):
        if word in _CONTRACTED or word.endswith("n't"):
            found += (_CONTRACTED.get(word, word[:-3]), "not")
        else:
            found.append(word)
    return found


def stem(verb: str) -> str:
    """Without the third person's ending. Tense stays, since it changes what is claimed."""
    if verb == "has":
        return "have"
    if len(verb) > 4 and verb.endswith("ies"):
        return verb[:-3] + "y"
    if verb.endswith(("sses", "ches", "shes", "xes", "oes")):
        return verb[:-2]
    return verb[:-1] if len(verb) > 3 and verb.endswith("s") and not verb.endswith("ss") else verb


def root(word: str) -> str:
    """Alike for "run", "runs" and "running". It need not be a word."""
    word = stem(word)
    for ending in ("ing", "ed"):
        if word.endswith(ending) and len(word) > len(ending) + 1 and not _VOWELS.isdisjoint(word[: -len(ending)]):
            word = word.removesuffix(ending)
            break
    if len(word) > 3 and word[-1] == word[-2] and word.isalpha():
        word = word[:-1]
    return (word.removesuffix("e") if len(word) > 2 else word).replace("y", "i")


def is_past(verb: str) -> bool:
    return verb in _PAST or (verb.endswith("ed") and not verb.endswith("eed"))


def is_negative(found: Sequence[str]) -> bool:
    following = [*found[1:], ""]
    return any(
        word in NEGATIONS and after not in ("only", "just") and not after.isdigit()
        for word, after in zip(found, following, strict=False)
    )


def numbers(found: Sequence[str]) -> list[str]:
    """Each number in one spelling, in order: "twenty-five", "25" and "25.0" are alike."""
    values: list[float | str] = []
    before = ""
    for word in found:
        last = values[-1] if before and values else None
        if word in _SCALES and isinstance(last, float):
            values[-1] = last * _SCALES[word]
        elif word in _NUMBERS and isinstance(last, float) and before.isalpha() and _continues(last, _NUMBERS[word]):
            values[-1] = last + _NUMBERS[word]
        elif word in _NUMBERS or (word in _SCALES and len(word) > 2):
            values.append(float(_NUMBERS.get(word, _SCALES.get(word, 0))))
        elif digits := _DIGITS.findall(word):
            values += map(_value, digits)
        else:
            word = ""
        before = word
    return [value if isinstance(value, str) else f"{value:.6f}".rstrip("0").rstrip(".") for value in values]


def _continues(whole: float, part: int) -> bool:
    return whole >= 20 and whole % (10 if part < 10 else 100) == 0


def _value(digits: str) -> float | str:
    plain = digits.replace(",", "") if _THOUSANDS.fullmatch(digits) else digits
    return float(plain) if _PLAIN_NUMBER.fullmatch(plain) else plain
