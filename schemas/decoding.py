"""From a record's bytes to its fields, and from fields to a model."""

import base64
import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from factmill.schemas.base import digest
from factmill.schemas.errors import ErrorCode, RecordError
from factmill.schemas.fields import Input
from factmill.schemas.limits import MOST_DEPTH, MOST_DIGITS, SURROGATE, Repeated, check_size, check_values
from factmill.schemas.requests import ADDRESS_FIELDS, respell_address
from factmill.schemas.spelling import canonical

ModelT = TypeVar("ModelT", bound=BaseModel)

_FRAME_LENGTH = 5
_STARTS_OBJECT = re.compile(rb"\s{0,9}\{[^\0]")
# Folded names, of which a record of any input topic has one.
_RECORD_FIELDS = frozenset({"content", "text", "asserted", "input", "payload", "raw", "chunks", "op"})


class _Fields(dict[str, Any]):
    """A record that is past a limit still has an address. So `decode` notes what it finds, and `validate` refuses."""

    size = 0
    # Address fields that no message could repeat, and that are therefore kept out of the mapping.
    withheld: dict[str, str] | None = None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields |= {name: Repeated() for name, value in pairs if value is not fields[name] and value != fields[name]}
    return fields


# Unlike pydantic's parser, this one shows repeated keys, and reads past a lone surrogate or NaN.
JSON = json.JSONDecoder(object_pairs_hook=_object)


def decode(value: bytes | None) -> dict[str, Any]:
    """The JSON object in a record, with `op` and the fields of its address under their own names.

    It may stand in a Schema Registry's frame, or be a CloudEvent's `data`. Raises RecordError, and nothing else,
    whatever the bytes.
    """
    if value is None:
        raise _invalid("the record's value is null; send a JSON object")
    parsed = _parse_framed(value)
    if not isinstance(parsed, dict):
        kind = "a list; send one record for each item" if isinstance(parsed, list) else "not an object"
        raise _invalid(f"the record is JSON, but {kind}")
    if is_event := is_cloud_event(parsed):
        parsed = event_data(parsed)
    fields = _Fields(respell_address(parsed))
    fields.size = len(value)
    if is_event or b"\\ud" in value or b"\\uD" in value or b"\0" in value:
        unfit = [
            name for name in ADDRESS_FIELDS if isinstance(text := fields.get(name), str) and SURROGATE.search(text)
        ]
        fields.withheld = {name: fields.pop(name) for name in unfit}
    return fields


def validate(model: type[ModelT], fields: dict[str, Any]) -> ModelT:
    """Raises RecordError. The limits hold for inputs alone, since outputs have inputs nested in them."""
    if issubclass(model, Input):
        if isinstance(fields, _Fields):
            check_size(fields.size)
            if fields.withheld:
                check_values(fields.withheld)
        check_values(fields)
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise RecordError.invalid(error) from None


def parse_json(value: bytes) -> object:
    """Any JSON value. Raises RecordError."""
    return _parse(_text(value))


def split_frame(value: bytes) -> tuple[bytes, bytes]:
    """A Schema Registry's header, which is a zero byte and a schema's id in four, if JSON follows it; and the rest."""
    # UTF-16 and UTF-32 may start with a zero byte too, but have another beside each brace.
    if value[:1] == b"\0" and _STARTS_OBJECT.match(value, _FRAME_LENGTH):
        return value[:_FRAME_LENGTH], value[_FRAME_LENGTH:]
    return b"", value


def _parse_framed(value: bytes) -> object:
    frame, body = split_frame(value)
    try:
        return parse_json(body)
    except RecordError:
        if frame or value[:2] != b"\0\0" or value[2:4] in (b"\0{", b"\xfe\xff") or len(value) <= _FRAME_LENGTH:
            raise
    raise _invalid("the record has a schema registry's header and no JSON after it; Avro and Protobuf are not read")


def is_cloud_event(fields: dict[str, Any]) -> bool:
    """Whether it is a CloudEvent in structured mode, and not a record that has such attributes beside its own."""
    if "specversion" not in fields or not ("data" in fields or "data_base64" in fields):
        return False
    return _RECORD_FIELDS.isdisjoint(map(canonical, fields))


def event_data(event: dict[str, Any]) -> dict[str, Any]:
    """The record that a CloudEvent carries. Raises RecordError."""
    data = event.get("data")
    if data is None and isinstance(encoded := event.get("data_base64"), str):
        try:
            raw = base64.b64decode(encoded, validate=True)
        except ValueError:
            raise _invalid("data_base64: the CloudEvent's data is not base64") from None
        data = parse_json(raw)
    if not isinstance(data, dict):
        raise _invalid("data: a CloudEvent's data must be the record, as a JSON object")
    given = {canonical(key) for key, value in data.items() if value is not None}
    # Events are delivered at least once, and their source and id tell a repeat.
    if isinstance(event.get("id"), str) and given.isdisjoint(("id", "idempotencykey", "requestid", "op")):
        return data | {"idempotency_key": digest("event", str(event.get("source")), event["id"])}
    return data


def _text(value: bytes) -> str:
    encoding = "utf-8" if value[:2] == b'{"' else json.detect_encoding(value)
    try:
        return value.decode(encoding)
    except UnicodeDecodeError as error:
        raise _invalid(f"the record is not UTF-8: byte {error.start + 1} is 0x{value[error.start]:02X}") from None


def _parse(text: str) -> object:
    try:
        return JSON.decode(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise _invalid("the record is empty; send a JSON object") from None
        raise _invalid(f"the record is not JSON: {describe_syntax(error)} at character {error.pos + 1}") from None
    except ValueError:
        raise _invalid(f"the record has a number of more than {MOST_DIGITS} digits") from None
    except RecursionError:
        raise RecordError(ErrorCode.TOO_LARGE, f"the record is nested more than {MOST_DEPTH} levels deep") from None


def describe_syntax(error: json.JSONDecodeError) -> str:
    """The cause of a syntax error, without its place."""
    before, rest = error.doc[: error.pos][-200:].rstrip(), error.doc[error.pos : error.pos + 2]
    if rest[:1] in ("}", "]") and before.endswith(","):
        return "a comma after the last item"
    if rest[:1] in ("'", "“", "”", "‘"):
        return 'a text that is not in straight double quotes (")'
    if rest in ("//", "/*"):
        return "a comment"
    if not rest:
        return "an unexpected end"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return cause[0].lower() + cause[1:]


def _invalid(message: str) -> RecordError:
    return RecordError(ErrorCode.INVALID_ARGUMENT, message)
