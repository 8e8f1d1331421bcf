"""Counts the calls and tokens that some work would cost, and changes nothing."""

import tempfile
from collections import defaultdict
from collections.abc import AsyncIterable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiokafka import TopicPartition

from factmill.agents.backends.models import Models
from factmill.agents.core.contract import AnyAgent, Step
from factmill.agents.core.records import Delivery, Output, Record
from factmill.agents.core.state import Layer, State
from factmill.agents.llm import Gateway, MockLLMAdapter, Prompt, estimate_tokens
from factmill.schemas import ErrorCode, RecordError, Topic, Usage, digest
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import Seal
from factmill.streams.runners.assembly import assemble
from factmill.streams.runtime.transactions import partition_for
from factmill.streams.state.cache import StateCache
from factmill.streams.state.restore import restore

# A guess at a reply: so many tokens for each record, or as many as its text has if that is more.
_REPLY_TOKENS_A_RECORD = 100


@dataclass
class Estimate:
    """With full batches, and no retries or reasoning. The claims agent's judge depends on what the model finds."""

    records: int = 0
    # Fragments, blocks, facts and links with no recorded result.
    need_model: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # None if the model's price is not known.
    cost_usd: float | None = 0.0


class _CountingGateway(Gateway):
    estimate: Estimate

    async def ask(
        self, items: Sequence[Any], render: Callable[[Sequence[Any]], Prompt], *_: Any, **__: Any
    ) -> list[Any]:
        prompt, total = render(items), self.estimate
        reply_tokens = max(_REPLY_TOKENS_A_RECORD * len(items), len(prompt.user) // 4)
        usage = Usage(input_tokens=estimate_tokens(prompt), output_tokens=reply_tokens)
        total.calls += 1
        total.input_tokens += usage.input_tokens
        total.output_tokens += usage.output_tokens
        cost = self.prices.cost(usage)
        total.cost_usd = None if cost is None else (total.cost_usd or 0) + cost
        return [RecordError(ErrorCode.MODEL_UNAVAILABLE, "a dry run") for _ in items]


async def estimate(settings: Settings, cluster: Cluster | None, work: AsyncIterable[list[Output]]) -> Estimate:
    """Plans the work as the agents would, on a private copy of the state. With no cluster, the state is empty."""
    total = Estimate()
    async with AsyncExitStack() as stack:
        models = Models(settings, None if settings.model == "builtin" else MockLLMAdapter(""))
        await stack.enter_async_context(aclosing(models))
        if models.gateway:
            models.gateway = _CountingGateway.build(settings, MockLLMAdapter(""))
            models.gateway.estimate = total
        rehearsal = _Rehearsal(assemble(settings, models).agents, _StateCopies(cluster, stack), total, models)
        async for outputs in work:
            total.records += 1
            for output in outputs:
                await rehearsal.take(output)
        await rehearsal.finish()
    return total


class _StateCopies:
    """Restores a partition's state into a temporary folder when it is first needed."""

    def __init__(self, cluster: Cluster | None, stack: AsyncExitStack) -> None:
        self._cluster = cluster
        self._stack = stack
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="factmill-")))
        self._counts: dict[str, int] = {}
        self._layers: dict[TopicPartition | Topic, Layer] = {}

    async def layer(self, topic: Topic, key: bytes) -> Layer:
        if not (cluster := self._cluster):
            return self._layers.setdefault(topic, Layer())
        if (name := cluster.settings.state_topic_name(topic)) not in self._counts:
            self._counts[name] = (await cluster.partition_counts([name])).get(name, 0)
        if not self._counts[name]:
            return self._layers.setdefault(topic, Layer())
        partition = TopicPartition(name, partition_for(key, self._counts[name]))
        if partition not in self._layers:
            seal = await Seal.of(cluster, create=False)
            cache = StateCache(self._folder, f"{name}-{partition.partition}", seal)
            self._stack.callback(cache.close)
            checkpoint = await restore(cluster, partition, cache, seal)
            cache.has_keyed_ids = checkpoint is not None and checkpoint.sealed
            self._layers[partition] = Layer(cache)
        return self._layers[partition]


class _Rehearsal:
    def __init__(self, agents: list[AnyAgent], copies: _StateCopies, total: Estimate, models: Models) -> None:
        self._agents = {agent.topic: agent for agent in agents}
        del self._agents[Topic.OUTCOMES]
        self._copies = copies
        self._total = total
        self._has_llm = models.gateway is not None
        self._batches: dict[tuple[Topic, bytes], list[Any]] = defaultdict(list)

    async def take(self, output: Output) -> None:
        if (agent := self._agents.get(output.topic)) is None:
            return
        delivery = Delivery.from_agent(Record(output.topic, 0, 0, 0, output.key, output.value, output.headers))
        state = State(await self._copies.layer(output.topic, output.key), digest(delivery.group_id))
        job = agent.read(delivery)
        # These two call no model, and what they do decides what later records cost.
        if output.topic is Topic.WORK_DOCUMENTS or agent.is_barrier(job):
            await self._settle(agent, job, Step(delivery, state))
        elif (task := agent.plan(job, state)) is not None:
            self._total.need_model += 1
            batch = self._batches[output.topic, output.key]
            batch.append(task)
            if len(batch) == agent.batch_size:
                await self._call(output.topic, output.key)

    async def finish(self) -> None:
        for topic, key in list(self._batches):
            await self._call(topic, key)

    async def _settle(self, agent: AnyAgent, job: Any, step: Step) -> None:
        try:
            await agent.settle(job, None, step)
            while step.unfinished:
                step.unfinished = False
                await agent.settle(job, None, step)
        except RecordError:
            return
        for output in step.outputs:
            await self.take(output)

    async def _call(self, topic: Topic, key: bytes) -> None:
        tasks = self._batches.pop((topic, key))
        if self._has_llm:
            await self._agents[topic].work(tasks)
