"""Workers as an operator runs them: the real command, one process each."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

ROOT = Path(__file__).parents[2]
FACTMILL = (sys.executable, "-m", "factmill.streams.cli")


class Checkout(NamedTuple):
    """A version of factmill: its folder, and an interpreter that has it installed."""

    folder: Path = ROOT
    python: str = sys.executable

    @classmethod
    def at(cls, folder: str) -> "Checkout":
        """One in which `make install` has been run."""
        return cls(root := Path(folder).resolve(), str(root / ".venv/bin/python"))

    @property
    def worker(self) -> tuple[str, ...]:
        return self.python, *FACTMILL[1:], "worker"


class WorkerProcess:
    """Its log and its state cache lie in `folder`."""

    def __init__(self, folder: Path, settings: dict[str, Any], command: Sequence[str] = (*FACTMILL, "worker")) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "log"
        self._command = command
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FACTMILL_")}
        chosen = {"data_dir": folder, "http_port": 0} | settings
        self._environment = inherited | {f"FACTMILL_{name.upper()}": str(value) for name, value in chosen.items()}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, env=self._environment, stdout=log, stderr=log, cwd=ROOT)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)

    def resident_bytes(self) -> int:
        """With the processes that it has started. Pages that they share count for each."""
        own = psutil.Process(self.process.pid)
        return sum(process.memory_info().rss for process in (own, *own.children(recursive=True)))

    def check(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"A worker ended by itself:\n{self.log.read_text()[-3000:]}")
