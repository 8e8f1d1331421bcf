"""The two ways to install, each into a clean environment outside the checkout."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.installing import UV, call

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("schemas", "agents", "streams"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Test")):
        call("git", *step, cwd=folder)
    return folder


@pytest.mark.kafka
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, tmp_path, way):
    if way == "wheel":
        call(*UV, "build", "--wheel", "--out-dir", tmp_path, source, cwd=tmp_path)
    [package] = tmp_path.glob("*.whl") if way == "wheel" else [f"git+{source.as_uri()}"]
    call(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    call(*UV, "pip", "install", "--python", "env", package, cwd=tmp_path)
    turn = {"speaker": "Ines", "timestamp": "2021-06-10T10:00:00Z", "content": "I joined Orbel Bank last month."}
    (tmp_path / "turns.jsonl").write_text(json.dumps(turn))

    printed = call(tmp_path / "env" / "bin" / "factmill", "run", "turns.jsonl", "--json", cwd=tmp_path)

    claims = [line["value"] for line in map(json.loads, printed.splitlines()) if line["topic"] == "claims"]
    assert ("WORKS_AT", "2021-05-01T00:00:00Z") in [(claim["predicate"], claim["valid_at"]) for claim in claims]
    assert not list((tmp_path / "env").glob("lib/*/site-packages/agents"))
