"""Lets a person correct the memory: finds what they name, and writes the fragment that carries the curation."""

from factmill.streams.curation.records import CurationRecord

__all__ = ["CurationRecord"]
