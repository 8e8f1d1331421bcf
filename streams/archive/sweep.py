"""Moves old input records to the archive, trims them from their topics, and erases what has been forgotten since.

What is forgotten is the ledger's to say. So whatever erases a record there, erases it here.
"""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aiokafka import TopicPartition

from factmill.agents.core import clock
from factmill.agents.core.contract import AnyAgent
from factmill.agents.core.records import CUT_HEADER, Delivery, Record
from factmill.agents.core.state import Layer, State
from factmill.agents.extraction.answers import ANSWERS
from factmill.agents.intake import route
from factmill.agents.ledger import Job, RecordedAgent
from factmill.agents.ledger.history import ERASURE_TABLES, has_erased
from factmill.agents.ledger.pending import as_retraction
from factmill.agents.text.redaction import RedactionOptions, Redactor
from factmill.schemas import Topic, digest
from factmill.streams.archive import history
from factmill.streams.archive.contents import Manifest, Span, archive_partition, archived, name_of
from factmill.streams.archive.writer import Writer
from factmill.streams.kafka.cluster import Cluster, Offsets
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.topics import is_kept_for_ever, topic_configs
from factmill.streams.state.packing import unpack


@dataclass
class _Erasures:
    """The part of one ledger's state that says what it has erased."""

    topic: Topic
    agent: RecordedAgent[Any, Any, Any]
    redactor: Redactor
    state: Layer = field(default_factory=Layer)
    scopes: set[str] = field(default_factory=set)
    # Those with an erasure that the last sweep had not seen.
    fresh: set[str] = field(default_factory=set)

    def cover(self, record: Record, among: set[str]) -> bool:
        [work, *_] = route(self.topic, sent := Delivery.from_producer(record))
        if (scope := digest(group_id := work.key.decode())) not in among:
            return False
        # A record with no id is named for its words, which may or may not have been masked when it was read.
        values = {sent.value, masked := self.redactor.record(sent.value), self.redactor.answer(masked)}
        jobs = (self.agent.read(replace(sent, group_id=group_id, value=value)) for value in values)
        return any(has_erased(job, State(self.state, scope)) for job in jobs)

    def masked(self, record: Record, mask: Redactor) -> bytes | None:
        """Its value, less the secrets that show in it alone and those that the turn before it gave away."""
        value, own = mask.record(record.value), self.redactor.record(record.value)
        if (answer := self.redactor.answer(own)) != own:
            [work, *_] = route(self.topic, sent := Delivery.from_producer(record))
            job = self.agent.read(replace(sent, group_id=(group_id := work.key.decode()), value=answer))
            if isinstance(job, Job) and ANSWERS.has(State(self.state, digest(group_id)), job.key):
                return mask.answer(value)
        return value


