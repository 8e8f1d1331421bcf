import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from factmill.streams import Settings
from factmill.streams.stores.address import store_address


def compose_command():
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    if shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return ["docker", "compose"]
    if os.environ.get("CI"):
        pytest.fail("CI must have Docker Compose")
    pytest.skip("Docker Compose is not installed")


@pytest.fixture
def services(tmp_path):
    """Those of a copy of the file, which no developer's own `.env` lies beside."""
    shutil.copy(Path(__file__).parents[1] / "docker-compose.yml", tmp_path)

    def read(*options, **variables):
        command = [*compose_command(), *options, "config", "--format", "json"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, check=True)
        return json.loads(done.stdout)["services"]

    return read


def test_compose_accepts_the_file_and_workers_can_scale_on_loopback(services):
    assert services().keys() == {"kafka", "worker"}
    every = services("--profile", "*")
    assert all(one["healthcheck"] and one["volumes"] and one["restart"] == "unless-stopped" for one in every.values())
    assert {port["host_ip"] for service in every.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert not any(port.get("published") for port in every["worker"]["ports"])


def test_keys_and_settings_reach_the_workers_from_the_shell_and_from_dotenv(services, tmp_path):
    (tmp_path / ".env").write_text("GEMINI_API_KEY=g\nFACTMILL_BROKER=127.0.0.1:9092\n")
    given = services(OPENAI_API_KEY="o", FACTMILL_CONCURRENCY="3")["worker"]["environment"]

    assert (given["OPENAI_API_KEY"], given["GEMINI_API_KEY"], given["FACTMILL_CONCURRENCY"]) == ("o", "g", "3")
    assert given["FACTMILL_BROKER"] == "kafka:19092"
    named = {name.removeprefix("FACTMILL_").lower() for name in given if name.startswith("FACTMILL_")}
    assert named <= Settings.model_fields.keys()


@pytest.mark.parametrize(
    ("model", "given", "used"),
    [("ollama:a", "", "http://host.docker.internal:11434"), ("ollama:a", "http://b", "http://b"), ("openai:a", "", "")],
)
def test_ollama_means_the_hosts(services, tmp_path, model, given, used):
    (tmp_path / "factmill").write_text('#!/bin/sh\nprintf %s "$1 $FACTMILL_BASE_URL"')
    (tmp_path / "factmill").chmod(0o755)
    worker = services()["worker"]
    command = [part.replace("$$", "$") for part in worker["entrypoint"] + worker["command"]]
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "FACTMILL_MODEL": model, "FACTMILL_BASE_URL": given}
    assert subprocess.run(command, env=variables, capture_output=True, text=True).stdout == f"worker {used}"


@pytest.mark.parametrize("profile", ["postgres", "neo4j"])
def test_a_profile_starts_a_store_and_a_sink_that_has_its_password(services, profile):
    started = services("--profile", profile, STORE_PASSWORD="p@ss:word")
    assert started.keys() == {"kafka", "worker", profile, f"sink-{profile}", f"api-{profile}"}
    assert started[f"api-{profile}"]["environment"] == started[f"sink-{profile}"]["environment"]
    assert started[f"api-{profile}"]["command"][0] == "serve"
    address = store_address(Settings(store=started[f"sink-{profile}"]["environment"]["FACTMILL_STORE"]))
    assert (address.location.partition("/")[0], address.login[1]) == (profile, "p@ss:word")
    assert any(value.endswith("p@ss:word") for value in started[profile]["environment"].values())


def test_no_store_has_a_password_that_was_not_given(services):
    every = services("--profile", "*")
    assert every["postgres"]["environment"]["POSTGRES_PASSWORD"] == ""
    assert every["neo4j"]["environment"]["NEO4J_AUTH"] == "neo4j/"
    assert all(":@" in every[sink]["environment"]["FACTMILL_STORE"] for sink in ("sink-postgres", "sink-neo4j"))
