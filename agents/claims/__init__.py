"""The memory: claims and entities derived from extractions."""

from factmill.agents.claims.matcher import ClaimMatcher

__all__ = ["ClaimMatcher"]
