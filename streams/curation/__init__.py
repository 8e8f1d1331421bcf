"""Lets a person correct the memory: finds what they name, and writes the fragment that carries the curation."""

from factmill.streams.curation.calls import CurationCalls, CurationRecord

__all__ = ["CurationCalls", "CurationRecord"]
