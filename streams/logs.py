"""A released import path. The code is in `monitoring.logs`."""

from factmill.streams.monitoring.logs import configure_logging

__all__ = ["configure_logging"]
