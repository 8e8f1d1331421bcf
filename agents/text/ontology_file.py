"""Reads an ontology from a JSON, YAML, TOML or Python file."""

import importlib.util
import sys
import traceback
import unicodedata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from factmill.agents.text.written_file import WrittenFile, read_written
from factmill.schemas import Attribute, EntityType, Ontology, RelationType, SetupError, default_ontology, digest
from factmill.schemas.errors import describe_problems
from factmill.schemas.fields import respell
from factmill.schemas.spelling import by_canonical, canonical, nearest, quoted

ModelT = TypeVar("ModelT", bound=BaseModel)

_MOST_TYPES = 2000
_SHORT_NAMES = {"entities": "entity_types", "relations": "relation_types", "claims": "claim_types"}
# A file may say these of itself.
_ABOUT_THE_FILE = ("$schema", "name", "title", "description", "version")
_ATTRIBUTE_TYPES = {
    **dict.fromkeys(("text", "string", "str"), "text"),
    **dict.fromkeys(("number", "integer", "int", "float"), "number"),
    "date": "date",
    "enum": "enum",
}


def load_ontology(path: Path | Ontology | None) -> Ontology:
    """Raises SetupError, with the line where it can be told."""
    if path is None or isinstance(path, Ontology):
        return path or default_ontology()
    return _import(path) if path.suffix == ".py" else _Reader(read_written(path)).ontology()


def _import(path: Path) -> Ontology:
    spec = importlib.util.spec_from_file_location(f"factmill_ontology_{digest(str(path))}", path)
    if not (spec and spec.loader and path.is_file()):
        raise SetupError(f"{path} cannot be read: there is no such file.")
    # Pydantic resolves a class's annotations through `sys.modules`.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f":{frame.lineno}" for frame in reversed(frames) if frame.filename == spec.origin), "")
        cause = "; ".join(describe_problems(error)) if isinstance(error, ValidationError) else str(error)
        raise SetupError(f"{path}{line}: the ontology is invalid: {type(error).__name__}: {cause}.") from None
    if not isinstance(ontology := getattr(module, "ontology", None), Ontology):
        raise SetupError(f"{path}: the file must set `ontology = Ontology.from_models(entities, relations)`.")
    return ontology


