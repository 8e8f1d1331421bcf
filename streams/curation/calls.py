"""The client's curation methods."""

import getpass
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from pydantic import BaseModel, ValidationError

from factmill.agents.core import clock
from factmill.schemas import Claim, Entity, Extraction, Receipt, RecordError, Retraction, Topic, digest
from factmill.schemas.base import UtcTime
from factmill.schemas.curation import CURATION_ID, Action, Curation
from factmill.schemas.decoding import validate
from factmill.schemas.errors import NotFound
from factmill.schemas.spelling import quoted
from factmill.streams.curation import drafts
from factmill.streams.curation.drafts import CURATOR, Draft, When
from factmill.streams.curation.snapshot import Snapshot, refusal, wording
from factmill.streams.stores.items import Scope

if TYPE_CHECKING:
    from factmill.streams.client import Client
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


class CurationCalls:
    """Part of `Client`. Each call returns once the memory has changed, and raises RecordError if it names nothing.

    An entity is given by its id, external id or name, and a claim by its id or by words that only it has.
    `by` says who decided, and defaults to the login name. A call that is made again with its `idempotency_key`
    returns the curation that the first one made.
    """

    async def merge_entities(
        self, group_id: str, entity: str, into: str, *, by: str | None = None, reason: str | None = None
    ) -> CurationRecord:
        """Makes two entities one, under the name and id of `into`."""
        return await self._curate(group_id, lambda memory: drafts.merge(memory, entity, into), by, reason)

    async def split_entity(
        self,
        group_id: str,
        entity: str,
        *,
        name: str | None = None,
        fragments: Sequence[str] = (),
        by: str | None = None,
        reason: str | None = None,
    ) -> CurationRecord:
        """Makes an entity of its own from one of the entity's aliases, or from its mentions in these fragments."""
        ids = [fragments] if isinstance(fragments, str) else fragments
        return await self._curate(group_id, lambda memory: drafts.split(memory, entity, name, ids), by, reason)

    async def reject_claim(
        self,
        group_id: str,
        claim: str,
        *,
        by: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> CurationRecord:
        """Removes a claim, and restores what it had ended. The fragments' other claims stay."""
        once = idempotency_key and digest(idempotency_key, "reject", claim)
        return await self._curate(group_id, lambda memory: drafts.reject(memory, claim), by, reason, once)

    async def correct_claim(
        self,
        group_id: str,
        claim: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        object: str | None = None,
        valid_at: When | None = None,
        invalid_at: When | None = None,
        by: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> CurationRecord:
        """Replaces a claim with one that differs in the parts given."""
        changes = {"subject": subject, "predicate": predicate, "object": object}
        dated: dict[str, When | None] = {**changes, "valid_at": valid_at, "invalid_at": invalid_at}
        once = idempotency_key and digest(idempotency_key, "correct", claim, [str(one) for one in dated.values()])
        return await self._curate(group_id, lambda memory: drafts.correct(memory, claim, dated), by, reason, once)

    async def pin_claim(
        self,
        group_id: str,
        claim: str,
        *,
        by: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> CurationRecord:
        """Makes a claim hold, whatever else has been or will be said."""
        once = idempotency_key and digest(idempotency_key, "pin", claim)
        return await self._curate(group_id, lambda memory: drafts.pin(memory, claim), by, reason, once)

    async def undo_curation(self, group_id: str, id: str) -> None:
        """Leaves the memory as it would be without that curation."""
        undo = validate(Retraction, {"group_id": group_id, "id": id}) if id.startswith(CURATION_ID) else None
        if not undo or not (await self._client._ask(Topic.FRAGMENTS, undo, Receipt, (), None)).retracted:
            raise NotFound(f"id: the group {quoted(group_id)} has no curation {quoted(id)}")

    async def curations(self, group_id: str) -> list[CurationRecord]:
        """The group's curations, oldest first."""
        return await self._client._session.read(group_id, partial(curations_in, group_id=group_id))

    @property
    def _client(self) -> "Client":
        return cast("Client", self)

    async def _curate(
        self,
        group_id: str,
        prepare: Callable[[Snapshot], Draft],
        by: str | None,
        reason: str | None,
        once: str | None = None,
    ) -> CurationRecord:
        """`once` is the same for each try of one request. The claim that it names may be gone after the first."""
        own_id = once and CURATION_ID + once[:12]
        if own_id and (done := [one for one in await self.curations(group_id) if one.id == own_id]):
            return done[0]
        draft = prepare(await self._client._session.read(group_id, partial(_snapshot, group_id=group_id)))
        fields = fragment_fields(draft, group_id, by, reason)
        fields["id"] = own_id or fields["id"]
        await self._client.extract("", **fields)
        return CurationRecord(
            id=fields["id"],
            group_id=group_id,
            action=draft.curation["action"],
            by=fields["speaker"],
            at=clock.now(),
            reason=reason,
            summary=draft.summary,
        )


def curations_in(store: "Store", group_id: str) -> list[CurationRecord]:
    """Oldest first."""
    carriers = [Extraction.model_validate(item.record) for item in store.latest(Scope(group_id, "curation"), _EVERY)]
    memory = _snapshot(store, group_id) if carriers else Snapshot(group_id)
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


def _snapshot(store: "Store", group_id: str) -> Snapshot:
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
