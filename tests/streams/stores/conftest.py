import pytest

from factmill.streams import Settings
from tests.support.store_servers import neo4j_server, postgres_server
from tests.support.stored import Stored

_SERVERS = [pytest.param(name, marks=pytest.mark.server) for name in ("postgres", "neo4j")]


@pytest.fixture(scope="package")
def running_postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="package")
def running_neo4j():
    with neo4j_server() as server:
        yield server


@pytest.fixture
def postgres(running_postgres):
    running_postgres.empty()
    return running_postgres


@pytest.fixture
def neo4j(running_neo4j):
    running_neo4j.empty()
    return running_neo4j


@pytest.fixture(params=["sqlite", *_SERVERS])
def url(request, tmp_path):
    """An empty store of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:{tmp_path}/store/memory.db"
    return request.getfixturevalue(request.param).url


@pytest.fixture
async def store(url):
    async with Stored(Settings(store=url)) as stored:
        yield stored


@pytest.fixture
async def sqlite(tmp_path):
    async with Stored(Settings(store=f"sqlite:{tmp_path}/store/memory.db")) as stored:
        yield stored
