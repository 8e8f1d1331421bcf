"""From a record's bytes to its fields, and from fields to a model."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from factmill.schemas.errors import ErrorCode, RecordError

ModelT = TypeVar("ModelT", bound=BaseModel)


def decode(value: bytes | None) -> dict[str, Any]:
    """The JSON object in a record. Raises RecordError, and nothing else, whatever the bytes."""
    if value is None:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, "the record's value is null; send a JSON object")
    try:
        fields = from_json(value, allow_inf_nan=False)
    except ValueError as error:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, f"the record is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise RecordError(ErrorCode.INVALID_ARGUMENT, "the record is JSON, but not an object")
    return fields


def validate(model: type[ModelT], fields: dict[str, Any]) -> ModelT:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise RecordError.invalid(error) from None
