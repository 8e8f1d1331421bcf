"""From text to tokens, and from tokens to what each may mean."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

from factmill.agents.temporal.chart import Edge
from factmill.agents.temporal.recurring import Clock
from factmill.agents.temporal.vocabulary import WORD, Meaning, Vocabulary, token_key

# Figures that are read whole or not at all, so that "03/04/2021" never yields "2021".
_FIGURES = {
    "date": r"\d{1,4} ?(?P<mark>[-/.]) ?\d{1,2} ?(?P=mark) ?(?:\d{4}|\d{1,2})(?![\d:]|\.\d)"
    r"|\d\d?/\d\d?, ?(?:\d{4}|\d\d)\b",
    "clock": r"\d\d?[:：]\d\d(?:[:：]\d\d(?:\.\d+)?)?(?!\d)",
    "offset": r"(?:(?:UTC|GMT) ?[-+−]\d\d?(?::?\d\d)?|(?<=\d) ?\+\d\d:?[034][05]"
    # A minus is an offset only after seconds or a T: "10:00-11:00" is a range.
    r"|(?:(?<=:\d\d:\d\d)|(?<=\.\d{3})|(?<=\.\d{6})|(?<=T\d\d:\d\d)) ?-[01]\d:?[03]0)(?![\d:])",
    "zone": r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)(?:/[A-Z][A-Za-z_]+){1,2}",
    "thousands": r"\d{1,3}(?:,\d{3})+(?!\d)",
    "decimal": r"\d+(?:\.\d+)+",
}
_TOKEN = re.compile("|".join([*(f"(?P<{kind}>{shape})" for kind, shape in _FIGURES.items()), WORD.pattern]))
_HAN_DIGITS = dict(zip("〇零一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000}
_LONGEST_NUMBER = 8


class Token(NamedTuple):
    start: int
    end: int
    text: str
    kind: str | None


class Figures(NamedTuple):
    """Three numbers that may be a date, and the order that their language or punctuation implies."""

    numbers: tuple[str, ...]
    order: str | None


def tokenize(text: str) -> list[Token]:
    return [Token(*match.span(), token_key(match[0]), match.lastgroup) for match in _TOKEN.finditer(text)]


def look_up(tokens: Sequence[Token], words: Vocabulary) -> list[list[Edge]]:
    """For each token, the meanings of every entry that starts with it."""
    found = []
    for start, token in enumerate(tokens):
        edges = [Edge(symbol, start + 1, value) for symbol, value in _figure(token, words)]
        key: tuple[str, ...] = ()
        for end in range(start + 1, len(tokens) + 1):
            key += (tokens[end - 1].text,)
            if key not in words.prefixes:
                break
            edges += [Edge(symbol, end, value) for symbol, value in words.meanings.get(key, ())]
        if words.year_first:
            edges += _han_numbers(tokens, start)
        found.append(edges)
    return found


def _figure(token: Token, words: Vocabulary) -> Iterator[Meaning]:
    text = token.text
    if token.kind is None and not text.isdecimal():
        return
    numbers = ["".join(str(unicodedata.decimal(c)) for c in run) for run in re.findall(r"\d+", text)]
    if any(len(number) > _LONGEST_NUMBER + 1 for number in numbers) or len(numbers) > 4:
        return
    if token.kind is None:
        yield "DIGITS", numbers[0]
    elif token.kind == "date":
        order = "YMD" if words.year_first else "DMY" if words.dotted_day_first and "." in text else None
        yield "FIGURES", Figures(tuple(numbers), order)
    elif token.kind == "clock":
        hour, minute, second = map(int, [*numbers, "0"][:3])
        # "5:30" is more often the afternoon's than not, for those who write am and pm.
        yield "CLOCK", Clock(hour, minute, second, not (words.twelve_hour and len(numbers[0]) == 1 and 0 < hour < 7))
    elif token.kind == "offset":
        digits = "".join(numbers)
        hours, minutes = (int(digits), 0) if len(digits) < 3 else (int(digits[:-2]), int(digits[-2:]))
        if hours <= 14 and minutes < 60:
            yield "TIMEZONE", timezone(timedelta(hours=hours, minutes=minutes) * (-1 if "-" in text else 1))
    elif token.kind == "zone":
        yield "ZONE", text.title()
    elif token.kind == "decimal" and len(numbers) == 2:
        yield "FRACTION", float(".".join(numbers))
        yield "DOTTED", tuple(numbers)
        if words.dotted_day_first:
            yield "DAY_DOT_MONTH", tuple(numbers)


def zone_named(name: str) -> ZoneInfo | timezone | None:
    """`name` is an IANA zone, or an offset in minutes."""
    try:
        return timezone(timedelta(minutes=int(name))) if name.lstrip("-").isdigit() else ZoneInfo(name)
    except (KeyError, OSError):
        return None


def _han_numbers(tokens: Sequence[Token], start: int) -> Iterator[Edge]:
    """Both 二〇一八, digit by digit, and 二十一, by place value."""
    digits, total, pending, last_power = "", 0, 0, 10_000
    for end, token in enumerate(tokens[start : start + _LONGEST_NUMBER], start + 1):
        if token.text in _HAN_DIGITS:
            if total and pending:
                return
            pending = _HAN_DIGITS[token.text]
            digits += str(pending)
        elif _HAN_POWERS.get(token.text, last_power) < last_power and (total or len(digits) < 2):
            last_power = _HAN_POWERS[token.text]
            total, pending = total + (pending or 1) * last_power, 0
        else:
            return
        if total or len(digits) == 1:
            yield Edge("NUMBER", end, total + pending)
        else:
            # 两三天 is "two or three days", so digits in a row make only a year.
            yield Edge("SPELT_YEAR", end, digits)
