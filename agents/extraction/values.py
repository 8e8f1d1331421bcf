"""Whether a text can have given the value that a model wrote for a declared attribute."""

import re

from pydantic import JsonValue

from factmill.agents.extraction.clauses import stems_of
from factmill.agents.extraction.quotes import fold
from factmill.agents.temporal.phrases import find_time_phrases
from factmill.agents.temporal.tokens import look_up, tokenize
from factmill.agents.temporal.vocabulary import likely_languages, vocabulary
from factmill.schemas import Attribute

_NOT_A_DIGIT = re.compile(r"\D")
_SCALED = re.compile(r"\d ?(?:[kmb]|bn|thousand|million|billion)\b", re.IGNORECASE)


def is_given(attribute: Attribute, value: JsonValue, text: str) -> bool:
    """An enum's value is the model's judgement, such as a priority, so the text need not have its word."""
    match attribute.type:
        case "text":
            return fold(str(value)) in fold(text) or not stems_of(str(value)).isdisjoint(stems_of(text))
        case "number":
            has_digits = _NOT_A_DIGIT.sub("", str(value)).lstrip("0") in _NOT_A_DIGIT.sub("", text)
            return has_digits or bool(_SCALED.search(text)) or _spells_a_number(text)
        case "date":
            return str(value)[:4] in text or bool(find_time_phrases(text, None))
    return True


def _spells_a_number(text: str) -> bool:
    tokens = tokenize(text)
    found = (edges for language in likely_languages(text) for edges in look_up(tokens, vocabulary(language)))
    return any(edge.symbol == "NUMBER" for edges in found for edge in edges)
