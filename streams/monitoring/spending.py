"""Keeps the day's spending in Kafka, so that budgets survive a restart and `factmill status` can show it."""

import asyncio
import math
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import suppress
from typing import Any

import structlog
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import BaseModel, ValidationError

from factmill.agents.core import clock
from factmill.agents.llm import Gateway
from factmill.agents.llm.costs.spending import SPENDING_TOPIC, Spend, Spending, SpendRecord
from factmill.agents.llm.costs.usage import UsageStats
from factmill.schemas import SetupError
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import abandon, connect, connected, new_consumer, new_producer

log = structlog.get_logger()

_WARNING_SECONDS = 60
_SAVE_SECONDS = 0.5
_ANNOUNCE_SECONDS = 10
_SEND_SECONDS = 10
_LAST_SEND_SECONDS = 2
_RETRY_SECONDS = 2
_PASSING = (KafkaError, SetupError, OSError, TimeoutError)


class Spent(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    # None if the price of a call's model is not known.
    cost_usd: float | None

    @classmethod
    def of(cls, spend: Spend) -> "Spent":
        cost = None if spend.unpriced_calls else round(spend.cost, 8)
        return cls(calls=spend.calls, input_tokens=spend.input_tokens, output_tokens=spend.output_tokens, cost_usd=cost)


class SpendingReport(BaseModel):
    """Of all workers, running or not, since midnight UTC."""

    total: Spent
    # The dearest first.
    groups: dict[str, Spent]


async def read_spending(cluster: Cluster) -> SpendingReport:
    spending, partition = Spending(), _partition(cluster.settings)
    if await cluster.has_topic(partition.topic):
        async for records in cluster.read(await _start_of_today(cluster), await cluster.ends([partition])):
            spending.merge(_parsed(record.value for record in records))
    dearest = sorted(spending.by_group().items(), key=lambda pair: (-pair[1].cost, -pair[1].tokens, pair[0]))
    return SpendingReport(total=Spent.of(spending.total()), groups={g: Spent.of(s) for g, s in dearest if g})


def keep_spending(cluster: Cluster, gateway: Gateway | None) -> list[Coroutine[Any, Any, None]]:
    """A worker's background tasks for this. Call it before any record is admitted."""
    if gateway is None:
        return []
    tasks = [_save(cluster.settings, gateway.stats.spending)]
    if cluster.settings.has_budget:
        gateway.stats.spending.restored.clear()
        tasks.append(_follow(cluster, gateway.stats))
    return tasks


async def _save(settings: Settings, spending: Spending) -> None:
    """Runs until cancelled. Records are totals, so one that fails to arrive is made good by the next."""
    warned_at = -math.inf
    while True:
        producer = new_producer(settings)
        try:
            await connect(producer, settings)
            await _keep_sending(producer, settings, spending)
        except _PASSING as error:
            if clock.monotonic() - warned_at > _WARNING_SECONDS:
                warned_at = clock.monotonic()
                log.warning("spending is not being saved", topic=_partition(settings).topic, cause=type(error).__name__)
        finally:
            await abandon(producer)
        await asyncio.sleep(_RETRY_SECONDS)


async def _keep_sending(producer: AIOKafkaProducer, settings: Settings, spending: Spending) -> None:
    announced_at = -math.inf
    try:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            # A budget for each worker must know how many there are.
            is_due = bool(settings.daily_token_budget) and clock.monotonic() - announced_at > _ANNOUNCE_SECONDS
            await _send(producer, settings, spending, _SEND_SECONDS, announce=is_due)
            if is_due:
                announced_at = clock.monotonic()
    except asyncio.CancelledError:
        with suppress(*_PASSING):
            await _send(producer, settings, spending, _LAST_SEND_SECONDS, announce=False)
        raise


async def _follow(cluster: Cluster, stats: UsageStats) -> None:
    """Reads what earlier runs have spent today, and then what other workers spend. Runs until cancelled."""
    spending, partition = stats.spending, _partition(cluster.settings)
    while True:
        try:
            async with connected(new_consumer(cluster.settings), cluster.settings) as consumer:
                starts, ends = await _start_of_today(cluster), await cluster.ends([partition])
                consumer.assign([partition])
                consumer.seek(partition, starts[partition])
                while True:
                    if await consumer.position(partition) >= ends[partition]:
                        spending.restored.set()
                    fetched = await consumer.getmany(timeout_ms=1000, max_records=1000)
                    spending.merge(_parsed(message.value for message in fetched.get(partition, ())))
        except _PASSING as error:
            if spending.restored.is_set():
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            with stats.holding(f"the budgets need {partition.topic}, which cannot be read ({type(error).__name__})"):
                await asyncio.sleep(_RETRY_SECONDS)


async def _send(
    producer: AIOKafkaProducer, settings: Settings, spending: Spending, seconds: float, *, announce: bool
) -> None:
    records, topic = spending.unsaved(announce=announce), _partition(settings).topic
    async with asyncio.timeout(seconds):
        sent = [await producer.send(topic, r.model_dump_json().encode(), r.key.encode(), partition=0) for r in records]
        await asyncio.gather(*sent)
    spending.note_saved(records)


def _partition(settings: Settings) -> TopicPartition:
    return TopicPartition(settings.pipeline_prefix + SPENDING_TOPIC, 0)


async def _start_of_today(cluster: Cluster) -> dict[TopicPartition, int]:
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return await cluster.offsets_at([_partition(cluster.settings)], int(midnight.timestamp() * 1000))


def _parsed(values: Iterable[bytes | None]) -> Iterator[SpendRecord]:
    for value in values:
        # A record of a later version is left to workers of that version.
        with suppress(ValidationError):
            yield SpendRecord.model_validate_json(value or b"")
