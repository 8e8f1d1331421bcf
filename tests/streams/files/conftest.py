import json

import pytest

from factmill.schemas import Topic
from factmill.streams.files import FileOptions, read_records
from factmill.streams.monitoring.logs import configure_logging


@pytest.fixture
def records(tmp_path, monkeypatch):
    """Writes a file and reads its records."""
    monkeypatch.chdir(tmp_path)

    def records(data, name="in", topic=Topic.FRAGMENTS, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_records((tmp_path / name).relative_to(tmp_path), topic, FileOptions(**options)))

    return records


@pytest.fixture
def read(records):
    """The same, as JSON values."""
    return lambda *args, **options: [json.loads(record.value) for record in records(*args, **options)]


@pytest.fixture
def left_out(capsys):
    """The reasons in the one line that has been logged."""
    configure_logging("info", "json")
    return lambda: json.loads(capsys.readouterr().err)["reasons"]
