"""Reads users' files into records for an input topic."""

from factmill.streams.files.reader import FileRecord, read_records

__all__ = ["FileRecord", "read_records"]
