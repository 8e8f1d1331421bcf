"""Finds each "Name works at Name", "Name lives in Name" and "Name keeps things" in an extraction prompt.

"I work at" and "I live in" are the speaker's. "since 2019" or "until 2019" straight after a statement dates it.
"""

import json
import re

_WHEN = r"(?: since (?P<began>\d{4}))?(?: until (?P<stopped>\d{4}))?"
_RELATION = re.compile(r"\b(?P<who>[A-Z]\w+|I) (?P<verb>work|live)s? (?:at|in) (?P<what>[A-Z]\w+)" + _WHEN)
_CLAIM = re.compile(r"\b(?P<who>[A-Z]\w+) keeps (?P<what>[a-z]+)" + _WHEN)
_MEANING = {"work": ("WORKS_AT", "Organization"), "live": ("LIVES_IN", "Location")}


def blocks(prompt):
    """The kind, header and text of each block, in the prompt's order; none if this is another kind of prompt."""
    opening = re.search(r"^Block mark: (\S+)$", prompt, re.MULTILINE)
    if not opening:
        return []
    found = []
    for block in prompt[opening.end() :].split(f"\n{opening[1]} ")[1:-1]:
        head, _, text = block.partition("\n")
        kind, _, header = head.partition(" ")
        found.append((kind, json.loads(header or "{}"), text))
    return found


def fragments(prompt):
    """The header and text of each fragment to extract from, by number."""
    asked = [(header, text) for kind, header, text in blocks(prompt) if kind == "fragment"]
    return sorted(asked, key=lambda fragment: fragment[0]["n"])


def texts(prompt):
    """The fragments to extract from, in order; none if this is another kind of prompt."""
    return [text for _, text in fragments(prompt)]


def answer(prompt):
    found = [{"n": header["n"], **_findings(text, header.get("speaker"))} for header, text in fragments(prompt)]
    return json.dumps({"fragments": found}) if found else None


def _findings(text, speaker):
    entities, relations, claims = [], [], []
    for match in _RELATION.finditer(text):
        relation, kind = _MEANING[match["verb"]]
        if who := speaker if match["who"] == "I" else match["who"]:
            entities += [_entity(who, "Person"), _entity(match["what"], kind)]
            relations.append({"from_entity": who, "relation_type": relation, "to_entity": match["what"]} | _said(match))
    for match in _CLAIM.finditer(text):
        entities.append(_entity(match["who"], "Person"))
        triple = {"subject": match["who"], "predicate": "keeps", "object": match["what"], "claim_type": "Fact"}
        claims.append(triple | _said(match))
    return {"entities": entities, "relations": relations, "claims": claims}


def _entity(name, kind):
    return {"name": name, "type": kind, "aliases": []}


def _said(match):
    dates = {"began": match["began"] or "", "stopped": match["stopped"] or "", "dates": ""}
    return {"quote": match[0], "flags": [], **dates, "confidence": "high"}