class _Reader:
    def __init__(self, file: WrittenFile) -> None:
        self._file = file

    def ontology(self) -> Ontology:
        given = self._file.value
        if not isinstance(given, dict):
            raise self._fault("", "it must be a mapping with entity_types, and may have relation_types")
        given = {key: value for key, value in given.items() if canonical(str(key)) not in _ABOUT_THE_FILE}
        for key in list(given):
            if (name := _SHORT_NAMES.get(canonical(str(key)))) and name not in given:
                given[name] = given.pop(key)
        fields = self._fields(Ontology, given, "the ontology")
        entities = [self._build(EntityType, item) for item in self._items(fields, "entity_types", EntityType)]
        if not entities:
            raise self._fault("", "it needs entity_types, with one type at least")
        known = by_canonical(entity.name for entity in entities)
        relations = [self._relation(item, known) for item in self._items(fields, "relation_types", RelationType)]
        fields |= {"entity_types": entities, "relation_types": relations}
        if "claim_types" in fields:
            fields["claim_types"] = self._names(fields["claim_types"], "claim_types")
        return self._build(Ontology, fields)

    def _items(self, fields: dict[str, Any], key: str, model: type[BaseModel]) -> list[dict[str, Any]]:
        """Types may be a list of mappings or of names, or a mapping from each name to its fields or description."""
        given = fields.get(key) or []
        if not isinstance(given, dict | list) or len(given) > _MOST_TYPES:
            raise self._fault(key, f"{key} must be a list of {_MOST_TYPES:,} types at most")
        if isinstance(given, dict):
            given = [
                {"name": name} | (about if isinstance(about, dict) else {"description": about})
                for name, about in given.items()
            ]
        items: dict[str, dict[str, Any]] = {}
        for number, item in enumerate(given, 1):
            where = f"item {number} of {key}"
            item = self._fields(model, item if isinstance(item, dict) else {"name": item}, where)
            name = item.get("name")
            if not isinstance(name, str) or not name:
                raise self._fault("", f"{where} needs a name")
            if canonical(name) in items:
                raise self._fault(name, f"{key} has {quoted(name)} twice")
            if isinstance(item.get("ner_label"), str):
                item["ner_label"] = item["ner_label"].upper() or None
            if "attributes" in item:
                item["attributes"] = self._attributes(item["attributes"], name)
            items[canonical(name)] = item
        return list(items.values())

    def _attributes(self, given: object, owner: str) -> list[Attribute]:
        """A list of mappings or of names, or a mapping from each name to its fields, its type or its choices."""
        if not isinstance(given, dict | list) or len(given) > _MOST_TYPES:
            raise self._fault(owner, f"the attributes of {quoted(owner)} must be a list or a mapping")
        if isinstance(given, dict):
            given = [
                {"name": name} | (it if isinstance(it, dict) else {"values" if isinstance(it, list) else "type": it})
                for name, it in given.items()
            ]
        attributes = []
        for item in given:
            where = f"an attribute of {quoted(owner)}"
            fields = self._fields(Attribute, item if isinstance(item, dict) else {"name": item}, where)
            kind = str(fields.get("type") or ("enum" if "values" in fields else "text"))
            fields["type"] = _ATTRIBUTE_TYPES.get(kind.lower(), kind)
            if isinstance(values := fields.get("values"), list):
                fields["values"] = [_choice(value) for value in values]
            attributes.append(self._build(Attribute, fields))
        return attributes

    def _relation(self, item: dict[str, Any], entities: dict[str, str]) -> RelationType:
        name = item["name"]
        for side in ("domain", "range"):
            types = self._names(item.get(side, []), f"the {side} of {quoted(name)}")
            if unknown := next((given for given in types if canonical(given) not in entities), None):
                cause = f"the {side} of {quoted(name)} names the entity type {quoted(unknown)}, which is not defined"
                raise self._fault(unknown, cause + _suggestion(unknown, list(entities.values())))
            item[side] = [entities[canonical(given)] for given in types]
        phrase = item.get("phrase")
        if phrase and isinstance(phrase, str) and ("{from}" not in phrase or "{to}" not in phrase):
            raise self._fault(phrase, f"the phrase of {quoted(name)} must hold both {{from}} and {{to}}")
        return self._build(RelationType, item)

    def _names(self, given: object, what: str) -> list[str]:
        names = given.split(",") if isinstance(given, str) else given
        if not isinstance(names, list) or len(names) > _MOST_TYPES or not all(isinstance(n, str) for n in names):
            raise self._fault("", f"{what} must be a name or a list of names")
        return [_tidy(name) for name in names if name.strip()]

    def _fields(self, model: type[BaseModel], given: dict[Any, Any], where: str) -> dict[str, Any]:
        try:
            fields = respell(model, given)
        except ValueError as error:
            raise self._fault("", f"in {where}, {error}") from None
        for key in map(str, fields):
            if key not in model.model_fields:
                hint = _suggestion(key, list(model.model_fields)) or f"; it may have {', '.join(model.model_fields)}"
                raise self._fault(key, f"{where} has the unknown key {quoted(key)}{hint}")
        return {key: _tidy(value) if isinstance(value, str) else value for key, value in fields.items()}

    def _build(self, model: type[ModelT], fields: dict[str, Any]) -> ModelT:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            name, problems = fields.get("name", ""), "; ".join(describe_problems(error))
            raise self._fault(name, f"in {quoted(name)}, {problems}" if name else problems) from None

    def _fault(self, near: str, cause: str) -> SetupError:
        place = self._file.place_of(near) if near else self._file.path
        return SetupError(f"{place}: the ontology is invalid: {cause}{'' if cause.endswith('?') else '.'}")


def _choice(value: object) -> object:
    """JSON and TOML give numbers and booleans where YAML gives text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))


def _suggestion(given: str, among: list[str]) -> str:
    return f"; did you mean {meant!r}?" if (meant := nearest(given, among)) else ""
