"""Runs each fenced `python` block of the README and the docs, on its own, against one `builtin` pipeline."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

import pytest

import factmill
from factmill.streams import BlockingClient, NoReply, Settings

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^(?P<indent> *)```python\n(?P<code>.*?)^(?P=indent)```$", re.MULTILINE | re.DOTALL)
_COMMAND = [sys.executable, "-m", "factmill.streams.cli"]


def blocks():
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        text = page.read_text(encoding="utf-8")
        if page.name == "tutorial.md":
            # Its steps build on each other.
            yield pytest.param("\n".join(match["code"] for match in _BLOCK.finditer(text)), id=page.name)
            continue
        for match in _BLOCK.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(textwrap.dedent(match["code"]), id=f"{page.name}:{line}")


@pytest.fixture(scope="module")
def environment(kafka, tmp_path_factory):
    """The variables that lead to a running worker."""
    folder, prefix = tmp_path_factory.mktemp("worker"), f"docs{uuid.uuid4().hex[:8]}."
    outside = {n: value for n, value in os.environ.items() if not n.startswith("FACTMILL_") and "API_KEY" not in n}
    variables = outside | {"FACTMILL_BROKER": kafka, "FACTMILL_PREFIX": prefix, "FACTMILL_PARTITIONS": "1"}
    with (folder / "log").open("w") as log:
        worker = subprocess.Popen([*_COMMAND, "worker", "--http-port", "0"], cwd=folder, env=variables, stderr=log)
    try:
        with BlockingClient(broker=kafka, prefix=prefix, partitions=1) as client:
            while not _answers(client):
                assert worker.poll() is None, (folder / "log").read_text()
        yield variables
    finally:
        worker.kill()
        worker.wait()


def _answers(client):
    try:
        return client.forget("nobody", all=True, kinds=["fragments"], timeout=3)
    except NoReply:
        return False


def test_the_docs_have_examples():
    assert any(block.id.startswith("client.md") for block in blocks())


@pytest.mark.kafka
@pytest.mark.parametrize("code", list(blocks()))
def test_an_example_runs(code, environment, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "example.py").write_text(code, encoding="utf-8")
    ran = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_settings_page_lists_every_setting_and_no_other():
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_the_files_that_the_docs_name_exist():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text(encoding="utf-8")
        for path in re.findall(r"`((?:agents|streams|schemas|examples|benchmarks|tests)/[\w./-]*)`", text):
            assert (ROOT / path).exists(), f"{page.name} names {path}"


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_public_name_can_be_imported_and_the_manual_needs_no_other():
    assert [name for name in factmill.__all__ if not hasattr(factmill, name)] == []
    assert [block.id for block in blocks() if "from factmill." in block.values[0]] == []
