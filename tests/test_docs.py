"""Runs each fenced `python` block of the README and the docs, on its own, against one `builtin` pipeline."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import factmill
from factmill.streams import Settings
from factmill.streams.broker.embedded import free_port

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^(?P<indent> *)```python\n(?P<code>.*?)^(?P=indent)```$", re.MULTILINE | re.DOTALL)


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
def environment(tmp_path_factory):
    """The variables that lead to a running `factmill up`."""
    folder = tmp_path_factory.mktemp("up")
    variables = {n: value for n, value in os.environ.items() if not n.startswith("FACTMILL_") and "API_KEY" not in n}
    variables |= {"FACTMILL_BROKER": f"127.0.0.1:{free_port()}", "FACTMILL_PARTITIONS": "1"}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    options = {"cwd": folder, "env": variables, "stdout": subprocess.PIPE, "text": True}
    command = ["factmill", "up", "--http-port", "0", "--api-port", "0"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log, **options) as up:
        try:
            _, listening, advice = (up.stdout.readline() for _ in range(3))
            assert advice.startswith("It needs a key: "), (folder / "log").read_text()
            key = subprocess.run(shlex.split(advice.partition(": ")[2]), check=True, **options).stdout
            yield variables | {"FACTMILL_URL": listening.split()[-1], "FACTMILL_KEY": key.strip()}
        finally:
            up.kill()


@pytest.mark.kafka
def test_the_readmes_curl_lines_give_the_answer_that_it_shows(environment, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    lines, shown = re.search(r"```sh\n(curl .*?)```.*?```text\n(.*?)\n```", readme, re.DOTALL).groups()
    lines = lines.replace("127.0.0.1:8484", environment["FACTMILL_URL"])
    ran = subprocess.run(["sh", "-ec", lines], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert json.loads(ran.stdout[ran.stdout.rindex('{"query"') :])["context"].startswith(shown)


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


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_public_name_can_be_imported_and_the_manual_needs_no_other():
    assert [name for name in factmill.__all__ if not hasattr(factmill, name)] == []
    assert [block.id for block in blocks() if "from factmill." in block.values[0]] == []
