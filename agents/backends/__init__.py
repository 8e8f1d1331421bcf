"""What answers the agents' questions without an LLM, and the interfaces that a back end of your own implements."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factmill.agents.claims.judging.judge import Judge, Told
    from factmill.agents.core.embedding import Embedder
    from factmill.agents.extraction.passages import Extractor, Passage
    from factmill.schemas.claims import Verdict

__all__ = ["Embedder", "Extractor", "Judge", "Passage", "Told", "Verdict"]

# Imported on first use, because the settings import this package.
_MODULES = {
    "Embedder": "core.embedding",
    "Extractor": "extraction.passages",
    "Passage": "extraction.passages",
    "Judge": "claims.judging.judge",
    "Told": "claims.judging.judge",
    "Verdict": "claims.judging.judge",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"factmill.agents.{_MODULES[name]}"), name)
