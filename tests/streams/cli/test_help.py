import pytest
from typer.testing import CliRunner

from factmill.streams.cli import app


@pytest.mark.parametrize("command", [["run"], ["curate", "reject"]])
def test_a_flag_is_shown_without_a_value(command):
    shown = CliRunner().invoke(app, [*command, "--help"]).output
    assert "--json Print JSON" in " ".join(shown.split())
    assert "bool" not in shown
