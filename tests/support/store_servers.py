"""Real PostgreSQL and Neo4j servers on loopback, installed at their first use. In CI a missing one is a failure."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

import neo4j
import psycopg
import pytest
from filelock import FileLock

from factmill.agents.core.cache_dir import cached_folder
from factmill.streams.broker import watchdog
from factmill.streams.broker.embedded import free_port
from factmill.streams.broker.jars import fetch_with_maven, find_java

PASSWORD = "s3cr@t/pass:word"
NEO4J_VERSION = "5.26.0"
_START_SECONDS = 240
# PostgreSQL refuses to run as root.
_AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


def _unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _wait_for(connect, errors, process, log):
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return connect()
        except errors:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.2)


def _postgres_programs():
    if config := shutil.which("pg_config"):
        asked = subprocess.run([config, "--bindir", "--sharedir"], capture_output=True, text=True).stdout.splitlines()
        if len(asked) == 2 and Path(asked[1], "extension", "vector.control").exists():
            return Path(asked[0])
    if not shutil.which("micromamba"):
        _unavailable("PostgreSQL with pgvector is not on PATH, nor is micromamba, which would install it")
    # Not in the home folder, which root keeps from other users.
    prefix = Path(tempfile.gettempdir(), f"factmill-postgres-{os.geteuid()}")
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            packages = ["--override-channels", "-c", "conda-forge", "postgresql", "pgvector"]
            subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *packages], check=True)
            (prefix / "installed").touch()
    return prefix / "bin"


class Postgres:
    def __init__(self, folder):
        self._programs, self._folder, self.port = _postgres_programs(), folder, free_port()
        self.url = f"postgresql://owner:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(PASSWORD)
        if _AS_USER:
            shutil.chown(folder, _AS_USER["user"])
        options = ["-U", "owner", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"]
        initdb = [self._programs / "initdb", "-D", "data", *options]
        subprocess.run(initdb, cwd=folder, stdout=subprocess.DEVNULL, check=True, **_AS_USER)

    def start(self):
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-c", "fsync=off"]
        with (self._folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=log, **_AS_USER)
        _wait_for(lambda: self.query("SELECT 1"), psycopg.OperationalError, self._process, self._folder / "log")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def query(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def empty(self):
        self.query("DROP SCHEMA IF EXISTS factmill CASCADE")


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory(prefix="factmill-postgres-data-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def pgbouncer(postgres):
    """Yields the address of a pooler in transaction mode, whose clients take turns on two sessions."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        _unavailable("PgBouncer is not on PATH")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="factmill-pgbouncer-") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"owner" "{PASSWORD}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\nquery_wait_timeout = 10\n"
        )
        if _AS_USER:
            shutil.chown(folder, _AS_USER["user"])
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([program, "pgbouncer.ini"], cwd=folder, stderr=log, **_AS_USER)
        url = postgres.url.replace(f":{postgres.port}/", f":{port}/")
        try:
            with (
                _wait_for(partial(psycopg.connect, url), psycopg.OperationalError, process, folder / "log") as first,
                psycopg.connect(url) as second,
            ):
                # Two open transactions make it open both sessions.
                first.execute("SELECT 1")
                second.execute("SELECT 1")
            yield url
        finally:
            process.kill()
            process.wait()


class Neo4j:
    def __init__(self, port, driver):
        self.port, self.driver = port, driver
        self.url = f"neo4j://neo4j:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"

    def query(self, cypher):
        with self.driver.session() as session:
            return session.run(cypher).values()

    def empty(self):
        """Leaves the indexes, which take seconds to make."""
        ours = "MATCH (n) WHERE coalesce(n.name, '') <> 'schema_version'"
        self.query(f"{ours} CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS")


@contextmanager
def neo4j_server(heap="512m", transaction_memory="48m"):
    if not shutil.which("mvn"):
        _unavailable("Maven is not on PATH, and Neo4j's jars are fetched with it")
    fetch = partial(fetch_with_maven, [("org.neo4j", "neo4j", NEO4J_VERSION)], report=lambda jar: None)
    jars, port = cached_folder(f"neo4j-{NEO4J_VERSION}", fetch), free_port()
    home, address = Path(tempfile.mkdtemp(prefix="factmill-neo4j-")), f"127.0.0.1:{port}"
    settings = {
        "server.bolt.listen_address": address,
        "server.bolt.advertised_address": address,
        "server.http.enabled": "false",
        "server.memory.pagecache.size": "256m",
        "db.memory.transaction.max": transaction_memory,
        "db.tx_log.preallocate": "false",
        "dbms.usage_report.enabled": "false",
        "dbms.security.auth_max_failed_attempts": "0",
    }
    (home / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    java = [find_java(), f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
    server = [*java, "org.neo4j.server.CommunityEntryPoint", f"--home-dir={home}", f"--config-dir={home}"]
    with (home / "log").open("w") as log:
        command = [sys.executable, "-I", watchdog.__file__, home, *server]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)

    def set_password():
        with (
            neo4j.GraphDatabase.driver(f"bolt://{address}", auth=("neo4j", "neo4j")) as driver,
            driver.session(database="system") as session,
        ):
            session.run("ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new", new=PASSWORD).consume()

    try:
        _wait_for(set_password, neo4j.exceptions.ServiceUnavailable, process, home / "log")
        with neo4j.GraphDatabase.driver(f"bolt://{address}", auth=("neo4j", PASSWORD)) as driver:
            yield Neo4j(port, driver)
    finally:
        process.communicate()
