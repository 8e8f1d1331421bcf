"""A released import path. The code is in `backends`."""

from factmill.agents.backends.local.models import LocalModels

__all__ = ["LocalModels"]
