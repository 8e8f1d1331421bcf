"""The prompt's example, with only the types that an ontology has and every field that the schema requires."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.reply_form import ReplyForm, Schema
from factmill.schemas import Attribute, Ontology

Answer = dict[str, Any]

_EXAMPLE = json.loads(files(__package__).joinpath("prompts/example.v3.json").read_bytes())
EARLIER: dict[str, str] = _EXAMPLE["earlier"]

# For each type of attribute, a value as a message says it and as a reply gives it.
_VALUES = {"number": ("17", "17"), "date": ("4 May 2021", "2021-05-04"), "text": ("Blue Heron", "Blue Heron")}
_MOST_ATTRIBUTES = 3


def messages(ontology: Ontology, form: ReplyForm) -> Iterator[tuple[Turn, Answer]]:
    types = {kind.ner_label: kind.name for kind in reversed(ontology.entity_types)}
    written = [
        message
        | {"names": [{"name": n, "type": types[label]} for n, label in message["names"].items() if label in types]}
        for message in _EXAMPLE["messages"]
    ]
    for message in (*written, *_with_attributes(ontology)):
        facts = [dict(fact) for fact in message["facts"]]
        for fact in facts:
            if "relation" in fact and fact["relation"] not in ontology.relations:
                fact["relation"] = ontology.claim_types[0]
            if "relation" in fact and (fact["status"], fact["when"]) == ("true", "") and not form.is_small:
                del fact["status"], fact["when"]
        answer: Answer = {"starts": " ".join(message["text"].split()[:3])} if form.is_small else {}
        answer |= {
            "facts": [_complete(fact, form.fact_fields(fact.get("relation"))) for fact in facts],
            "names": [_complete(name, form.name_fields(name["type"])) for name in message["names"]],
        }
        yield Turn(text=message["text"], speaker=message["by"]), answer


def _with_attributes(ontology: Ontology) -> Iterator[dict[str, Any]]:
    """A small model fills no attribute unless it has seen one filled."""
    if kind := next((kind for kind in ontology.entity_types if kind.attributes), None):
        values = {one.name: _value(one) for one in kind.attributes[:_MOST_ATTRIBUTES]}
        facts = [
            {
                "at": 1,
                "text": f"Corvo's {name} is {said}",
                "subject": "Corvo",
                "attribute": name,
                "object": said,
                "status": "true",
                "when": "",
            }
            for name, (said, _) in values.items()
        ]
        filled = {name: given for name, (_, given) in values.items()}
        yield {
            "by": "Ian",
            "text": f"Corvo has {', '.join(f'{name} {said}' for name, (said, _) in values.items())}.",
            "facts": facts,
            "names": [{"name": "Corvo", "type": kind.name, "properties": filled}],
        }
    if link := next((link for link in ontology.relation_types if link.attributes), None):
        name, (said, given) = link.attributes[0].name, _value(link.attributes[0])
        stated = link.sentence("Nils", "Ambra").rstrip(".")
        fact = {"at": 1, "text": stated, "subject": "Nils", "relation": link.name, "object": "Ambra"}
        ends = zip(("Nils", "Ambra"), (link.domain, link.range), strict=True)
        yield {
            "by": "Eva",
            "text": f"{stated}, with the {name} {said}.",
            "facts": [fact | {"status": "true", "when": "", "properties": {name: given}}],
            "names": [{"name": end, "type": types[0]} for end, types in ends if types],
        }


def _value(attribute: Attribute) -> tuple[str, str]:
    return (attribute.values[0],) * 2 if attribute.values else _VALUES[attribute.type]


def _complete(item: dict[str, Any], fields: dict[str, Schema]) -> dict[str, Any]:
    def value(name: str, schema: Schema) -> Any:
        if schema["type"] == "object":
            return dict.fromkeys(schema["properties"], "") | item.get(name, {})
        return [] if schema["type"] == "array" else "B2" if name == "confidence_hint" else ""

    return item | {name: value(name, schema) for name, schema in fields.items()}
