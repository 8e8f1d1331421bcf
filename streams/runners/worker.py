"""A worker: the agents, running against a Kafka cluster."""

import asyncio
from collections.abc import Iterable
from contextlib import aclosing
from functools import cached_property

import structlog
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError, ProducerFenced

from factmill.agents.backends.models import Models
from factmill.agents.core import clock
from factmill.agents.core.contract import AnyAgent
from factmill.agents.llm import LLMAdapter
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import BULK
from factmill.streams.archive.writer import note_upgrade
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import Unreachable, connected, new_consumer
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.topics import check_transactions, ensure_pipeline
from factmill.streams.monitoring.heartbeat import send_heartbeats
from factmill.streams.monitoring.http import serve_http
from factmill.streams.monitoring.monitor import Monitor
from factmill.streams.monitoring.spending import keep_spending
from factmill.streams.processes.pool import ClaimsProcesses
from factmill.streams.runners.assembly import AgentFactory, Assembly, assemble
from factmill.streams.runners.faust_app import FaustApp
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.cpu_scheduler import CpuScheduler
from factmill.streams.runtime.housekeeping import keep_archive, keep_house
from factmill.streams.runtime.lookout import Lookout
from factmill.streams.runtime.pacer import Pacer
from factmill.streams.runtime.stage import ErrorStreak, Stage
from factmill.streams.runtime.supervisor import PartitionSupervisor
from factmill.streams.runtime.worker_context import WorkerContext

log = structlog.get_logger()

_LEAVING_SECONDS = 10


class Worker:
    """Good for one `run`. Pass `llm` to use an adapter of your own, and `agents` to add some.

    With several `cores` it starts further processes for the claims agent when it is short of CPU.
    """

    def __init__(
        self, settings: Settings, llm: LLMAdapter | None = None, *, agents: Iterable[AgentFactory] = (), cores: int = 1
    ) -> None:
        self._cores = cores
        self._factories = tuple(agents)
        self.settings = settings
        self.models = Models(settings, llm)
        self.monitor = Monitor(self.models)
        self.http_port: int | None = None
        self._stopping = asyncio.Event()

    @cached_property
    def assembly(self) -> Assembly:
        return assemble(self.settings, self.models, self._factories)

    def stop(self) -> None:
        """Has `run` finish the running calls, commit them, leave the group and return."""
        self._stopping.set()

    async def run(self) -> None:
        """Raises SetupError when an operator must act. Nothing unfinished is ever committed."""
        async with aclosing(self.models), serve_http(self.settings, self.monitor) as self.http_port:
            agents = _chosen(self.assembly.agents, self.settings.agents)
            # Only a start can fail for want of a broker. Once running, a worker waits for as long as it takes.
            patience = clock.monotonic() + self.settings.connect_timeout
            while not self._stopping.is_set():
                try:
                    async with (
                        Cluster.connect(self.settings) as cluster,
                        connected(new_consumer(self.settings), self.settings) as consumer,
                    ):
                        await self._serve(cluster, Lookout(cluster, consumer, agents, self.assembly.topology), agents)
                except (Unreachable, KafkaConnectionError, NodeNotReadyError, ProducerFenced):
                    if clock.monotonic() > patience:
                        raise
                    log.warning("waiting for Kafka", broker=self.settings.broker)
                    await asyncio.sleep(1)

    async def _serve(self, cluster: Cluster, lookout: Lookout, agents: list[AnyAgent]) -> None:
        settings, monitor = self.settings, self.monitor
        errors: list[BaseException] = []
        ending = asyncio.Event()

        def halt(error: BaseException | None) -> None:
            if error and not ending.is_set():
                errors.append(error)
            ending.set()

        def is_crowded() -> bool:
            return not monitor.stats.hold and any(stage.slots.locked() for stage in stages if not stage.is_cpu_bound)

        stages: list[Stage] = [Stage(agent, errors=ErrorStreak(agent.name)) for agent in agents]
        # A receipt waits for the claims agent as much as for the model, so that one never rests.
        claims = next((stage for stage in stages if stage.is_cpu_bound), None)
        for stage in stages:
            if not stage.is_cpu_bound:
                stage.cpu = CpuScheduler(is_crowded)
            if stage.agent.topic is Topic.WORK_FRAGMENTS:
                stage.next_cpu = claims.cpu if claims else None
        after_lane = [stage.cpu for stage in stages if stage.agent.topic.is_internal and stage.agent.topic is not BULK]
        pacer = Pacer(cluster, self.assembly.topology, after_lane)
        await check_transactions(cluster)
        topology = self.assembly.topology
        layout = await ensure_pipeline(cluster, topology)
        seal, manifest = await Seal.of(cluster), await note_upgrade(cluster, topology)
        shared = WorkerContext(cluster, topology, lookout, pacer, seal, manifest, monitor.count)
        supervisor = monitor.supervisor = PartitionSupervisor(shared, layout, stages, halt)
        processes = ClaimsProcesses(shared, claims, stages, self._cores) if claims and self._cores > 1 else None
        if processes:
            supervisor.new_owner = processes.new_owner
        app = FaustApp(settings, supervisor, halt)
        log.info("started", broker=settings.broker, model=settings.model, http_port=self.http_port)
        starting = asyncio.create_task(app.start())
        loops = (
            self._stay_in_group(app, starting),
            lookout.watch(supervisor),
            lookout.prune(),
            pacer.watch(),
            *([processes.watch(supervisor)] if processes else ()),
            keep_house(cluster, shared.topology, supervisor),
            keep_archive(shared, self.assembly.agents, supervisor),
            send_heartbeats(cluster, monitor),
            *keep_spending(cluster, self.models.gateway),
            self._stopping.wait(),
        )
        tasks = [asyncio.create_task(loop) for loop in loops]
        for task in tasks:
            task.add_done_callback(lambda done: None if done.cancelled() else halt(done.exception()))
        try:
            await ending.wait()
        finally:
            log.info("stopping")
            # Calls that are being held back will not finish, however long we wait.
            await supervisor.stop(0 if errors or monitor.stats.hold else settings.shutdown_grace)
            # Faust leaves its thread running if it is stopped halfway through starting.
            await asyncio.wait([starting], timeout=_LEAVING_SECONDS)
            await cancel_and_wait(tasks)
            await asyncio.wait([asyncio.create_task(app.stop())], timeout=_LEAVING_SECONDS)
        if errors:
            raise errors[0]

    async def _stay_in_group(self, app: FaustApp, starting: asyncio.Task[None]) -> None:
        await starting
        while True:
            app.raise_if_crashed()
            await app.stay_in_group()
            await asyncio.sleep(0.5)


def _chosen(agents: list[AnyAgent], names: str | None) -> list[AnyAgent]:
    known = {agent.name for agent in agents}
    wanted = {name.strip() for name in names.split(",")} if names else known
    if unknown := sorted(wanted - known):
        raise SetupError(f"There is no agent {unknown[0]!r}. Choose among {', '.join(sorted(known))}.")
    return [agent for agent in agents if agent.name in wanted]
