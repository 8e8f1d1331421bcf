"""Reads users' files into records for an input topic."""

from factmill.streams.config.files import FileOptions
from factmill.streams.files.reader import FileRecord, read_records

__all__ = ["FileOptions", "FileRecord", "read_records"]
