"""Each language's words for time: its file in languages/, and CLDR's months, weekdays and numbers."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Any

from factmill.agents.temporal.feasts import feast_rules
from factmill.agents.text.words import fold

LATIN_LANGUAGES = ("en", "es", "fr", "de", "pt")
LANGUAGES = (*LATIN_LANGUAGES, "zh", "ja")

CJK = r"\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
# Chinese and Japanese have no spaces, so there each character is a token and the dictionary finds the words.
WORD = re.compile(rf"\d+|[{CJK}]|(?:[^\W\d_{CJK}][\u0300-\u036f]*)+|\S")

_SAME_MARK = str.maketrans("’‘`´−‐‑〜", "''''---~")
_COMMON_SHARE = 0.12
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi"

Meaning = tuple[str, Any]


@dataclass(frozen=True)
class Vocabulary:
    meanings: dict[tuple[str, ...], list[Meaning]]
    # Every beginning of an entry, so that a look-up knows when to stop.
    prefixes: frozenset[tuple[str, ...]]
    twelve_hour: bool
    year_first: bool
    dotted_day_first: bool


@lru_cache(20_000)
def token_key(token: str) -> str:
    """Folded, and with one spelling for each mark."""
    return fold(token.translate(_SAME_MARK))


@cache
def language_file(language: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("languages", f"{language}.toml").read_text(encoding="utf-8"))


@cache
def vocabulary(language: str) -> Vocabulary:
    data = language_file(language)
    meanings: dict[tuple[str, ...], list[Meaning]] = defaultdict(list)
    entries = (*_listed(language_file("shared")), *_listed(data), *_names(language), *_numbers(language))
    for text, meaning in entries:
        for spelling in {text, text.replace("-", " "), text.replace("'", "")} if len(text) > 2 else {text}:
            if meaning not in (known := meanings[_key(spelling)]):
                known.append(meaning)
    for calendar in data.get("calendars", ()):
        for name, rule in feast_rules(calendar).items():
            meanings.setdefault(_key(name), [("FEAST", rule)])
    return Vocabulary(
        dict(meanings),
        frozenset(key[:size] for key in meanings for size in range(1, len(key) + 1)),
        data.get("twelve_hour", False),
        data.get("year_first", False),
        data.get("dotted_day_first", False),
    )


@lru_cache(16)
def likely_languages(text: str) -> tuple[str, ...]:
    """By script, then by the commonest words. English wins a tie."""
    if re.search(r"[\u3040-\u30ff]", text):
        return ("ja", "en")
    if re.search(f"[{CJK}]", text):
        return ("zh", "ja", "en")
    keys = [token_key(word) for word in re.findall(r"[^\W\d_]+", text[:2000].lower())]
    return (max(LATIN_LANGUAGES, key=lambda language: sum(map(word_list(language, "common").__contains__, keys))),)


@lru_cache(16)
def in_other_language(text: str) -> bool:
    """Whether nothing marks the text as one of our languages, so that we cannot tell its time words."""
    words = re.findall(r"[^\W\d_]+", text[:2000].lower())
    if re.search(f"[{CJK}]", text) or any(word.isascii() and word.endswith(("ed", "ing")) for word in words):
        return False
    common = word_list(likely_languages(text)[0], "common")
    return sum(token_key(word) in common for word in words) < _COMMON_SHARE * len(words)


@cache
def word_list(language: str, name: str) -> frozenset[str]:
    """One of the plain lists at the top of a language's file."""
    return frozenset(map(token_key, language_file(language).get(name, "").split()))


def _key(text: str) -> tuple[str, ...]:
    return tuple(token_key(token) for token in WORD.findall(text))


def _listed(data: dict[str, Any]) -> Iterator[tuple[str, Meaning]]:
    for heading, entries in data["words"].items():
        symbol, _, value = heading.partition(" ")
        for entry in entries.split("|"):
            # `letzte{,n,s}` stands for three words.
            pieces = re.split(r"\{(.*?)\}", entry.strip())
            for choice in product(*(piece.split(",") if n % 2 else [piece] for n, piece in enumerate(pieces))):
                yield "".join(choice), (symbol, _value(value))


def _value(text: str) -> str | float:
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text) if "." in text else int(text)
    return text


def _names(language: str) -> Iterator[tuple[str, Meaning]]:
    from babel.dates import get_day_names, get_month_names

    for symbol, lookup in (("MONTH", get_month_names), ("WEEKDAY", get_day_names)):
        for number, name in lookup("wide", locale=language).items():
            yield name, (symbol, number)
        # A Japanese short weekday is one character, which also means "month" or "day".
        for number, name in lookup("abbreviated", locale=language).items() if language != "ja" else ():
            yield name.rstrip("."), (symbol, number)
            if name != lookup("wide", locale=language)[number]:
                yield name.rstrip(".") + ".", (symbol, number)


def _numbers(language: str) -> Iterator[tuple[str, Meaning]]:
    if language in ("zh", "ja"):
        return
    from unicode_rbnf import FormatPurpose, RbnfEngine

    engine = RbnfEngine.for_language(language)
    # Where a year is one word, or bends its parts, the grammar cannot put it together.
    years = range(1900, 2040) if language in ("de", "fr") else ()
    for symbol, purpose, numbers in (
        ("NUMBER", FormatPurpose.CARDINAL, (*range(100), *range(100, 1000, 100))),
        ("ORDINAL", FormatPurpose.ORDINAL, range(1, 54)),
        ("LARGE", FormatPurpose.CARDINAL, years),
        ("LARGE", FormatPurpose.YEAR, years),
    ):
        for number in numbers:
            for text in engine.format_number(number, purpose).text_by_ruleset.values():
                yield text.replace("\xad", ""), (symbol, number)
    for number, numeral in enumerate(_ROMAN.split(), 1):
        for spelling in (numeral, f"{numeral}e", f"{numeral}eme") if language == "fr" else (numeral,):
            yield spelling, ("ROMAN", number)
