"""The routes under `/v1/groups/{group}`. A function's name is its operation's id, and its docstring the description."""

from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from factmill.agents.core import clock
from factmill.schemas.decoding import parse_json
from factmill.schemas.limits import check_values
from factmill.streams.client.export import Export
from factmill.streams.client.receipts import Added, ForgetResult
from factmill.streams.curation import CurationRecord
from factmill.streams.curation.records import curations_in
from factmill.streams.curation.snapshot import ClaimId
from factmill.streams.server import models
from factmill.streams.server.access import Backing, Caller, ReadGroup, WriteGroup, reached_by, unescaped
from factmill.streams.server.errors import ApiError, ErrorReply
from factmill.streams.server.keys import Key
from factmill.streams.server.service import Service
from factmill.streams.stores import Profile, SearchResult
from factmill.streams.stores.browsing import ClaimDetail, ClaimPage
from factmill.streams.stores.export import SECTIONS, exported
from factmill.streams.stores.search.query import Query as StoreQuery


class _StrictRequest(Request):
    """Its JSON is read by the rules of any other input, so no repeated key, NaN or half of a character gets in."""

    parsed: object = None

    async def json(self) -> Any:
        return self.parsed


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(given: Request) -> Response:
            request = _StrictRequest(given.scope, given.receive)
            if body := await request.body():
                request.parsed = parse_json(body)
                check_values({"body": request.parsed})
            return await handle(request)

        return handle_strictly


router = APIRouter(
    prefix="/v1/groups/{group}",
    route_class=_StrictRoute,
    responses={"default": {"model": ErrorReply, "description": "An error, whose message names the cause"}},
    generate_unique_id_function=lambda route: route.name,
)


async def _unescaped_id(id: Annotated[str, Path()]) -> str:
    return unescaped(id)


Id = Annotated[str, Depends(_unescaped_id)]
NoOptions = Annotated[models.NoOptions, Query()]
Waiting = Annotated[models.Waiting, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=256, description="A request that is sent again with it counts once"),
]


class CurationList(BaseModel):
    items: list[CurationRecord]


