"""Finds the values of an ontology's own entity types, going by their names and the examples in their descriptions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from factmill.agents.backends.builtin.english import lexicon
from factmill.schemas import EntityType

_EXAMPLES_FOLLOW = re.compile(
    r"(?i):|\(|\b(?:such as|e\.g\.?|for (?:example|instance)|like|one of|either|including)\b,?"
)
_BETWEEN_EXAMPLES = re.compile(r",? (?:or|and) |[,;|/] ?")
_LONGEST_EXAMPLE = 3


@dataclass(frozen=True, slots=True)
class Value:
    start: int
    end: int
    # As the ontology spells it, if it lists it.
    name: str
    type: str


class Vocabulary:
    def __init__(self, kinds: Mapping[EntityType, str]) -> None:
        """`kinds` has the noun for each type."""
        listed = {kind.name: _examples(kind.description) for kind in kinds}
        # The types whose values can be told by their spelling, so that no model has to guess.
        self.closed = {kind.name for kind in kinds if _is_complete(kind.description, listed[kind.name])}
        self._spellings = {example.lower(): example for examples in listed.values() for example in examples}
        self._patterns = [
            (kind.name, pattern) for kind in kinds for pattern in _patterns(kinds[kind], listed[kind.name])
        ]

    def find(self, sentence: str) -> list[Value]:
        """Without overlaps."""
        values: list[Value] = []
        for kind, pattern in self._patterns:
            for match in pattern.finditer(sentence):
                start, end = match.span("value")
                if all(end <= other.start or other.end <= start for other in values) and _is_a_value(match):
                    values.append(Value(start, end, self._spellings.get(match["value"].lower(), match["value"]), kind))
        return values


def _examples(description: str) -> list[str]:
    *before, listing = _EXAMPLES_FOLLOW.split(description)
    items = [item.strip(" .)\"'`") for item in _BETWEEN_EXAMPLES.split(re.sub(r",? etc\b\.?", "", listing))]
    items = [item for item in items if item]
    is_list = all(len(item.split()) <= _LONGEST_EXAMPLE and not re.match(r"(?i)(?:an?|the) ", item) for item in items)
    return items if is_list and (before or len(items) > 1) else []


def _is_complete(description: str, examples: Sequence[str]) -> bool:
    """ "Such as aspirin" leaves room for other drugs. A plain list does not, and nor does the shape of an id."""
    is_sample = re.search(r"(?i)\b(?:such as|e\.g|for example|for instance|like|including|etc)\b", description)
    return bool(examples) and (not is_sample or all(re.search(r"\d", example) for example in examples))


def _patterns(noun: str, examples: Sequence[str]) -> Iterator[re.Pattern[str]]:
    noun = re.escape(noun.split()[-1])
    forms = []
    for example in sorted(examples, key=len, reverse=True):
        if re.search(r"\d", example) and re.search(r"[^\d\s.]", example):
            # "T-1042" stands for every id of its shape.
            forms.append("(?i:" + re.sub(r"\d+", lambda _: r"\d+", re.escape(example)) + ")")
        elif example.islower() or not lexicon.is_common(example.lower()):
            forms.append(f"(?i:{re.escape(example)})")
        else:
            forms += [re.escape(example), rf"(?i:{re.escape(example)}(?= {noun}\b))"]
    if forms:
        yield re.compile(rf"(?<![\w-])(?P<value>{'|'.join(forms)})(?![\w]|-\w)")
    # "Order 5531" and "the Gold plan" say their type themselves.
    yield re.compile(rf"\b(?i:{noun})(?: (?i:number|no\.|id))? #?(?P<value>(?=[\w-]*\d)[A-Z\d][\w-]*)(?![\w-]|[.,]\d)")
    if examples:
        yield re.compile(rf"\b(?:the|our|their|an?|to|on) (?P<value>[A-Z]\w+) {noun}\b")


def _is_a_value(match: re.Match[str]) -> bool:
    """An everyday word that opens a sentence has its capital for that reason: "Open the door"."""
    rest = match.string[match.end() :].split()[:1]
    is_command = match.start() == 0 and "VB" in lexicon.verb_forms(match["value"].lower())
    return not (is_command and rest and rest[0] in lexicon.DETERMINERS | lexicon.POSSESSIVES)
