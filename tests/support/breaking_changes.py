"""Compares two AsyncAPI documents. An input may only accept more, and an output may only say less or add fields."""

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_EXACT = ("pattern", "format", "contentEncoding", "multipleOf", "uniqueItems", "propertyNames")
_NOTES = {"title", "description", "default", "examples", "deprecated"}
_STRUCTURE = {"type", "enum", "const", "properties", "required", "allOf", "items", "additionalProperties"}


def breaking_changes(old, new):
    found = []
    for operation in old["operations"].values():
        before = _follow(old, operation["channel"])
        name = operation["channel"]["$ref"].rpartition("/")[2]
        after = new["channels"].get(name)
        if not after or (after["address"], after["bindings"]) != (before["address"], before["bindings"]):
            found.append(f"{name}: the topic is gone, or its name or cleanup policy has changed")
            continue
        is_input = operation["action"] == "receive"
        if not is_input and after["messages"].keys() - before["messages"].keys():
            found.append(f"{name}: the topic carries a new message")
        for kind, message in before["messages"].items():
            if kind not in after["messages"]:
                found.append(f"{name}: {kind} is gone")
                continue
            was, now = _follow(old, message), _follow(new, after["messages"][kind])
            for part, path in (("payload", kind), ("headers", f"{kind} header")):
                found += _Comparison(old, new, is_input).changes(was[part], now[part], path)
    return list(dict.fromkeys(found))


def _follow(document, node):
    while isinstance(node, dict) and "$ref" in node:
        path, node = node["$ref"], document
        for step in path.split("/")[1:]:
            node = node[step]
    return node


def _choices(document, schema):
    schema = _follow(document, schema)
    if isinstance(schema, bool):
        return [{}] if schema else []
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for member in members for choice in _choices(document, member)]
    return [schema]


def _demands(schema):
    """Sets of fields, of each of which one must be present."""
    spellings = [{option["required"][0] for option in rule["anyOf"]} for rule in schema.get("allOf", [])]
    return [{name} for name in schema.get("required", [])] + spellings


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


class _Comparison:
    def __init__(self, old, new, is_input):
        self.old, self.new, self.is_input = old, new, is_input
        self.verb = "accepts less" if is_input else "may hold more"

    def changes(self, was, now, path):
        """Every choice of the side that must be narrower has to fit one choice of the other."""
        before, after = _choices(self.old, was), _choices(self.new, now)
        if self.is_input:
            attempts = [[self._between(one, other, path) for other in after] for one in before]
        else:
            attempts = [[self._between(other, one, path) for other in before] for one in after]
        found = []
        for tried in attempts:
            found += min((a for a in tried if a is not None), key=len, default=[f"{path} {self.verb}: its type"])
        return found

    def _between(self, was, now, path):
        """None if they are not even of one type."""
        narrow, wide = (was, now) if self.is_input else (now, was)
        if not wide.keys() - _NOTES:
            return []
        if wide.get("type") not in (None, narrow.get("type"), "number" if narrow.get("type") == "integer" else None):
            return None
        tighter = [key for key in _FLOORS if key in wide and narrow.get(key, float("-inf")) < wide[key]]
        tighter += [key for key in _CEILINGS if key in wide and narrow.get(key, float("inf")) > wide[key]]
        # A keyword that is not known here counts as a limit, so that nothing passes unseen.
        others = {*_EXACT, *wide.keys() - {*_FLOORS, *_CEILINGS, *_NOTES, *_STRUCTURE}}
        tighter += [key for key in sorted(others) if key in wide and narrow.get(key) != wide[key]]
        if _values(wide) and not (_values(narrow) and all(value in _values(wide) for value in _values(narrow))):
            tighter.append("its values")
        unmet = [names for names in _demands(wide) if not any(met <= names for met in _demands(narrow))]
        tighter += [f"whether {min(names)} is required" for names in unmet]
        return [f"{path} {self.verb}: {what}" for what in tighter] + self._inside(was, now, path)

    def _inside(self, was, now, path):
        found = []
        for name, field in was.get("properties", {}).items():
            if (successor := now.get("properties", {}).get(name)) is None:
                found.append(f"{path}.{name} is gone")
                continue
            found += self.changes(field, successor, f"{path}.{name}")
            if self.is_input and "default" in field and field["default"] != successor.get("default"):
                found.append(f"{path}.{name} has another default")
        for keyword, inner in (("items", f"{path}[]"), ("additionalProperties", f"{path}.*")):
            before, after = was.get(keyword, True), now.get(keyword, True)
            if isinstance(before, list) and isinstance(after, list):
                found += [change for pair in zip(before, after, strict=False) for change in self.changes(*pair, inner)]
            elif isinstance(before, list) or isinstance(after, list):
                found.append(f"{path} has changed between a tuple and a list")
            else:
                found += self.changes(before, after, inner)
        return found
