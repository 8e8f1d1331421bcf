"""A reply schema that every provider's strict mode accepts."""

from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "enum")


def strict_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The model's schema inlined and closed, with every field required and no bounds or titles."""
    root = model.model_json_schema()

    def tighten(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return tighten(root["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return {"anyOf": [tighten(choice) for choice in node["anyOf"]]}
        tight = {name: node[name] for name in _KEPT if name in node}
        if "items" in node:
            tight["items"] = tighten(node["items"])
        if "properties" in node:
            tight["properties"] = {name: tighten(field) for name, field in node["properties"].items()}
            tight |= {"required": list(node["properties"]), "additionalProperties": False}
        return tight

    return tighten(root)


def inline(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with each `$ref` replaced by its definition, for servers that take none. None may be recursive."""

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(child) for child in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return expand(schema["$defs"][node["$ref"].rpartition("/")[2]])
        return {name: expand(child) for name, child in node.items()}

    return {name: expand(child) for name, child in schema.items() if name != "$defs"}