@router.post("/fragments", responses={202: {"model": Added, "description": "Kafka has them; there are no receipts"}})
async def add(
    group_id: WriteGroup,
    service: Backing,
    body: Annotated[models.NewFragments, Body()],
    options: Annotated[models.Adding, Query()],
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Added:
    """Adds a fragment, or a list of them in order. If one is invalid, none is sent."""
    given = body if isinstance(body, list) else [body]
    if any(fragment.group_id not in (None, group_id) for fragment in given):
        raise ApiError("INVALID_ARGUMENT", "group_id: differs from the group in the path")
    fragments = [fragment.sent_to(group_id) for fragment in given]
    trace = [(name, value.encode()) for name in ("traceparent", "tracestate") if (value := request.headers.get(name))]
    response.status_code = 200 if options.wait else 202
    async with service.writing(group_id, options.timeout) if options.wait else service.sending(options.timeout):
        return await service.client.add(fragments, wait=options.wait, idempotency_key=idempotency_key, headers=trace)


@router.post("/search")
async def search(
    group_id: ReadGroup, key: Caller, service: Backing, _: NoOptions, body: models.SearchRequest | None = None
) -> SearchResult:
    """The claims and turns that answer a question, and a `context` for a prompt."""
    body = body or models.SearchRequest()
    named = body.group_id if isinstance(body.group_id, list) else [body.group_id or group_id]
    if group_id not in (groups := [reached_by(key, one) for one in named]):
        raise ApiError("INVALID_ARGUMENT", "group_id: must include the group in the path")
    async with service.reading(searches=True):
        return await service.client.search(group_id=groups, **body.model_dump(exclude={"group_id"}))


@router.get("/profile")
async def profile(group_id: ReadGroup, service: Backing, options: Annotated[models.ProfileOptions, Query()]) -> Profile:
    """What an assistant should know before any question, as `context`."""
    async with service.reading():
        return await service.client.profile(group_id, **dict(options))


@router.get("/claims")
async def claims(group_id: ReadGroup, service: Backing, options: Annotated[models.ClaimOptions, Query()]) -> ClaimPage:
    """A page of the group's claims."""
    metadata = dict(pair.split("=", 1) for pair in options.metadata)
    async with service.reading():
        return await service.client.claims(group_id, metadata=metadata, **options.model_dump(exclude={"metadata"}))


@router.get("/claims/{id}")
async def get_claim(group_id: ReadGroup, id: Id, service: Backing, _: NoOptions) -> ClaimDetail:
    """A claim, with its evidence and its history."""
    async with service.reading():
        return await service.client.get_claim(group_id, id)


class _Curating:
    """What the three routes that curate a claim have in common."""

    def __init__(self, group_id: str, id: str, key: Key, service: Service, seconds: float, once: str | None) -> None:
        self._group_id, self._id, self._key = group_id, id, key
        self._service, self._seconds, self._once = service, seconds, once

    async def __call__(
        self, curate: Callable[..., Coroutine[Any, Any, CurationRecord]], body: models.Decision | None
    ) -> CurationRecord:
        arguments = dict(body or ()) | {"by": (body and body.by) or self._key.name or f"key {self._key.id}"}
        async with self._service.writing(self._group_id, self._seconds):
            return await curate(self._group_id, ClaimId(self._id), idempotency_key=self._once, **arguments)


async def _curating(
    group_id: WriteGroup, id: Id, key: Caller, service: Backing, options: Waiting, once: IdempotencyKey = None
) -> _Curating:
    return _Curating(group_id, id, key, service, options.timeout, once)


Curating = Annotated[_Curating, Depends(_curating)]


@router.post("/claims/{id}/correct")
async def correct_claim(curating: Curating, service: Backing, body: models.Correction) -> CurationRecord:
    """Replaces a claim with one that differs in the parts given."""
    return await curating(service.client.correct_claim, body)


@router.post("/claims/{id}/reject")
async def reject_claim(curating: Curating, service: Backing, body: models.Decision | None = None) -> CurationRecord:
    """Removes a claim and hides its words, and restores what it had ended."""
    return await curating(service.client.reject_claim, body)


@router.post("/claims/{id}/pin")
async def pin_claim(curating: Curating, service: Backing, body: models.Decision | None = None) -> CurationRecord:
    """Makes a claim hold, whatever else has been or will be said."""
    return await curating(service.client.pin_claim, body)


@router.get("/curations")
async def curations(group_id: ReadGroup, service: Backing, _: NoOptions) -> CurationList:
    """The corrections, rejections and pins that are in force, oldest first."""
    async with service.reading():
        connection = await service.view.connection([group_id])
        return CurationList(items=await connection.read(partial(curations_in, group_id=group_id)))


@router.post("/curations/{id}/undo", status_code=204)
async def undo_curation(group_id: WriteGroup, id: Id, service: Backing, options: Waiting) -> None:
    """Leaves the memory as it would be without that curation."""
    async with service.writing(group_id, options.timeout):
        await service.client.undo_curation(group_id, id)


@router.post("/forget")
async def forget(
    group_id: WriteGroup, key: Caller, service: Backing, body: models.ForgetRequest, options: Waiting
) -> ForgetResult:
    """Erases fragments for good, and the claims that rest on them alone."""
    async with service.writing(group_id, options.timeout):
        return ForgetResult.of(await service.client.forget(group_id, **dict(body)), key.reaches)


@router.delete("")
async def forget_group(
    group_id: WriteGroup, key: Caller, service: Backing, options: Waiting, request: Request
) -> ForgetResult:
    """Erases the whole group for good."""
    if await request.body():
        raise ApiError(
            "INVALID_ARGUMENT", "This erases the whole group, and takes no body. For a part, POST to /forget."
        )
    async with service.writing(group_id, options.timeout):
        return ForgetResult.of(await service.client.forget(group_id, all=True), key.reaches)


@router.get("/export", response_model=Export)
async def export(group_id: ReadGroup, service: Backing, _: NoOptions) -> StreamingResponse:
    """Everything that the store holds of the group, as one JSON object of any size."""
    async with service.reading():
        connection = await service.view.connection([group_id])
        known = await connection.read(partial(curations_in, group_id=group_id))
    head = Export(group_id=group_id, exported_at=clock.now(), curations=known, **{name: [] for name in SECTIONS})
    query = StoreQuery.of(query="", group_id=group_id)

    async def pieces() -> AsyncIterator[str]:
        yield head.model_dump_json(exclude=set(SECTIONS)).removesuffix("}")
        for name, kind in SECTIONS.items():
            yield f',"{name}":['
            comma = ""
            async for part in exported(connection, query, kind):
                yield comma + ",".join(one.model_dump_json() for one in part)
                comma = ","
            yield "]"
        yield "}"

    return StreamingResponse(pieces(), media_type="application/json")
