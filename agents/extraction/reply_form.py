"""The reply that extraction asks for: its JSON schema, and the words that explain its optional fields."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from factmill.agents.extraction.facts import STATUSES
from factmill.agents.extraction.options import Extra
from factmill.schemas import Attribute, EntityType, Ontology, RelationType
from factmill.schemas.ontology import INSTRUCTION

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_CONTEXT: dict[str, Schema] = {"aliases": {"type": "array", "items": _TEXT}, "disambiguating_context": _TEXT}
_STARTS = "starts: the first three words of that message."
_BRIEFLY = (
    'List each name once, where it first comes. In English, text is "" if it would only repeat the relation. '
    "With a relation, leave out status and when if the fact is true and has no time."
)
_INSTRUCTIONS = f'An {INSTRUCTION} is a standing request about how to answer or act: "Ian wants short answers".'


def answer_key(number: int) -> str:
    return f"message_{number}"


class ReplyForm:
    """Strict modes make a model write every field, so a field is there only if the ontology or a setting needs it."""

    def __init__(self, ontology: Ontology, extras: Collection[Extra] = (), *, is_small: bool = False) -> None:
        self.is_small = is_small
        self._ontology = ontology
        self._extras = extras
        answers = {with_dates: self._answer(with_dates) for with_dates in (False, True)}
        self._answers = {key: (one, {}) if is_small else _with_shared_choices(one) for key, one in answers.items()}

    def fact_fields(self, relation: str | None) -> dict[str, Schema]:
        """The optional fields of a fact of this type, each with its schema."""
        hint = {"confidence_hint": _TEXT} if "confidence_hint" in self._extras else {}
        return self._properties(self._ontology.relations.get(relation or "")) | hint

    def name_fields(self, entity_type: str | None) -> dict[str, Schema]:
        context = _CONTEXT if "entity_context" in self._extras else {}
        return self._properties(self._ontology.entities.get(entity_type or "")) | context

    def schema(self, count: int, *, with_dates: bool = False) -> Schema:
        """One required key for each of `count` fragments. `with_dates` has the model read time phrases itself."""
        answer, shared = self._answers[with_dates]
        if count == 1:
            return _object({answer_key(1): answer}) | ({"$defs": shared} if shared else {})
        # Written out for each fragment, the enums would cost more tokens than the rest of the prompt.
        keys = map(answer_key, range(1, count + 1))
        return _object({key: {"$ref": "#/$defs/answer"} for key in keys}) | {"$defs": {"answer": answer} | shared}

    def explanations(self) -> list[str]:
        """A line of the prompt for each optional field."""
        kinds = (*self._ontology.entity_types, *self._ontology.relation_types)
        declared = [
            f"{kind.name} has {', '.join(map(_explained, kind.attributes))}" for kind in kinds if kind.attributes
        ]
        lines = [_INSTRUCTIONS] if INSTRUCTION in self._ontology.claim_types else []
        lines.append(_STARTS if self.is_small else _BRIEFLY)
        if declared or "properties" in self._extras:
            lines.append(". ".join(["properties: further details that the message gives, else empty", *declared]))
        if "confidence_hint" in self._extras:
            lines.append("confidence_hint: a NATO code for the fact, from A1 (certain) to F6 (cannot be judged).")
        given = "" if "entity_context" in self._extras else "Only where the message gives them: "
        lines.append(
            f"{given}aliases, its other names for the same one; and disambiguating_context, "
            'what a person is to whom, in English, such as "Ian\'s dentist".'
        )
        return lines

    def _answer(self, with_dates: bool) -> Schema:
        dates = {"when": _TEXT} | ({"date": _TEXT} if with_dates else {})
        kinds = [*self._ontology.relations, *self._ontology.claim_types]
        # The order matters: a small model that has written the sentence first gets its parts right. Where `status`
        # is optional, such a model gives one to facts that need none.
        rest = {"object": _TEXT, "status": _choice(STATUSES)} | dates
        links = [({"relation": choice}, fields) for choice, fields in _by_fields(kinds, self.fact_fields)]
        if len(links) == 1:
            # Held to an enum, a model that begins to write RELOCATED_TO ends with REPORTS_TO.
            links = [({"relation": _TEXT}, links[0][1])]
        facts = [
            _object({"at": {"type": "integer"}, "text": _TEXT, "subject": _TEXT} | link | rest | fields)
            for link, fields in (*links, ({"attribute": _TEXT}, self.fact_fields(None)))
        ]
        if not self.is_small:
            # Most facts are simply true and have no date, and output costs most.
            plain = [{k: v for k, v in fact["properties"].items() if k not in ("status", *dates)} for fact in facts]
            facts += map(_object, plain[: len(links)])
        names = [
            _object({"name": _TEXT, "type": choice} | fields)
            for choice, fields in _by_fields(self._ontology.entities, self.name_fields)
        ]
        if "entity_context" not in self._extras:
            names += [_object(name["properties"] | _CONTEXT) for name in names]
        name = names[0] if len(names) == 1 else {"anyOf": names}
        # Copying a message's first words keeps a small model from skipping one, and answering for the next.
        anchor = {"starts": _TEXT} if self.is_small else {}
        return _object(anchor | {"facts": _list({"anyOf": facts}), "names": _list(name)})

    def _properties(self, kind: EntityType | RelationType | None) -> dict[str, Schema]:
        """A small model leaves a list of properties empty, but answers for each attribute that has a key."""
        if kind and kind.attributes:
            values = {one.name: _choice(("", *one.values)) if one.values else _TEXT for one in kind.attributes}
            return {"properties": _object(values)}
        return {"properties": _list(_object({"name": _TEXT, "value": _TEXT}))} if "properties" in self._extras else {}


def _by_fields(
    kinds: Iterable[str], fields_of: Callable[[str], dict[str, Schema]]
) -> list[tuple[Schema, dict[str, Schema]]]:
    """A choice among each set of types that have the same optional fields, with those fields."""
    alike: dict[str, list[str]] = {}
    for kind in kinds:
        alike.setdefault(repr(fields_of(kind)), []).append(kind)
    return [(_choice(names), fields_of(names[0])) for names in alike.values()]


def _with_shared_choices(answer: Schema) -> tuple[Schema, dict[str, Schema]]:
    """With a reference in place of each enum that stands twice; and the definitions that those refer to."""
    shared: dict[str, Schema] = {}

    def visit(node: Any, key: str) -> Any:
        if isinstance(node, list):
            return [visit(child, key) for child in node]
        if not isinstance(node, dict):
            return node
        if key in ("status", "type") and "enum" in node and shared.setdefault(key, node) == node:
            return {"$ref": f"#/$defs/{key}"}
        return {name: visit(child, name) for name, child in node.items()}

    return visit(answer, ""), shared


def _explained(attribute: Attribute) -> str:
    form = {"enum": " or ".join(attribute.values), "date": "YYYY-MM-DD"}.get(attribute.type, attribute.type)
    return f"{attribute.name} ({'; '.join(filter(None, (form, attribute.description)))})"


def _object(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _choice(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}
