"""Stores: views of the `claims`, `entities`, `rejections` and `extractions` topics that can be searched.

`sink.py` reads the topics, `changes.py` turns their records into items, `backends/` keeps the items, and `search/`
answers queries from them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from factmill.schemas.errors import Overtaken, StoreUnavailable

if TYPE_CHECKING:
    from factmill.streams.stores.contract import Store
    from factmill.streams.stores.search.results import Hit, Profile, SearchResult
    from factmill.streams.stores.search.searcher import Searcher
    from factmill.streams.stores.sink import Sink

__all__ = ["Hit", "Overtaken", "Profile", "SearchResult", "Searcher", "Sink", "Store", "StoreUnavailable"]

# Imported on first use, because the settings import `options.py`, and must not load NumPy.
_MODULES = dict.fromkeys(("Hit", "Profile", "SearchResult"), "search.results")
_MODULES |= {"Searcher": "search.searcher", "Sink": "sink"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'contract')}"), name)
