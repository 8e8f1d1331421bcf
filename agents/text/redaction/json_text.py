"""Where the values of a JSON text stand, so that one can be replaced and every other byte kept."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from factmill.schemas.requests import ADDRESS_FIELDS
from factmill.schemas.spelling import fold

_TOKEN = re.compile(r'(?P<text>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[{}\[\]]')
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')

# Masked, two groups or two records would get one name, and a retraction could name neither.
_IDS = frozenset(
    map(
        fold,
        (
            *ADDRESS_FIELDS,
            *("source_id", "agent_id", "external_id", "artifact_id", "target_id", "chunk_id", "entity_id", "claim_id"),
            *("candidates", "targets", "candidate_targets", "timestamp", "reference_timestamp"),
        ),
    )
)
# What a producer puts under these is its own data, whatever the keys are called.
_FREE_FORM = frozenset({"properties", "metadata", "content"})


@dataclass(frozen=True, slots=True)
class JsonValueAt:
    """A string, a key or a number, which `text` gives decoded. `field` is the key that a value belongs to."""

    text: str
    start: int
    end: int
    field: str
    depth: int
    is_id: bool = False


def values_in(text: str) -> Iterator[JsonValueAt]:
    """The text must be valid JSON."""
    field, is_free_form = "", False
    outer: list[tuple[str, bool]] = []
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "["):
            outer.append((field, is_free_form))
            is_free_form = is_free_form or fold(field) in _FREE_FORM
        elif token[0] in ("}", "]"):
            field, is_free_form = outer.pop()
        elif token["key"]:
            field = _decoded(token["text"])
            # A mail address may be a key, but the fields' own names are too short to need looking at.
            if is_free_form or not field.isidentifier() or len(field) > 19:
                yield JsonValueAt(field, *token.span("text"), "", len(outer))
        else:
            is_id = not is_free_form and fold(field) in _IDS
            yield JsonValueAt(token["number"] or _decoded(token["text"]), *token.span(), field, len(outer), is_id)


def _decoded(literal: str) -> str:
    return str(json.loads(literal)) if "\\" in literal else literal[1:-1]


def unescaped(text: str) -> tuple[str, list[int], list[int]]:
    """The text with JSON's escapes undone, the places in it where its distance to `text` changes, and the distances."""
    pieces, places, shifts, reached = [], [0], [0], 0
    for escape in _ESCAPE.finditer(text):
        pieces += [text[reached : escape.start()], json.loads(f'"{escape[0]}"')]
        reached = escape.end()
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        places.append(reached - shifts[-1])
    return "".join([*pieces, text[reached:]]), places, shifts
