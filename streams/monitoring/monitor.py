"""One worker's counts, and every metric's name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from factmill.agents.backends.models import Models
from factmill.agents.core import clock
from factmill.agents.core.contract import AnyAgent
from factmill.agents.llm.costs.usage import UsageStats
from factmill.schemas import Topic
from factmill.streams.runtime.settling import Settlement
from factmill.streams.runtime.supervisor import PartitionSupervisor


class Monitor(Collector):
    """A stage is named by the topic that it reads. Only what has been committed is counted."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self.supervisor: PartitionSupervisor | None = None
        self.finished: Counter[Topic] = Counter()
        self.dead_letters: Counter[tuple[Topic, str]] = Counter()
        # Refreshed with each heartbeat.
        self.lag: Counter[Topic] = Counter()

    @property
    def stats(self) -> UsageStats:
        return self._models.gateway.stats if self._models.gateway else UsageStats()

    @property
    def not_ready(self) -> str | None:
        """Why the worker is not processing records, or None."""
        if self.supervisor is None or not self.supervisor.is_ready:
            return "its partitions are not open"
        return self.stats.hold or next(iter(self.supervisor.holds().values()), None)

    def count(self, agent: AnyAgent, settlements: Sequence[Settlement]) -> None:
        self.finished[agent.topic] += sum(settlement.finished for settlement in settlements)
        self.dead_letters.update((agent.topic, str(s.failure)) for s in settlements if s.failure)

    def collect(self) -> Iterator[Metric]:
        owners = list(self.supervisor.owners.values()) if self.supervisor else []
        stages = {owner.stage.agent.topic for owner in owners} | self.finished.keys()
        ages = dict.fromkeys(stages, 0.0)
        for owner in owners:
            if (since := owner.oldest_unfinished_ms) is not None:
                ages[owner.stage.agent.topic] = max(ages[owner.stage.agent.topic], clock.unix_time() - since / 1000)
        stats = self.stats

        def by_stage(values: dict[Topic, float] | Counter[Topic]) -> Iterator[tuple[list[str], float]]:
            return (([stage], values[stage]) for stage in sorted(stages))

        yield _counter("records", "Records finished", ["stage"], by_stage(self.finished))
        letters = (([*labels], count) for labels, count in self.dead_letters.items())
        yield _counter("dead_letters", "Dead letters written", ["stage", "code"], letters)
        yield _counter("model_calls", "Attempts to call the language model", [], [([], stats.calls)])
        tokens = (([kind.removesuffix("_tokens")], count) for kind, count in stats.usage)
        yield _counter("model_tokens", "Tokens that the provider reported", ["kind"], tokens)
        cost: Samples = [] if stats.cost is None else [([], stats.cost)]
        yield _counter("model_cost_usd", "What the calls cost, in US dollars; absent if no price is known", [], cost)
        yield _counter(
            "model_rate_limited", "Calls that the provider turned away with 429", [], [([], stats.rate_limited)]
        )
        yield _gauge(
            "paused_groups", "Groups whose records wait for their budget", [], [([], len(stats.paused_groups))]
        )
        rejected: Samples = [([], stats.all_rejected)]
        yield _counter("all_rejected", "Fragments of whose reply every item was rejected", [], rejected)
        reopenings = self.supervisor.reopenings if self.supervisor else 0
        yield _counter("partition_reopenings", "Partitions reopened after an error", [], [([], reopenings)])
        yield _gauge("lag", "Offsets left in this worker's partitions", ["stage"], by_stage(self.lag))
        yield _gauge("oldest_unfinished_seconds", "Age of the oldest admitted record", ["stage"], by_stage(ages))
        opened = Counter(owner.stage.agent.topic for owner in owners if owner.is_open)
        yield _gauge("open_partitions", "Partitions that this worker owns", ["stage"], by_stage(opened))
        is_held = stats.hold is not None or bool(self.supervisor and self.supervisor.holds())
        yield _gauge("holding", "1 while model calls or a stage are held back", [], [([], is_held)])


Samples = Iterable[tuple[list[str], float]]


def _counter(name: str, meaning: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(CounterMetricFamily(f"factmill_{name}", meaning, labels=labels), samples)


def _gauge(name: str, meaning: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"factmill_{name}", meaning, labels=labels), samples)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, samples: Samples) -> Metric:
    for labels, value in samples:
        family.add_metric(labels, value)
    return family
