"""The commands for a running pipeline."""

import typer

app = typer.Typer()
