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
