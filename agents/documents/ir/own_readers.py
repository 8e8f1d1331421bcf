"""Readers for payload types of the user's own, registered in code or through the entry points `factmill.readers`."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from factmill.agents.core.plugins import load_plugins
from factmill.agents.documents.ir.outline import Outline
from factmill.schemas import ErrorCode, OwnPayload, RecordError, SetupError
from factmill.schemas.payloads import PAYLOAD_TYPES

ENTRY_POINTS = "factmill.readers"

# Takes a payload's fields, and raises ValueError or KeyError if they are wrong.
Reader = Callable[[dict[str, Any]], Outline]

_registered: dict[str, Reader] = {}


def register_reader(payload_type: str, reader: Reader) -> None:
    """Serves the workers and runners that this process makes from now on. It wins over an entry point of that name."""
    _registered[payload_type] = _checked(payload_type, reader)


def own_readers() -> dict[str, Reader]:
    """Raises SetupError if an entry point cannot be loaded."""
    return {name: _checked(name, reader) for name, reader in load_plugins(ENTRY_POINTS).items()} | _registered


def _checked(payload_type: str, reader: Reader) -> Reader:
    if payload_type in PAYLOAD_TYPES:
        raise SetupError(f"factmill reads the payload type {payload_type!r} itself; give your reader another name")
    if not callable(reader):
        raise SetupError(f"the reader for the payload type {payload_type!r} is not a function")
    return reader


def read_own(payload: OwnPayload, readers: dict[str, Reader]) -> Outline:
    """Raises RecordError, whatever the reader does, so that a payload fails alone."""
    name = payload.payload_type
    if name not in readers:
        known = ", ".join([*PAYLOAD_TYPES, *readers])
        raise _invalid(f"payload.payload_type: no reader is registered for {name[:80]!r}; there are {known}")
    try:
        outline = readers[name](payload.model_dump())
    except RecordError:
        raise
    except ValidationError as error:
        raise RecordError.invalid(error) from None
    except KeyError as error:
        raise _invalid(f"payload.{str(error).strip(chr(39))[:80]}: the reader for {name!r} needs this field") from None
    except ValueError as error:
        raise _invalid(f"payload: the reader for {name!r} refused it: {str(error)[:500]}") from None
    except Exception as error:
        raise _invalid(f"payload: the reader for {name!r} failed on it with {type(error).__name__}") from None
    return _well_formed(outline, name)


def _well_formed(outline: object, name: str) -> Outline:
    if not isinstance(outline, Outline):
        raise _invalid(f"payload: the reader for {name!r} returned {type(outline).__name__}, not an Outline")
    try:
        # Through JSON, which also turns dates and the like in its metadata into text.
        return _OUTLINE.validate_json(_OUTLINE.dump_json(outline, warnings="error"))
    except ValueError as error:
        raise _invalid(f"payload: the reader for {name!r} returned a wrong Outline: {str(error)[:300]}") from None


def _invalid(problem: str) -> RecordError:
    return RecordError(ErrorCode.INVALID_ARGUMENT, problem, details={"problems": [problem]})


_OUTLINE = TypeAdapter(Outline)
