"""The things that go wrong. Each one ends with three workers, the brokers and the model running again."""

import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.rig.brokers import Brokers
from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import FACTMILL, WorkerProcess

SESSION_SECONDS = 4
TIMEOUT_SECONDS = 5
PARTITIONS = 3
# One group in this many has retractions.
FORGETTING_EVERY = 4


@dataclass
class Faults:
    brokers: Brokers
    model: StubModel
    workers: list[WorkerProcess]
    spare: WorkerProcess
    chance: random.Random
    groups: int
    # How often each group has been replayed.
    replays: Counter[str] = field(default_factory=Counter)

    def kill(self) -> None:
        worker = self.chance.choice(self.workers)
        worker.kill()
        time.sleep(self.chance.uniform(0, 2))
        worker.start()

    def kill_and_delete_state(self) -> None:
        worker = self.chance.choice(self.workers)
        worker.kill()
        shutil.rmtree(worker.folder / "state", ignore_errors=True)
        worker.start()

    def freeze(self) -> None:
        process = self.chance.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS * 2.5)
        process.send_signal(signal.SIGCONT)

    def join_and_leave(self) -> None:
        self.spare.log.write_text("")
        with self.spare:
            while '"assigned"' not in self.spare.log.read_text():
                self.spare.check()
                time.sleep(0.2)
            time.sleep(self.chance.uniform(1, 3))
            if status := self.spare.stop():
                raise RuntimeError(f"A stopped worker exited with {status}:\n{self.spare.log.read_text()[-3000:]}")

    def restart_broker(self) -> None:
        node = self.chance.choice(self.brokers.nodes)
        node.stop()
        time.sleep(self.chance.uniform(0, 3))
        node.start()
        self.brokers.wait_until_in_sync()

    def kill_leader(self) -> None:
        topic = self.chance.choice(("work.fragments", "state.work.fragments", "outcomes", "state.outcomes", "claims"))
        self._kill_leader_of(f"memory.{topic}", self.chance.randrange(PARTITIONS))

    def kill_transaction_coordinator(self) -> None:
        self._kill_leader_of("__transaction_state", 0)

    def kill_group_coordinator(self) -> None:
        self._kill_leader_of("__consumer_offsets", 0)

    def _kill_leader_of(self, topic: str, partition: int) -> None:
        self.brokers.kill(node := self.brokers.leader(topic, partition))
        # Long enough for another node to take over and do some work.
        time.sleep(self.chance.uniform(8, 14))
        node.start()
        self.brokers.wait_until_in_sync()

    def replay(self) -> None:
        """Of one group, half the time one with retractions. The next fault strikes while it is being worked on."""
        group = f"group-{self.chance.randrange(0, self.groups, FORGETTING_EVERY // 2)}"
        command = [*FACTMILL, "replay", "fragments", "--group", group, "--no-wait", "--broker", self.brokers.address]
        subprocess.run(command, check=True, capture_output=True)
        self.replays[group] += 1

    def rate_limit_storm(self) -> None:
        self.model.set(rate_limited_share=0.8)
        time.sleep(4)
        self.model.set(rate_limited_share=0)

    def hung_calls(self) -> None:
        self.model.set(hangs=3, hang_seconds=TIMEOUT_SECONDS * 3)

    def outage(self) -> None:
        self.model.set(outage=True)
        time.sleep(12)
        self.model.set(outage=False)


_EACH_ONCE = [
    "kill_and_delete_state",
    "freeze",
    "join_and_leave",
    "restart_broker",
    "rate_limit_storm",
    "hung_calls",
    "outage",
    "replay",
]
SHORT = ["kill", *_EACH_ONCE]
FULL = ["kill"] * 10 + _EACH_ONCE * 2 + ["replay"] * 6
# These need three brokers.
ON_A_CLUSTER = ["kill_leader", "kill_transaction_coordinator", "kill_group_coordinator"]
