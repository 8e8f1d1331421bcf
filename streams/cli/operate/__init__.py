"""The commands for a running pipeline."""

import typer

from factmill.streams.cli.operate import diff, dlq, forget, replay, set_aside, status

app = typer.Typer()
for command in (status.status, replay.replay, diff.diff, forget.forget, set_aside.set_aside, replay.skip_expired):
    app.command()(command)
app.add_typer(dlq.app, name="dlq")
