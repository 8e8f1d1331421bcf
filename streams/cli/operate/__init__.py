"""The commands for a running pipeline."""

import typer

from factmill.streams.cli.operate import dlq, forget, replay, status

app = typer.Typer()
for command in (status.status, replay.replay, forget.forget, replay.skip_expired):
    app.command()(command)
app.add_typer(dlq.app, name="dlq")
