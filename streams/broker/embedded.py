"""One KRaft node."""

import base64
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.streams.broker.jars import find_jars, find_java
from factmill.streams.private_files import private_folder

_HOST = "127.0.0.1"
_START_SECONDS = 120
_STARTED = b"Kafka Server started"
_SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": "2000",
    "log.cleaner.dedupe.buffer.size": str(32 * 1024 * 1024),
    "log.cleaner.backoff.ms": "2000",
    "log.index.size.max.bytes": str(1024 * 1024),
    "message.max.bytes": "8000000",
    # Else a producer that comes first would make an input topic that expires in a week.
    "log.retention.ms": "-1",
    # A restarted node cannot register until its last session has run out.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "4000",
}
_LOGGING = """
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m%n
logger.server.name=kafka.server.KafkaRaftServer
logger.server.level=INFO
"""


def free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


class EmbeddedBroker:
    """Use it with `with`. Without a folder its data is thrown away; port 0 picks a free one.

    `properties` override Kafka's settings, and `format_arguments` go to `kafka-storage format`.
    """

    def __init__(
        self,
        folder: Path | None = None,
        port: int = 0,
        *,
        controller_port: int = 0,
        properties: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
    ) -> None:
        self.port = port or free_port()
        self.controller_port = controller_port or free_port()
        self.properties = dict(properties or {})
        self._kept = folder
        self._format_arguments = format_arguments
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._held = ExitStack()

    @property
    def address(self) -> str:
        return f"{_HOST}:{self.port}"

    @property
    def is_running(self) -> bool:
        return self._watchdog is not None and self._watchdog.poll() is None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns when the broker takes connections. Raises SetupError."""
        java = [find_java(), "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", f"{find_jars()}/*"]
        try:
            folder = self._claim_folder()
            self._check_ports()
            self._configure(folder)
            java.append(f"-Dlog4j2.configurationFile={(folder / 'log4j2.properties').as_uri()}")
            self._launch(java, folder)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if watchdog := self._watchdog:
            self._watchdog = None
            watchdog.communicate()
        self._held.close()

    def _claim_folder(self) -> Path:
        if self._kept is None:
            scratch = tempfile.TemporaryDirectory(prefix="factmill-kafka-", ignore_cleanup_errors=True)
            return Path(self._held.enter_context(scratch))
        folder = self._kept.resolve()
        try:
            private_folder(folder)
            self._held.enter_context(FileLock(folder / "lock", blocking=False, thread_local=False))
        except Timeout:
            raise SetupError(f"Another broker is using {folder}. Stop it, or set FACTMILL_DATA_DIR.") from None
        except OSError as error:
            raise SetupError(f"The broker cannot keep its data in {folder}: {error}") from None
        return folder

    def _check_ports(self) -> None:
        with ExitStack() as taken:
            for port, flag in ((self.port, "--port"), (self.controller_port, "--controller-port")):
                try:
                    taken.enter_context(socket.create_server((_HOST, port)))
                except (OSError, OverflowError) as error:
                    cause = f"The broker cannot listen on {_HOST}:{port} ({error})."
                    raise SetupError(f"{cause} Choose another {flag}.") from None

    def _configure(self, folder: Path) -> None:
        controller = f"{_HOST}:{self.controller_port}"
        addresses = {
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": (folder / "data").as_posix(),
        }
        lines = (f"{name}={_escaped(value)}\n" for name, value in (_SINGLE_NODE | addresses | self.properties).items())
        (folder / "server.properties").write_text("".join(lines))
        (folder / "log4j2.properties").write_text(_LOGGING)

    def _launch(self, java: list[str], folder: Path) -> None:
        config, log = str(folder / "server.properties"), folder / "broker.log"
        # The optimising compiler only pays off in a long run.
        quick = "-XX:TieredStopAtLevel=1"
        if not (folder / "data" / "meta.properties").exists():
            cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            arguments = ["format", f"--cluster-id={cluster_id}", "-c", config, *self._format_arguments]
            done = subprocess.run([*java, quick, "kafka.tools.StorageTool", *arguments], capture_output=True, text=True)
            if done.returncode:
                raise SetupError(f"Kafka could not format {folder}:\n{(done.stdout + done.stderr)[-1500:]}")
        watchdog = [
            sys.executable,
            "-I",
            str(Path(__file__).with_name("watchdog.py")),
            "" if self._kept else str(folder),
        ]
        with log.open("wb") as output, log.open("rb") as written:
            # In a session of its own, so that on Ctrl-C the workers can still commit before it stops.
            self._watchdog = subprocess.Popen(
                [*watchdog, *java, *([] if self._kept else [quick]), "kafka.Kafka", config],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                umask=0o077,
            )
            seen, deadline = b"", clock.monotonic() + _START_SECONDS
            while _STARTED not in seen:
                alive = self.is_running and clock.monotonic() < deadline
                time.sleep(0.05)
                seen += written.read()
                if not alive:
                    raise SetupError(f"Kafka did not start. Its log ends:\n{seen[-1500:].decode(errors='replace')}")


def _escaped(value: str) -> str:
    """Java reads a properties file as Latin-1, with backslash escapes of UTF-16 units."""
    units = memoryview(value.replace("\\", "\\\\").encode("utf-16"))[2:].cast("H")
    return "".join(chr(unit) if 32 <= unit < 127 else f"\\u{unit:04x}" for unit in units)
