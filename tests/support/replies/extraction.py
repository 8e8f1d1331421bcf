"""Finds each "Name works at Name" and "Name lives in Name" in the fragments of an extraction prompt."""

import json
import re

_STATEMENT = re.compile(r"([A-Z]\w+) (works at|lives in) ([A-Z]\w+)")
_MEANING = {"works at": ("WORKS_AT", "Organization"), "lives in": ("LIVES_IN", "Location")}


def texts(prompt):
    """The fragments to extract from, in order; none if this is another kind of prompt."""
    if "Entity types" not in prompt:
        return []
    return [json.loads(line)["text"] for line in prompt.split("\n") if line.startswith('{"n"')]


def answer(prompt):
    found = [{"n": n, **_findings(text)} for n, text in enumerate(texts(prompt), 1)]
    return json.dumps({"fragments": found}) if found else None


def _findings(text):
    entities, relations = [], []
    for match in _STATEMENT.finditer(text):
        relation, kind = _MEANING[match[2]]
        entities += [{"name": match[1], "type": "Person"}, {"name": match[3], "type": kind}]
        relations.append({"from_entity": match[1], "relation_type": relation, "to_entity": match[3], "quote": match[0]})
    return {"entities": entities, "relations": relations}
