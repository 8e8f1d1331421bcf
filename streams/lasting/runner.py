"""The pipeline in one process, going on from where the last such process left it."""

import asyncio
import json
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Self

import structlog
from filelock import FileLock, Timeout

from factmill.agents.core import clock
from factmill.agents.core.records import Headers, Record
from factmill.agents.core.state import Layer
from factmill.agents.ledger.pending import as_retraction
from factmill.agents.llm import LLMAdapter
from factmill.schemas import DEFAULT_GROUP, Origin, SetupError, Topic, digest
from factmill.streams.config.settings import Settings
from factmill.streams.lasting.adoption import adopt
from factmill.streams.lasting.journal import Journal, journal_path
from factmill.streams.lasting.remains import ADOPTED, drop_remains
from factmill.streams.messages.records import Published, Sendable, encode, group_key
from factmill.streams.runners.direct import DirectRunner
from factmill.streams.runtime.settling import Settlement
from factmill.streams.stores.changes import STORED_TOPICS
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Changes
from factmill.streams.stores.filling import embed_some, write_records

log = structlog.get_logger()

_SOURCE = "`factmill run`"
_MODEL_SETTINGS = {"model", "base_url", "ontology"}


class LastingRunner(DirectRunner):
    """Each step is journalled as it ends, and leaving brings `STORE` up to date. `read` gives only the new outputs.

    With `as_last_run`, it uses the model of the last run unless the settings name one.
    """

    def __init__(self, settings: Settings, llm: LLMAdapter | None = None, *, as_last_run: bool = False) -> None:
        super().__init__(settings, llm)
        self._as_last_run = as_last_run
        self._adopted: set[str] = set()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._store = await stack.enter_async_context(Connection(self.settings, create=True))
            path = journal_path(self.settings)
            source = _SOURCE if self._store.address.scheme == "sqlite" else f"{_SOURCE}, whose journal is {path}"
            found = await self._store.run(lambda store: store.setting("source"))
            self._refuse_other_source(found, source, has_journal=path.exists())
            await _take(lock := FileLock(f"{path}.lock", blocking=False, mode=0o600, thread_local=False))
            stack.callback(lock.release)
            self.journal = Journal(path)
            stack.callback(self.journal.close)
            if not await self._store.run(lambda store: store.setting("source")):
                # The store is new or has been emptied, and so must its memory be.
                self.journal.clear()
                await self._store.run(lambda store: store.setting("source", source))
            if not self._as_last_run:
                await self._store.run(lambda store: store.use_embedder(self._store.embedder.name))
            self._choose_model()
            await super().__aenter__()
            self._stack = stack.pop_all()
        for topic in self._schedulers:
            self._ends[topic] = self.journal.note(f"end/{topic}", 0)
            for record in self.journal.unfinished(topic):
                self._submit(topic, record)
        return self

    async def __aexit__(self, kind: object = None, *_: object) -> None:
        async with self._stack:
            await super().__aexit__()
            await self._fill_store()
            while kind is None and await embed_some(self._store):
                pass

    def last_sent(self, topic: Topic) -> Origin:
        return self._topics[topic][-1].origin

    async def send(self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()) -> None:
        encoded = encode(value)
        if (group_id := (group_key(encoded) or DEFAULT_GROUP.encode()).decode()) not in self._adopted:
            await self._adopt(group_id)
        await super().send(topic, encoded, key=key, headers=headers)

    async def _adopt(self, group_id: str) -> None:
        """Takes over what the store held of a group before there was a journal. It does so once."""
        if not self.journal.note(note := ADOPTED + digest(group_id)):
            fragments, keys = await self._store.run(partial(adopt, group_id=group_id))
            if fragments:
                log.warning(
                    "reading again what earlier runs left in the store", group_id=group_id, turns=len(fragments)
                )
            with self.journal.transaction():
                self.journal.replace_items(keys)
                self.journal.put_note(note, True)
                for fragment in fragments:
                    self._append(Topic.FRAGMENTS, group_id.encode(), encode(fragment), ())
        self._adopted.add(group_id)

    def _refuse_other_source(self, found: str | None, source: str, *, has_journal: bool) -> None:
        store = f"The store {self._store.address}"
        if found and not found.startswith(_SOURCE):
            raise SetupError(f"{store} is kept from {found}. Add to it with `factmill send`, or give another --store.")
        if found and (found != source or not has_journal):
            raise SetupError(f"{store} was filled by {found}. Give that file's folder as --data-dir.")

    def _choose_model(self) -> None:
        """Forgetting a turn has those after it read again, which should not fall to a lesser model."""
        settings = self.settings
        if not self._as_last_run:
            used = settings.model_dump(mode="json", include=_MODEL_SETTINGS, exclude_none=True)
            used |= {"ontology": str(settings.ontology.resolve())} if isinstance(settings.ontology, Path) else {}
            self.journal.put_note("model", json.dumps(used))
        elif "model" not in settings.model_fields_set:
            used = json.loads(self.journal.note("model", "{}"))
            self.settings = Settings.model_validate(used | settings.model_dump(exclude_unset=True))

    def _state_of(self, topic: Topic) -> Layer:
        return Layer(self.journal.state(topic))

    def _store_record(self, topic: Topic, record: Record) -> None:
        super()._store_record(topic, record)
        if topic in STORED_TOPICS:
            self.journal.publish(Published(topic, record))
        elif topic in self._schedulers:
            with self.journal.transaction():
                self.journal.enqueue(topic, record)
                if (topic.is_input or topic.source) and as_retraction(record.value):
                    self.journal.put_note("erased", True)

    def _store_state(self, topic: Topic, settlement: Settlement) -> None:
        self.journal.change_state(topic, settlement.changes)
        if settlement.finished:
            self.journal.finish(topic, settlement.offset)

    async def _keep(self, topic: Topic, settlement: Settlement) -> None:
        with self.journal.transaction():
            await super()._keep(topic, settlement)

    async def _fill_store(self) -> None:
        """Doing a page twice, after a crash, does no harm."""
        journal = self.journal
        if replaced := journal.replaced_items():
            await self._store.run(lambda store: store.write(Changes(deletes=list(store.get(replaced)), erases=True)))
            journal.note_replaced()
        for page in journal.outputs(after=journal.note("stored", 0)):
            await self._store.run(partial(write_records, records=page))
            journal.note_stored(page[0].record.offset, page[-1].record.offset)
        await self._store.run(lambda store: store.maintain())
        if journal.note("erased"):
            if not self._unfinished:
                drop_remains(journal)
            journal.scrub()
            journal.put_note("erased", self._unfinished > 0)


async def _take(lock: FileLock) -> None:
    asked_at, has_told = clock.monotonic(), False
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            if not has_told and (has_told := clock.monotonic() - asked_at > 1):
                log.warning("waiting for another command that is writing to this store")
            await asyncio.sleep(0.1)
        except OSError as error:
            raise SetupError(f"{lock.lock_file} cannot be made: {error.strerror}.") from None
