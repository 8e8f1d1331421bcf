"""The public messages as JSON Schema, and the topics as AsyncAPI, for programs in any language."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from factmill.agents.core.records import ORIGIN_HEADER
from factmill.schemas import SCHEMA_VERSION, Message, Retraction, Topic
from factmill.schemas.topics import COMPACTED
from factmill.streams.config.settings import Settings
from factmill.streams.messages.types import INPUT_TYPES, OUTPUT_TYPES

Json = dict[str, Any]

_MODELS: tuple[type[BaseModel], ...] = (*INPUT_TYPES.values(), Retraction, *OUTPUT_TYPES.values())
_PURPOSES = {
    Topic.FRAGMENTS: "Chat turns and notes to learn from.",
    Topic.FACTS: "Requests to date one fact.",
    Topic.DOCUMENTS: "Documents to split into blocks and learn from.",
    Topic.LINKS: "Requests to link one artifact to others.",
    Topic.EXTRACTIONS: "What was found in each fragment. A higher revision replaces a lower one.",
    Topic.FACT_DATES: "The answer to each fact request.",
    Topic.DOCUMENT_IR: "The current version of each document.",
    Topic.RELATIONSHIPS: "The answer to each link request. A higher revision replaces a lower one.",
    Topic.CLAIMS: "The whole current record of each claim, on every change.",
    Topic.ENTITIES: "The whole current record of each entity, on every change.",
    Topic.REJECTIONS: "The spans of each turn that were rejected or taken back, and are not to be shown.",
    Topic.RECEIPTS: "Says that a fragment or a retraction has taken its full effect.",
    Topic.DEAD_LETTERS: "Records that could not be processed.",
}
_TRACE = {"traceparent": {"type": "string", "description": "W3C trace context, copied from an input to its outputs."}}
_ORIGIN = {ORIGIN_HEADER: {"type": "string", "description": "The topic:partition:offset of the input that caused it."}}


class _Draft7(GenerateJsonSchema):
    """Draft 7 is AsyncAPI's dialect, and the one that most languages' validators know."""

    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def field_title_should_be_set(self, schema: Any) -> bool:
        # Code generators would make a type of each title.
        return False

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        described = super().tuple_schema(schema)
        if "prefixItems" in described:
            described["items"] = described.pop("prefixItems")
        return described

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        # That keyword is OpenAPI's. AsyncAPI has another of the same name, and each member's `const` is enough.
        described = super().tagged_union_schema(schema)
        described.pop("discriminator", None)
        return described

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> JsonSchemaValue:
        """Pydantic describes only a field's first spelling."""
        described = super().model_fields_schema(schema)
        for field in schema["fields"].values() if self.mode == "validation" else ():
            paths = field.get("validation_alias")
            names = [path[0] for path in paths if isinstance(path, list)] if isinstance(paths, list) else []
            for other in names[1:]:
                note = {"description": f"Another spelling of `{names[0]}`."}
                described["properties"].setdefault(other, described["properties"][names[0]] | note)
            if len(names) > 1 and names[0] in described.get("required", ()):
                described["required"].remove(names[0])
                described.setdefault("allOf", []).append({"anyOf": [{"required": [name]} for name in names]})
        if not described.get("required"):
            described.pop("required", None)
        return described


def _mode(model: type[BaseModel]) -> JsonSchemaMode:
    return "serialization" if issubclass(model, Message) else "validation"


def _definitions(models: Iterable[type[BaseModel]], at: str) -> Json:
    pairs = [(model, _mode(model)) for model in models]
    _, schema = models_json_schema(pairs, ref_template=at + "{model}", schema_generator=_Draft7)
    definitions: Json = schema["$defs"]
    # In Python it has a default, but on the wire nothing else tells a retraction from a request.
    if retraction := definitions.get(Retraction.__name__):
        retraction["required"] = ["op"]
    return definitions


def json_schemas() -> dict[str, Json]:
    """A self-contained schema for each message, by its name."""
    schemas = {}
    for model in _MODELS:
        definitions = _definitions([model], "#/definitions/")
        root = definitions.pop(model.__name__)
        schemas[model.__name__] = {"$schema": _Draft7.schema_dialect, **root, "definitions": definitions}
    return schemas


def asyncapi(settings: Settings) -> Json:
    """An AsyncAPI 3.0 document. Its operations are factmill's: it receives the inputs and sends the outputs."""
    carried: dict[Topic, list[type[BaseModel]]] = {topic: [model, Retraction] for topic, model in INPUT_TYPES.items()}
    carried |= {topic: [model] for topic, model in OUTPUT_TYPES.items()}
    protocol = "kafka-secure" if settings.security_protocol.endswith("SSL") else "kafka"
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "factmill",
            "version": str(SCHEMA_VERSION),
            "description": "Values are JSON in UTF-8. Read with isolation.level=read_committed, "
            "and ignore fields that you do not know.",
        },
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": settings.broker.split(",")[0].removeprefix("kafka://"), "protocol": protocol}},
        "channels": {topic.value: _channel(topic, models, settings) for topic, models in carried.items()},
        "operations": dict(map(_operation, carried)),
        "components": {
            "messages": {model.__name__: _message(model) for model in _MODELS},
            "schemas": _definitions(_MODELS, "#/components/schemas/"),
        },
    }


def _channel(topic: Topic, models: list[type[BaseModel]], settings: Settings) -> Json:
    compacted = topic in COMPACTED
    return {
        "address": settings.topic_name(topic),
        "description": _PURPOSES[topic] + (" A null value deletes the record with that key." if compacted else ""),
        "messages": {model.__name__: {"$ref": f"#/components/messages/{model.__name__}"} for model in models},
        "bindings": {"kafka": {"topicConfiguration": {"cleanup.policy": ["compact" if compacted else "delete"]}}},
    }


def _operation(topic: Topic) -> tuple[str, Json]:
    action = "receive" if topic in INPUT_TYPES else "send"
    return f"{action}-{topic}", {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}


def _message(model: type[BaseModel]) -> Json:
    if not issubclass(model, Message):
        key = "The group_id, to keep a group's records in order. Any key, or none, is accepted."
    else:
        key = "The id." if model in (OUTPUT_TYPES[topic] for topic in COMPACTED) else "The group_id."
    return {
        "name": model.__name__,
        "headers": {"type": "object", "properties": _ORIGIN | _TRACE if issubclass(model, Message) else _TRACE},
        "payload": {"$ref": f"#/components/schemas/{model.__name__}"},
        "bindings": {"kafka": {"key": {"type": "string", "description": key}}},
    }
