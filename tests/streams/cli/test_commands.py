"""`up`, `send`, `tail` and `worker`, as a user runs them."""

import json
import signal
import subprocess

import psutil
import pytest

from factmill.streams.broker.embedded import free_port
from factmill.streams.config.settings import Settings
from tests.support.model_server import ModelServer
from tests.support.processes import factmill, running

pytestmark = pytest.mark.kafka


async def test_up_serves_a_live_pipe_and_ctrl_c_stops_it_cleanly_with_no_text_in_its_log(tmp_path):
    async with ModelServer() as server:
        settings = Settings(broker=f"127.0.0.1:{free_port()}", data_dir=tmp_path, partitions=1, **server.settings())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with running(settings, "up", **pipes) as up:
            assert settings.broker in up.stdout.readline()
            family = psutil.Process(up.pid).children(recursive=True)
            with running(settings, "send", "-", **pipes) as send:
                send.stdin.write('{"content": "Zanzibar works at Orbel."}\n{"content": ["Zanzibar"], "id": {}}\n')
                send.stdin.flush()
                printed = await factmill(settings, "tail", "extractions", "dead-letters", "--limit", 2)
                assert "Sent 2" in send.communicate()[0]
            up.send_signal(signal.SIGINT)
            log = up.communicate(timeout=60)[1]

    assert {json.loads(line)["topic"] for line in printed.stdout.splitlines()} == {"extractions", "dead-letters"}
    assert up.returncode == 0
    assert not any(process.is_running() for process in family)
    assert '"dead letter"' in log
    assert "Zanzibar" not in log


async def test_a_worker_with_no_broker_says_what_to_do(tmp_path):
    settings = Settings(broker=f"127.0.0.1:{free_port()}", data_dir=tmp_path, connect_timeout=0.1)

    assert "factmill broker" in (await factmill(settings, "worker", expect=2)).stderr
