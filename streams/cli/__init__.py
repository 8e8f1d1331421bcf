"""The `factmill` command."""

import sys

import typer

from factmill.schemas import FactmillError
from factmill.streams.cli import operate, run, send, serve, tail
from factmill.streams.cli.terminal import EXIT_CANNOT_RUN, complain

app = typer.Typer(
    help="Turns a Kafka stream of chat turns, notes and documents into dated, sourced facts.",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks can print local variables, and so keys.
    pretty_exceptions_enable=False,
)
for command in (run.run, serve.broker, serve.worker, serve.up, send.send, tail.tail):
    app.command()(command)
app.add_typer(operate.app)


def main() -> None:
    try:
        app()
    except FactmillError as error:
        complain(str(error))
        sys.exit(EXIT_CANNOT_RUN)
