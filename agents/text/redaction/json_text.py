"""Where the values of a JSON text stand, so that one can be replaced and every other byte kept."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from factmill.schemas.requests import ADDRESS_FIELDS
from factmill.schemas.spelling import canonical

_TOKEN = re.compile(r'(?P<text>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[{}\[\]]')
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')

# Masked, two groups or two records would get one name, and a retraction could name neither.
_IDS = frozenset(
    map(
        canonical,
        (
            *ADDRESS_FIELDS,
            *("source_id", "agent_id", "external_id", "artifact_id", "target_id", "chunk_id", "entity_id", "claim_id"),
            *("candidates", "targets", "candidate_targets", "timestamp", "reference_timestamp"),
        ),
    )
)
# An asserted triple may name its ends by their `external_id`.
_ENDS = frozenset({"subject", "object", "from", "to", "fromentity", "toentity"})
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


def values_to_mask(text: str, within: str = "") -> list[JsonValueAt]:
    """All but the ids. The text must be valid JSON. `within` is the field that holds it, if it is not a record."""
    values = list(_values_in(text, within))
    ids = {value.text for value in values if value.is_id}
    return [value for value in values if not (value.is_id or (value.text in ids and canonical(value.field) in _ENDS))]


def _values_in(text: str, field: str) -> Iterator[JsonValueAt]:
    # The outermost field around the token that decides how it is treated.
    section = ""
    outer: list[tuple[str, str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "["):
            outer.append((field, section))
            section = section or (canonical(field) if canonical(field) in (*_FREE_FORM, "curation") else "")
        elif token[0] in ("}", "]"):
            field, section = outer.pop()
        elif token["key"]:
            field = _decoded(token["text"])
            # A mail address may be a key, but the fields' own names are too short to need looking at.
            if section in _FREE_FORM or not field.isidentifier() or len(field) > 19:
                yield JsonValueAt(field, *token.span("text"), "", len(outer))
        else:
            # A curation command is made of ids and digests.
            is_id = field != "reason" if section == "curation" else not section and canonical(field) in _IDS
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
