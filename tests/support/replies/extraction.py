"""Finds each "Name works at Name", "Name lives in Name" and "Name keeps things" in an extraction prompt.

"I work at" and "I live in" are the speaker's. "since 2019" or "until 2019" straight after a statement dates it.
"""

import json
import re

_WHEN = r"(?: since (?P<began>\d{4}))?(?: until (?P<stopped>\d{4}))?"
_RELATION = re.compile(r"\b(?P<who>[A-Z]\w+|I) (?P<verb>work|live)s? (?:at|in) (?P<what>[A-Z]\w+)" + _WHEN)
_CLAIM = re.compile(r"\b(?P<who>[A-Z]\w+) keeps (?P<what>[a-z]+)" + _WHEN)
_HEADER = re.compile(
    r'(?:message_(?P<n>\d+)|already done)(?:, by (?P<speaker>"(?:[^"\\]|\\.)*"))?(?: (?P<details>\{.*\}))?'
)
_MEANING = {"work": ("WORKS_AT", "Organization"), "live": ("LIVES_IN", "Location")}


def blocks(prompt):
    """The kind, header and text of each block, in the prompt's order; none if this is another kind of prompt."""
    opening = re.search(r"^Block mark: (\S+)$", prompt, re.MULTILINE)
    if not opening:
        return []
    found = [("thread", {}, "")]
    for block in prompt[opening.end() :].split(f"\n{opening[1]} ")[1:-1]:
        head, _, text = block.partition("\n")
        if parts := _HEADER.fullmatch(head):
            header = json.loads(parts["details"] or "{}")
            header |= {"n": int(parts["n"])} if parts["n"] else {}
            header |= {"speaker": json.loads(parts["speaker"])} if parts["speaker"] else {}
            found.append(("fragment" if parts["n"] else "context", header, _unnumbered(text)))
        else:
            found.append(("thread", {}, ""))
    return found


def _unnumbered(text):
    return re.sub(r"\[\d+\] ", "", text) if text.startswith("[1] ") else text


def fragments(prompt):
    """The header and text of each fragment to extract from, by number."""
    asked = [(header, text) for kind, header, text in blocks(prompt) if kind == "fragment"]
    return sorted(asked, key=lambda fragment: fragment[0]["n"])


def texts(prompt):
    """The fragments to extract from, in order; none if this is another kind of prompt."""
    return [text for _, text in fragments(prompt)]


def answer(prompt):
    found = {f"message_{header['n']}": _findings(text, header.get("speaker")) for header, text in fragments(prompt)}
    return json.dumps(found) if found else None


def fact(text, subject, relation, target, status="true", **more):
    """An item of `facts`. A `relation` in lower case is an attribute."""
    kind = {"attribute" if relation.islower() else "relation": relation}
    return {"text": text, "subject": subject, **kind, "object": target, "status": status, **more}


def message(*facts, **names):
    """One fragment's answer. Each keyword is an entity type, with a name or a list of them."""
    listed = [(name, kind) for kind, given in names.items() for name in ([given] if isinstance(given, str) else given)]
    return {"facts": list(facts), "names": [{"name": name, "type": kind} for name, kind in listed]}


def reply(*messages):
    return json.dumps({f"message_{number}": one for number, one in enumerate(messages, 1)})


def _findings(text, speaker):
    facts, names = [], []
    for match in _RELATION.finditer(text):
        relation, kind = _MEANING[match["verb"]]
        if who := speaker if match["who"] == "I" else match["who"]:
            described = re.search(rf"My \w+(?= {who}\b)", text)
            person = {"name": who, "type": "Person"} | ({"disambiguating_context": described[0]} if described else {})
            names += [person, {"name": match["what"], "type": kind}]
            sentence = f"{who} {match['verb']}s {match[0].split(' ', 2)[2]}"
            facts.append(fact(sentence, who, relation, match["what"]))
    for match in _CLAIM.finditer(text):
        names.append({"name": match["who"], "type": "Person"})
        facts.append(fact(match[0], match["who"], "Fact", match["what"]))
    return {"facts": facts, "names": names}
