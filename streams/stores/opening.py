"""Opens the store that an address names."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from factmill.agents.core.plugins import load_plugin, plugin_names
from factmill.schemas import SetupError
from factmill.schemas.spelling import nearest
from factmill.streams.stores.address import FORMS, SERVERS, Address
from factmill.streams.stores.contract import Store

ENTRY_POINTS = "factmill.stores"


def open_store(address: Address, *, create: bool) -> Store:
    """Without `create`, a store that has no schema yet is an error."""
    return _opener(address.scheme)(address, create=create)


def _opener(scheme: str) -> Callable[..., Store]:
    if scheme == "sqlite":
        from factmill.streams.stores.backends.sqlite import SqliteStore

        return SqliteStore
    if scheme in SERVERS:
        extra, name, package = SERVERS[scheme]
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
        f"Write {FORMS}, or install a package that supplies it."
    )
