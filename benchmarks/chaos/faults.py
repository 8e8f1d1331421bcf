"""The things that go wrong. Each one ends with three workers, the broker and the model running again."""

import random
import shutil
import signal
import time
from dataclasses import dataclass

from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import WorkerProcess
from factmill.streams.broker import EmbeddedBroker

SESSION_SECONDS = 4
TIMEOUT_SECONDS = 5


@dataclass
class Faults:
    broker: EmbeddedBroker
    model: StubModel
    workers: list[WorkerProcess]
    spare: WorkerProcess
    chance: random.Random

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
        self.broker.stop()
        time.sleep(self.chance.uniform(0, 3))
        self.broker.start()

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
]
SHORT = ["kill", *_EACH_ONCE]
FULL = ["kill"] * 10 + _EACH_ONCE * 2
