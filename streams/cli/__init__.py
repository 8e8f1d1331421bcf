"""The `factmill` command."""

import io
import sys

import typer
from aiokafka.errors import KafkaError

from factmill.schemas import FactmillError
from factmill.streams.cli import (
    check,
    curate,
    keys,
    mcp,
    operate,
    report,
    run,
    schemas,
    search,
    send,
    serve,
    sink,
    tail,
)
from factmill.streams.cli.terminal import EXIT_CANNOT_RUN, complain

# What a shell reports for a command whose reader has gone. Typer and rich say 1, which here means dead letters.
_EXIT_BROKEN_PIPE = 141

app = typer.Typer(
    help="Turns a Kafka stream of chat turns, notes and documents into dated, sourced facts.",
    no_args_is_help=True,
    add_completion=False,
    # The rich form shows a flag as if it took a value, and breaks words to fit its columns.
    rich_markup_mode=None,
    # Rich tracebacks can print local variables, and so keys.
    pretty_exceptions_enable=False,
)
for command in (run.run, serve.broker, serve.worker, serve.up, send.send, tail.tail, report.report, schemas.schemas):
    app.command()(command)
for command in (check.check, sink.sink, search.search, search.profile, serve.serve, mcp.mcp):
    app.command()(command)
app.add_typer(operate.app)
app.add_typer(curate.app, name="curate")
app.add_typer(keys.app, name="keys")


def main() -> None:
    # A name that the terminal's encoding lacks must not end the run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except FactmillError as error:
        complain(str(error))
        sys.exit(EXIT_CANNOT_RUN)
    except KafkaError as error:
        complain(f"Kafka failed: {error!r}. Check that the brokers are up, and that this user may use the topics.")
        sys.exit(EXIT_CANNOT_RUN)
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):
            sys.exit(_EXIT_BROKEN_PIPE)
        raise
