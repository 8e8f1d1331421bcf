"""The client's methods that list, show and export a group's memory.

The stores' modules are imported on use, so that a program that only sends never loads NumPy.
"""

from collections.abc import Mapping
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from factmill.agents.core import clock
from factmill.schemas import ErrorCode, RecordError
from factmill.schemas.fragments import Scalar
from factmill.streams.client.connected import Connected
from factmill.streams.curation.records import curations_in

if TYPE_CHECKING:
    from factmill.streams.client.export import Export
    from factmill.streams.stores.browsing import ClaimDetail, ClaimPage, Status
    from factmill.streams.stores.connection import Connection
    from factmill.streams.stores.search.query import Query
    from factmill.streams.stores.search.results import State


class BrowsingCalls(Connected):
    """Part of `Client`. Like a search, each call sees what this client's finished calls did."""

    async def claims(
        self,
        group_id: str,
        *,
        cursor: str | None = None,
        limit: int = 50,
        status: "Status | None" = None,
        state: "State | None" = None,
        on: date | str | None = None,
        entity: str | None = None,
        namespace: str | None = None,
        speaker: str | None = None,
        source: str | None = None,
        conversation_id: str | None = None,
        metadata: Mapping[str, Scalar] | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        timeout: float | None = None,
    ) -> "ClaimPage":
        """A page of the group's claims, the last said first. Pass its `next_cursor` for the next, if any."""
        own = ("self", "cursor", "status", "state", "timeout")
        query = _query(**{name: value for name, value in locals().items() if name not in own})
        from factmill.streams.stores.browsing import claim_page

        if limit < 1:
            raise RecordError(ErrorCode.INVALID_ARGUMENT, "limit: must be at least 1")
        page = partial(claim_page, query=query, status=status, state=state, cursor=cursor)
        return await self._read(query.groups, lambda connection: connection.read(page), timeout)

    async def get_claim(self, group_id: str, id: str, *, timeout: float | None = None) -> "ClaimDetail":
        """A claim with its evidence and history. Raises NotFound."""
        from factmill.streams.stores.browsing import claim_detail

        query = _query(group_id)
        detail = partial(claim_detail, query=query, claim_id=id)
        return await self._read(query.groups, lambda connection: connection.read(detail), timeout)

    async def export(self, group_id: str, *, timeout: float | None = None) -> "Export":
        """The group's fragments, claims, entities, rejections and curations."""
        from factmill.streams.client.export import Export
        from factmill.streams.stores.export import SECTIONS, exported

        query = _query(group_id)

        async def read(connection: "Connection") -> Export:
            lists: dict[str, Any] = {
                "curations": await connection.read(partial(curations_in, group_id=query.groups[0]))
            }
            for name, kind in SECTIONS.items():
                lists[name] = [one async for part in exported(connection, query, kind) for one in part]
            return Export(group_id=query.groups[0], exported_at=clock.now(), **lists)

        return await self._read(query.groups, read, timeout)


def _query(group_id: str, **filters: Any) -> "Query":
    from factmill.streams.stores.search.query import Query

    return Query.of(query="", group_id=[group_id], **filters)
