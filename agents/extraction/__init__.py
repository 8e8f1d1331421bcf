"""Entities, relations and claims from fragments."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from factmill.agents.extraction.engine import ExtractionEngine, build_extraction_prompt

__all__ = ["ExtractionEngine", "build_extraction_prompt"]


def __getattr__(name: str) -> object:
    # The settings import this package, and must not pay for the engine.
    if name in __all__:
        return getattr(import_module(f"{__name__}.engine"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