class Sweep:
    """Good for one `run`, which may be cut short at any point and begun again."""

    def __init__(self, cluster: Cluster, agents: Iterable[AnyAgent], seal: Seal) -> None:
        self._cluster, self._seal = cluster, seal
        settings = cluster.settings
        self._erasures = {
            settings.topic_name(source): _Erasures(source, agent, Redactor(settings))
            for agent in agents
            if isinstance(agent, RecordedAgent) and (source := agent.topic.source)
        }
        # Other pipelines read the archive too, so it is not this one's to mask more than secrets there.
        self._redactor = Redactor(RedactionOptions(redact=("secrets",) if "secrets" in settings.redact else ()))

    async def run(self, keep_seconds: float) -> None:
        """Trims the records that are older than that, and that this pipeline has read."""
        cluster, cuts = self._cluster, await self._cuts(keep_seconds)
        before = await Manifest.read(cluster)
        if not cuts and not before.spans:
            return
        seen = await self._read_erasures(before.swept)
        async with Writer.open(cluster) as writer:
            manifest = writer.manifest
            if manifest.swept != before.swept or manifest.swept.keys() != seen.keys():
                # Another pipeline may have archived what only this one had erased.
                manifest.swept = {}
                for erasures in self._erasures.values():
                    erasures.fresh = erasures.scopes
            await self._erase(writer)
            for partition, cut in cuts.items():
                await self._copy(writer, partition, cut)
            manifest.swept = seen
            await writer.commit()
        if cuts:
            await cluster.delete_before(cuts)

    async def _cuts(self, keep_seconds: float) -> Offsets:
        cluster = self._cluster
        configs = await topic_configs(cluster, self._erasures)
        topics = (erasures.topic for name, erasures in self._erasures.items() if is_kept_for_ever(configs[name]))
        if not (partitions := await cluster.partitions(*topics)):
            return {}
        starts, finished = await cluster.starts(partitions), await cluster.committed()
        recent = await cluster.offsets_at(partitions, max(0, round((clock.unix_time() - keep_seconds) * 1000)))
        return {p: cut for p in partitions if (cut := min(recent[p], finished.get(p, 0))) > starts[p]}

    async def _read_erasures(self, swept: Mapping[str, int]) -> dict[str, int]:
        """Returns the ends that it has read to."""
        cluster = self._cluster
        seen: dict[str, int] = {}
        for erasures in self._erasures.values():
            name = cluster.settings.state_topic_name(erasures.agent.topic)
            count = (await cluster.partition_counts([name]))[name]
            partitions = [TopicPartition(name, number) for number in range(count)]
            ends = await cluster.ends(partitions)
            seen |= {name_of(partition): end for partition, end in ends.items()}
            async for records in cluster.read(await cluster.starts(partitions), ends):
                for record in records:
                    stored = (record.key or b"").decode()
                    if record.value is not None and any(table in stored for table in (*ERASURE_TABLES, ANSWERS.name)):
                        key = self._seal.open(stored)
                        erasures.state.changes[key] = unpack(key, record.value)
                        if ANSWERS.name in stored:
                            continue
                        erasures.scopes.add(scope := key.partition("/")[0])
                        if record.offset >= swept.get(name_of(record), 0):
                            erasures.fresh.add(scope)
        return seen

    async def _erase(self, writer: Writer) -> None:
        manifest, void = writer.manifest, await self._void_spans(writer.manifest)
        suspect = {
            span.lies_in
            for name, span in manifest.spans.items()
            if span.latest_ms and (name in void or ((own := self._erasures.get(name.split(":")[0])) and own.fresh))
        }

        def goes(record: Record) -> bool:
            erasures = self._erasures.get(record.topic)
            return name_of(record) in void or bool(
                erasures and erasures.fresh and erasures.cover(record, erasures.fresh)
            )

        for number in sorted(suspect):
            async for records in history.standing(self._cluster, number):
                if gone := await asyncio.to_thread(list, filter(goes, records)):
                    await writer.commit((replace(archived(r), value=None, headers=()) for r in gone), number)
        for name in void:
            del manifest.spans[name]
            manifest.users_from.pop(name, None)

    async def _void_spans(self, manifest: Manifest) -> set[str]:
        """Those of partitions that an operator has since had expire, or has deleted and made anew."""
        cluster, void = self._cluster, set()
        partitions = await cluster.partitions(*(erasures.topic for erasures in self._erasures.values()))
        starts, ends = await cluster.starts(partitions), await cluster.ends(partitions)
        for partition, start in starts.items():
            if (span := manifest.spans.get(name_of(partition))) and start != span.end:
                # Otherwise it was archived and has yet to be trimmed.
                first = await cluster.first_record(partition, start, min(span.end, ends[partition]))
                if not start < span.end <= ends[partition] or (first and first.timestamp_ms > (span.latest_ms or 0)):
                    void.add(name_of(partition))
        return void

    async def _copy(self, writer: Writer, partition: TopicPartition, cut: int) -> None:
        cluster, manifest = self._cluster, writer.manifest
        start = (await cluster.starts([partition]))[partition]
        [count] = (await cluster.partition_counts([archive_partition(cluster.settings, 0).topic])).values()
        new = Span(lies_in=partition.partition % count, first=start, end=start)
        span = manifest.spans.setdefault(name_of(partition), new)
        async for records in cluster.read({partition: span.end}, {partition: cut}):
            if records:
                kept = await asyncio.to_thread(self._to_keep, records, writer)
                span.end = records[-1].offset + 1
                span.latest_ms = max(span.latest_ms or 1, *(record.timestamp_ms for record in records))
                await writer.commit(kept, span.lies_in)
        span.end = max(span.end, cut)

    def _to_keep(self, records: Iterable[Record], writer: Writer) -> list[Record]:
        kept, mask = [], self._redactor
        for record in (history.as_grouped(record, writer.manifest) for record in records):
            erasures = self._erasures[record.topic]
            if not (erasures.scopes and erasures.cover(record, erasures.scopes)):
                masked = replace(record, value=erasures.masked(record, mask), headers=mask.headers(record.headers))
                # A retraction stays for ever, and names what was forgotten.
                copy = archived(masked, self._seal if as_retraction(record.value) else None)
                if copy.size > writer.largest:
                    # It was too large for intake too, and stays the dead letter that it was.
                    size = [(CUT_HEADER, str(record.size).encode())]
                    copy = archived(replace(record, key=(record.key or b"")[:1024], value=None, headers=size))
                kept.append(copy)
        return kept
