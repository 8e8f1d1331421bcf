import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


def compose_command():
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    if shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return ["docker", "compose"]
    if os.environ.get("CI"):
        pytest.fail("CI must have Docker Compose")
    pytest.skip("Docker Compose is not installed")


def test_compose_accepts_the_file_and_workers_can_scale_on_loopback():
    command = [*compose_command(), "config", "--format", "json"]
    config = json.loads(subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True).stdout)

    services = config["services"]
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    assert not any(port.get("published") for port in services["worker"]["ports"])
