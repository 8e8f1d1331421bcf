"""The client's curation methods."""

from collections.abc import Callable, Sequence
from functools import partial

from factmill.agents.core import clock
from factmill.schemas import Fragment, Receipt, Retraction, Topic, digest
from factmill.schemas.curation import CURATION_ID
from factmill.schemas.decoding import validate
from factmill.schemas.errors import NotFound
from factmill.schemas.spelling import quoted
from factmill.streams.client.connected import Connected
from factmill.streams.curation import drafts
from factmill.streams.curation.drafts import Draft, When
from factmill.streams.curation.records import CurationRecord, curations_in, fragment_fields, snapshot_of
from factmill.streams.curation.snapshot import Snapshot


class CurationCalls(Connected):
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
        if not undo or not (await self._ask(Topic.FRAGMENTS, undo, Receipt, (), None)).retracted:
            raise NotFound(f"id: the group {quoted(group_id)} has no curation {quoted(id)}")

    async def curations(self, group_id: str) -> list[CurationRecord]:
        """The group's curations, oldest first."""
        return await self._session.read(group_id, partial(curations_in, group_id=group_id))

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
        draft = prepare(await self._session.read(group_id, partial(snapshot_of, group_id=group_id)))
        fields = fragment_fields(draft, group_id, by, reason)
        fields["id"] = own_id or fields["id"]
        await self._ask(Topic.FRAGMENTS, validate(Fragment, {"content": ""} | fields), Receipt, (), None)
        return CurationRecord(
            id=fields["id"],
            group_id=group_id,
            action=draft.curation["action"],
            by=fields["speaker"],
            at=clock.now(),
            reason=reason,
            summary=draft.summary,
        )
