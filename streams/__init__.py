"""Everything that moves records: the Kafka worker, the direct runner, the client and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factmill.streams.client import BlockingClient, Client, DeadLettered, NoReply, Update
    from factmill.streams.config.settings import Settings
    from factmill.streams.runners.direct import DirectRunner
    from factmill.streams.runners.worker import Worker
    from factmill.streams.stores import Searcher, SearchResult

__all__ = [
    "BlockingClient",
    "Client",
    "DeadLettered",
    "DirectRunner",
    "NoReply",
    "SearchResult",
    "Searcher",
    "Settings",
    "Update",
    "Worker",
]

# Imported on first use, so that a producer never pays for Faust or the agents.
_MODULES = {
    "DirectRunner": "runners.direct",
    "Settings": "config.settings",
    "Worker": "runners.worker",
    "Searcher": "stores",
    "SearchResult": "stores",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'client')}"), name)


def __dir__() -> list[str]:
    return __all__
