"""Which group a request means, and whether its key may reach that. No route learns a group in any other way."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Path, Request

from factmill.schemas.fields import as_identifier
from factmill.schemas.spelling import quoted
from factmill.streams.server.errors import ApiError
from factmill.streams.server.keys import Key
from factmill.streams.server.service import Service


def reached_by(key: Key, given: object) -> str:
    """The group's id, in the one spelling that the pipeline uses. The refusal is the same whether or not it exists."""
    try:
        group_id = as_identifier(given)
    except ValueError as error:
        raise ApiError("INVALID_ARGUMENT", f"group: {error}") from None
    if not key.reaches(group_id):
        raise ApiError("FORBIDDEN", f"This key does not reach the group {quoted(group_id)}.")
    return group_id


def unescaped(segment: str) -> str:
    try:
        return unquote_to_bytes(segment.encode("latin-1")).decode()
    except UnicodeDecodeError:
        raise ApiError("INVALID_ARGUMENT", "The address is not percent-encoded UTF-8.") from None


async def _key(request: Request) -> Key:
    key: Key = request.state.key
    return key


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Caller = Annotated[Key, Depends(_key)]
Backing = Annotated[Service, Depends(_service)]


async def _readable(key: Caller, group: Annotated[str, Path(description="Percent-encoded, slashes too")]) -> str:
    return reached_by(key, unescaped(group))


ReadGroup = Annotated[str, Depends(_readable)]


async def _writable(key: Caller, group_id: ReadGroup) -> str:
    if key.read_only:
        raise ApiError("FORBIDDEN", "This key is read-only.")
    return group_id


WriteGroup = Annotated[str, Depends(_writable)]
