"""Reads the `STORE` setting. No error here repeats a password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from factmill.schemas import SetupError
from factmill.schemas.errors import NoStore
from factmill.streams.config.settings import Settings

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,30}):")
_HOST = re.compile(r"(?:[\w.%-]*|\[[\da-fA-F:.]+\])(?::\d{1,5})?")
_PASSWORD_PARAMETER = re.compile(r"(?i)password=([^&]+)")
FORMS = "sqlite:PATH, postgresql://USER:PASSWORD@HOST/DATABASE or neo4j://USER:PASSWORD@HOST"
# Each back end's module, its class, and the package and extra that it needs.
_POSTGRES = ("postgres", "PostgresStore", "psycopg")
_NEO4J = ("neo4j", "Neo4jStore", "neo4j")
SERVERS = {"postgresql": _POSTGRES, "postgres": _POSTGRES} | {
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
        if self.scheme not in SERVERS and not _HOST.fullmatch(place := place.partition("/")[0]):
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
        raise SetupError(f"FACTMILL_STORE does not start with the kind of store. Write {FORMS}.")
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
    if address.scheme in SERVERS and not (rest.startswith("//") and all(map(_HOST.fullmatch, hosts))):
        raise SetupError(f"FACTMILL_STORE has no valid host and port. Write {name}://USER:PASSWORD@HOST:PORT/DATABASE.")
    return address


def no_store_yet(address: Address) -> NoStore:
    return NoStore(
        f"There is no store at {address} yet. Fill it with `factmill up` or `factmill sink`, or with "
        "`factmill run FILE` while FACTMILL_STORE is set; or point FACTMILL_STORE at the store that you mean."
    )
