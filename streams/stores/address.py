"""Reads the `STORE` setting, and opens the store that it names. No error here repeats a password."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import cast
from urllib.parse import unquote

from factmill.agents.core.plugins import load_plugin, plugin_names
from factmill.schemas import SetupError
from factmill.schemas.errors import NoStore
from factmill.schemas.spelling import nearest
from factmill.streams.config.settings import Settings
from factmill.streams.stores.contract import Store

ENTRY_POINTS = "factmill.stores"

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,30}):")
_HOST = re.compile(r"(?:[\w.%-]*|\[[\da-fA-F:.]+\])(?::\d{1,5})?")
_PASSWORD_PARAMETER = re.compile(r"(?i)password=([^&]+)")
_FORMS = "sqlite:PATH, postgresql://USER:PASSWORD@HOST/DATABASE or neo4j://USER:PASSWORD@HOST"
# Each back end's module, its class, and the package and extra that it needs.
_POSTGRES = ("postgres", "PostgresStore", "psycopg")
_NEO4J = ("neo4j", "Neo4jStore", "neo4j")
_SERVERS = {"postgresql": _POSTGRES, "postgres": _POSTGRES} | {
    scheme + security: _NEO4J for scheme in ("neo4j", "bolt") for security in ("", "+s", "+ssc")
}


@dataclass(frozen=True)
class Address:
    """`str()` of it is safe to print."""

    scheme: str
    # All that follows the scheme's colon.
    rest: str = field(repr=False)

    @property
    def url(self) -> str:
        return f"{self.scheme}:{self.rest}"

    @property
    def login(self) -> tuple[str, str] | None:
        """The user and the password. They end at the last `@`, so a password needs no escaping."""
        head, at, _ = self._without_parameters.removeprefix("//").rpartition("@")
        user, _, password = head.partition(":")
        return (unquote(user), unquote(password)) if at else None

    @property
    def location(self) -> str:
        """The host, port, path and parameters."""
        return self.rest[self._without_parameters.rfind("@") + 1 :].removeprefix("//")

    @property
    def _without_parameters(self) -> str:
        found = re.search(r"[?&](?i:password|user)=", self.rest)
        return self.rest[: found.start()] if found else self.rest

    def __str__(self) -> str:
        if self.scheme == "sqlite":
            return self.url
        place = self.location.partition("?")[0]
        # The form of another package's address is unknown, so only its host is shown, and only if it is plainly one.
        if self.scheme not in _SERVERS and not _HOST.fullmatch(place := place.partition("/")[0]):
            place = ""
        return f"{self.scheme}://{place}"

    def redact(self, error: object) -> str:
        """A driver's message, on one line and without the password."""
        text = " ".join(str(error).split())
        secrets = [self.login[1] if self.login else "", *_PASSWORD_PARAMETER.findall(self.rest)]
        for secret in filter(None, secrets):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


IN_MEMORY = Address("sqlite", ":memory:")


def store_address(settings: Settings) -> Address:
    if settings.store is None:
        return Address("sqlite", str(settings.data_dir / "store.sqlite3"))
    # Docker's --env-file keeps quotes.
    given = settings.store.get_secret_value().strip().strip("\"'")
    if not (scheme := _SCHEME.match(given)):
        raise SetupError(f"FACTMILL_STORE does not start with the kind of store. Write {_FORMS}.")
    name, rest = scheme[1].lower(), given[scheme.end() :]
    if name == "sqlite":
        # As in SQLAlchemy, sqlite:///name is relative and sqlite:////name is absolute.
        path = rest.removeprefix("///") if rest.startswith("///") else rest.removeprefix("//")
        if path in ("", ":memory:"):
            raise SetupError("FACTMILL_STORE needs the path of a file, as in sqlite:memory.sqlite3.")
        return Address(name, str(Path(path).expanduser()))
    # "postgresql+psycopg" is how SQLAlchemy names a driver.
    address = Address("postgresql" if name.startswith("postgresql+") else name, rest)
    # A driver would repeat a port that is no number, and that may be a password whose "@" is missing.
    hosts = re.split("[/?]", address.location)[0].split(",")
    if address.scheme in _SERVERS and not (rest.startswith("//") and all(map(_HOST.fullmatch, hosts))):
        raise SetupError(f"FACTMILL_STORE has no valid host and port. Write {name}://USER:PASSWORD@HOST:PORT/DATABASE.")
    return address


def open_store(address: Address, *, create: bool) -> Store:
    """Without `create`, a store that has no schema yet is an error."""
    return _opener(address.scheme)(address, create=create)


def _opener(scheme: str) -> Callable[..., Store]:
    if scheme == "sqlite":
        from factmill.streams.stores.backends.sqlite import SqliteStore

        return SqliteStore
    if scheme in _SERVERS:
        extra, name, package = _SERVERS[scheme]
        try:
            import_module(package)
        except ImportError:
            raise SetupError(
                f"A {scheme}:// store needs the package {package}. Install it: pip install 'factmill[{extra}]'"
            ) from None
        return cast(Callable[..., Store], getattr(import_module(f"{__package__}.backends.{extra}"), name))
    if scheme in (installed := plugin_names(ENTRY_POINTS)):
        return cast(Callable[..., Store], load_plugin(ENTRY_POINTS, scheme))
    # The word before a colon may be a user's name or a part of a password, so it is not repeated.
    meant = nearest(scheme, ["sqlite", "postgresql", "neo4j", *installed])
    raise SetupError(
        f"FACTMILL_STORE names a kind of store that is not installed{f'; did you mean {meant}?' if meant else '.'} "
        f"Write {_FORMS}, or install a package that supplies it."
    )


def no_store_yet(address: Address) -> NoStore:
    return NoStore(
        f"There is no store at {address} yet. Fill it with `factmill up` or `factmill sink`, or with "
        "`factmill run FILE` while FACTMILL_STORE is set; or point FACTMILL_STORE at the store that you mean."
    )
