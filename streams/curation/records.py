"""A curation as it is sent, and as it is listed."""

import getpass
import uuid
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from factmill.schemas import Claim, Entity, Extraction, RecordError
from factmill.schemas.base import UtcTime
from factmill.schemas.curation import CURATION_ID, Action, Curation
from factmill.streams.curation.drafts import CURATOR, Draft
from factmill.streams.curation.snapshot import Snapshot, refusal, wording
from factmill.streams.stores.items import Scope

if TYPE_CHECKING:
    from factmill.streams.stores import Store

_EVERY = 10**9


class CurationRecord(BaseModel):
    """A curation that is in force. `undo_curation` takes its `id`."""

    id: str
    group_id: str
    action: Action
    by: str
    at: UtcTime
    reason: str | None = None
    summary: str


def fragment_fields(draft: Draft, group_id: str, by: str | None, reason: str | None) -> dict[str, Any]:
    """The fragment that carries a curation. Raises RecordError."""
    try:
        curation = Curation(**draft.curation, by=by or _login_name(), reason=reason)
    except ValidationError as error:
        raise RecordError.invalid(error) from None
    return draft.fragment | {
        "id": CURATION_ID + uuid.uuid4().hex[:12],
        "group_id": group_id,
        "speaker": curation.by,
        "role": "user",
        "source_id": CURATOR + curation.by,
        "curation": curation.model_dump(mode="json", exclude_defaults=True) | {"version": curation.version},
    }


def curations_in(store: "Store", group_id: str) -> list[CurationRecord]:
    """Oldest first."""
    carriers = [Extraction.model_validate(item.record) for item in store.latest(Scope(group_id, "curation"), _EVERY)]
    memory = snapshot_of(store, group_id) if carriers else Snapshot(group_id)
    return [
        CurationRecord(
            id=one.fragment_id,
            group_id=group_id,
            at=one.origin.time,
            summary=_summary(curation, one, memory),
            **curation.model_dump(include={"action", "by", "reason"}),
        )
        for one in sorted(carriers, key=lambda one: one.origin.rank)
        if (curation := Curation.carried_by(one.content, one.extra))
    ]


def snapshot_of(store: "Store", group_id: str) -> Snapshot:
    from factmill.streams.stores.expired import without_expired

    store = without_expired(store, [group_id])
    claims = (Claim.model_validate(item.record) for item in store.latest(Scope(group_id, "claim"), _EVERY))
    entities = (Entity.model_validate(item.record) for item in store.latest(Scope(group_id, "entity"), _EVERY))
    return Snapshot(group_id, {claim.id: claim for claim in claims}, {entity.id: entity for entity in entities})


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise refusal("by: say who decided, since this process has no login name") from None


def _summary(curation: Curation, extraction: Extraction, memory: Snapshot) -> str:
    """A curation holds no names, so they are looked up in what the memory has now."""
    ends = (end for end in (curation.entity, curation.into) if end)
    if shown := [memory.entities[end.id].name if end.id in memory.entities else end.id[:12] for end in ends]:
        return " into ".join(shown)
    if curation.claim and (claim := memory.claims.get(curation.claim.id)) and curation.action == "pin":
        return wording(claim)
    sources = ", ".join(source.fragment_id for source in curation.claim.fragments[:5]) if curation.claim else ""
    right = [f"{one.from_entity} {one.relation_type} {one.to_entity}" for one in extraction.relations]
    return ", now ".join([f"a claim from {sources}", *right, *(one.content for one in extraction.claims)])
