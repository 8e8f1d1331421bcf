import json
import shutil
import uuid
from pathlib import Path

import pytest

from factmill.streams import Settings
from tests.support.api import running_api
from tests.support.installing import call

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="package")
def api(kafka, tmp_path_factory):
    """Two servers in front of one pipeline. Each test has groups of its own."""
    own = {"prefix": f"api{uuid.uuid4().hex[:8]}.", "data_dir": tmp_path_factory.mktemp("api")}
    with running_api(Settings(broker=kafka, partitions=1, shutdown_grace=1, http_port=0, **own), servers=2) as running:
        yield running


@pytest.fixture
def group(api):
    return api.group()


@pytest.fixture(scope="package")
def node_project(tmp_path_factory):
    """A project outside the checkout, with the packed TypeScript client installed. Its source lies in `../source`."""
    folder = tmp_path_factory.mktemp("node")
    source, project = folder / "source", folder / "project"
    shutil.copytree(ROOT / "clients" / "typescript", source, ignore=shutil.ignore_patterns("node_modules", "dist"))
    install = ("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", "--ignore-scripts")
    call(*install, "--no-save", "@types/node@20", cwd=source)
    call("npm", "pack", "--pack-destination", folder, cwd=source)
    project.mkdir()
    (project / "package.json").write_text(json.dumps({"private": True}))
    call(*install, *folder.glob("*.tgz"), cwd=project)
    return project
