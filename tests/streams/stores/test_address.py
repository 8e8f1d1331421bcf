"""A wrong `STORE` gives the cause and the fix, and never the password."""

import sqlite3
import sys
import traceback
from contextlib import closing

import pytest

from factmill.schemas import SetupError
from factmill.streams import Settings
from factmill.streams.broker.embedded import free_port
from factmill.streams.stores import StoreUnavailable
from factmill.streams.stores.address import Address, store_address
from factmill.streams.stores.backends.sqlite import SqliteStore
from factmill.streams.stores.opening import open_store
from tests.support.memory import claim
from tests.support.plugins import install_plugin
from tests.support.store_servers import PASSWORD
from tests.support.stored import Stored

SECRET = "hunter" + "2"


def opened(url, create=True):
    return closing(open_store(store_address(Settings(store=url)), create=create))


def failure(url, create=True):
    with pytest.raises(SetupError) as raised, opened(url, create):
        pass
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    return raised.value


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("memory.db", "sqlite:PATH"),
        ("sqlite:", "needs the path"),
        (f"host=127.0.0.1 password={SECRET}", "postgresql://USER"),
        (f"postgress://ann:{SECRET}@127.0.0.1/db", "did you mean postgresql"),
        (f"{SECRET}:x@127.0.0.1", "not installed"),
        (f"postgresql://ann:{SECRET}/db", "no valid host and port"),
        (f"neo4j:ann:{SECRET}@127.0.0.1", "no valid host and port"),
        (f"postgresql://ann:{SECRET}@127.0.0.1/db?colour=red", "colour"),
    ],
)
def test_a_malformed_address(url, fix):
    assert fix in str(failure(url))


@pytest.mark.parametrize(
    ("package", "scheme", "extra"), [("psycopg", "postgres", "postgres"), ("neo4j", "bolt", "neo4j")]
)
def test_a_missing_extra(monkeypatch, package, scheme, extra):
    monkeypatch.setitem(sys.modules, package, None)
    assert f"pip install 'factmill[{extra}]'" in str(failure(f"{scheme}://ann:{SECRET}@127.0.0.1"))


@pytest.mark.parametrize("form", ["postgresql://ann:{}@{}/db", "postgresql://{1}/db?password={0}", "neo4j://ann:{}@{}"])
def test_a_server_that_is_down_may_come_back(form):
    place = f"127.0.0.1:{free_port()}"
    error = failure(form.format(SECRET, place))
    assert isinstance(error, StoreUnavailable) and place in str(error) and "server is up" in str(error)


@pytest.mark.server
@pytest.mark.parametrize(("name", "login"), [("postgres", "postgresql://owner"), ("neo4j", "neo4j://neo4j")])
def test_a_refused_login_or_a_missing_database_will_not_mend_itself(request, name, login):
    place = f"127.0.0.1:{request.getfixturevalue(name).port}"
    refused, missing = failure(f"{login}:{SECRET}@{place}/{name}"), failure(f"{login}:{PASSWORD}@{place}/absent")
    assert type(refused) is type(missing) is SetupError
    assert "Check the user and the password" in str(refused)
    assert "absent" in str(missing) and PASSWORD not in str(missing)


@pytest.mark.server
def test_a_user_without_rights_is_told_which_it_needs(postgres):
    postgres.query(f"CREATE ROLE reader LOGIN PASSWORD '{SECRET}'; DROP EXTENSION IF EXISTS vector")
    url = f"postgresql://reader:{SECRET}@127.0.0.1:{postgres.port}/postgres"
    assert "CREATE EXTENSION vector" in str(failure(url))
    with opened(postgres.url):
        postgres.query("GRANT USAGE ON SCHEMA factmill TO reader")
    assert "SELECT on its tables" in str(failure(url, create=False))


def test_a_file_that_is_not_a_store_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert "not a database" in str(failure(f"sqlite:{tmp_path}/notes.txt"))
    assert "another program's" in str(failure(f"sqlite:{tmp_path}/theirs.db"))
    assert "must name a file" in str(failure(f"sqlite:{tmp_path}"))
    assert "factmill sink" in str(failure(f"sqlite:{tmp_path}/absent.db", create=False))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_schema_is_refused(tmp_path):
    with opened(f"sqlite:///{tmp_path}/new.db") as store:
        store.put_setting("schema_version", "3")
    assert "Upgrade factmill" in str(failure(f"sqlite:{tmp_path}/new.db"))


def open_vault(address, *, create):
    return SqliteStore(Address("sqlite", f"{address.rest}/vault.db"), create=create)


async def test_another_package_can_supply_a_store(monkeypatch, tmp_path):
    install_plugin(monkeypatch, tmp_path / "site", "factmill.stores", "vault", f"{__name__}:open_vault")
    async with Stored(Settings(store=f"vault:{tmp_path}")) as store:
        await store.add(claim("Ines", "WORKS_AT", "Orbel"))
        assert await store.states("Ines") == {"Orbel": "current"}
    assert (tmp_path / "vault.db").exists()
