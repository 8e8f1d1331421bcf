"""Whether a text can have given the numbers and values that a model wrote."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from factmill.agents.extraction.quotes import squeeze, stems_of
from factmill.agents.temporal.phrases import find_time_phrases
from factmill.agents.temporal.tokens import look_up, tokenize
from factmill.agents.temporal.vocabulary import in_other_language, likely_languages, vocabulary
from factmill.schemas import Attribute

_DIGITS = re.compile(r"\d+")
# Digits that belong together, however they are grouped: "80,000", "555 0199".
_FIGURE = re.compile(r"\d+(?:[.,' \u00a0\u202f-]\d+)*")
# "80k", "2.5 million".
_SCALED = re.compile(r"(\d+(?:[.,]\d+)?)(?:[kKmM万]\b|bn\b|万| (?:thousand|[mb]ill|Mill|Mio|тыс|млн|mil\b))")
# In a language whose number words code does not know, a number up to this may have been spelt out.
_MOST_SPELT = 100


def unsupported_figures(sentence: str, shown: str, own: str) -> bool:
    """`shown` is all that the model may have drawn on, and `own` the turn itself."""
    spelt = {str(value) for value in _spelt(sentence, own) if value > 1}
    if not (spelt or _DIGITS.search(sentence)):
        return False
    known = {_plain(digits) for digits in (*_DIGITS.findall(shown), *_FIGURE.findall(shown))}
    open_figures = [
        _plain(figure)
        for figure in _FIGURE.findall(sentence)
        if _plain(figure) not in known and not known.issuperset(map(_plain, _DIGITS.findall(figure)))
    ]
    if not (missing := {*open_figures, *(spelt - known)}):
        return False
    missing -= {str(value) for value in _spelt(shown, own)}
    scaled = {_plain(figure).rstrip("0") for figure in _SCALED.findall(shown)}
    may_be_spelt = _MOST_SPELT if in_other_language(own) and not own.isascii() else 1
    return any(
        figure.rstrip("0") not in scaled and (len(figure) > 3 or int(figure) > may_be_spelt) for figure in missing
    )


def is_given(attribute: Attribute, value: JsonValue, text: str) -> bool:
    """An enum's value is the model's judgement, such as a priority, so the text need not have its word."""
    match attribute.type:
        case "text":
            return squeeze(str(value)) in squeeze(text) or not stems_of(str(value)).isdisjoint(stems_of(text))
        case "number":
            return not unsupported_figures(str(value), text, text)
        case "date":
            return str(value)[:4] in text or bool(find_time_phrases(text, None))
    return True


def _plain(figure: str) -> str:
    """In ASCII digits, without separators or leading zeros."""
    return "".join(str(int(digit)) for digit in figure if digit.isdecimal()).lstrip("0") or "0"


def _spelt(text: str, own: str) -> Iterator[int]:
    """The numbers that the text spells out, as far as the grammar of time knows their words."""
    tokens = tokenize(text)
    for language in likely_languages(own):
        for token, edges in zip(tokens, look_up(tokens, vocabulary(language)), strict=True):
            if token.text[:1].isalpha():
                yield from (int(edge.value) for edge in edges if edge.symbol == "NUMBER")
