"""A clock that a test puts forward."""

import time
from datetime import timedelta

import pytest

from factmill.agents.core import clock
from factmill.schemas import format_utc


def in_an_hour(hours=1):
    return format_utc(clock.now() + timedelta(hours=hours))


@pytest.fixture
def travel(monkeypatch):
    ahead = 0

    def forward(**span):
        nonlocal ahead
        ahead += timedelta(**span).total_seconds()

    monkeypatch.setattr(clock, "unix_time", lambda: time.time() + ahead)
    return forward
