"""`builtin`: small local models for English, which need no key, GPU or PyTorch."""

from factmill.agents.builtin.local import LocalModels

__all__ = ["LocalModels"]
