"""A thin client of factmill's HTTP API."""

from factmill_client import models
from factmill_client.calls import Fragment
from factmill_client.clients import AsyncFactmill, Factmill, FactmillError

__all__ = ["AsyncFactmill", "Factmill", "FactmillError", "Fragment", "models"]
