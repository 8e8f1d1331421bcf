"""`factmill run`: files in, results out, and nothing left behind but what a store is to keep."""

import asyncio
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from factmill.agents.core import clock
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import OUTPUTS
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.cli import options as flags
from factmill.streams.cli.report import check_writable
from factmill.streams.cli.results import Results
from factmill.streams.cli.send import send_files
from factmill.streams.cli.terminal import EXIT_DEAD_LETTERS, err, print_published, remark
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.progress import describe_progress, describe_spending, why_stalled
from factmill.streams.report import REPORTED_TOPICS, write_report
from factmill.streams.runners.base import Runner

if TYPE_CHECKING:
    from factmill.streams.runners.direct import DirectRunner
    from factmill.streams.runners.kafka import KafkaRunner

# A worker waits out an outage. Someone at a terminal would rather be told.
_PATIENCE_SECONDS = 15

Inputs = Sequence[tuple[Topic, Sequence[Path]]]


@flags.with_settings(*flags.FILES, *flags.MODEL, "store", "data_dir")
def run(
    settings: Settings,
    files: flags.Files,
    kind: flags.KindFlag = flags.Kind.FRAGMENTS,
    as_json: flags.AsJson = False,
    direct: Annotated[bool, typer.Option("--direct", help="Run in this process, with no broker.")] = False,
    report: Annotated[Path | None, typer.Option("--report", help="Also write an HTML page to this file.")] = None,
) -> None:
    """Send files through a throwaway Kafka and show the results.

    With a store it needs no Kafka, and each run goes on from the memory that the last one left there.

    Exits with 0, with 1 if there are dead letters, or with 2 if it could not run.
    """
    lasting = settings.store is not None
    results = run_files(settings, [(kind.topic, files)], direct=direct, lasting=lasting, as_json=as_json, report=report)
    if not as_json:
        results.show()
    elif results.edits:
        err.print(results.edits)
    raise typer.Exit(EXIT_DEAD_LETTERS if results.dead_letters else 0)


def run_files(
    settings: Settings,
    inputs: Inputs,
    *,
    direct: bool,
    lasting: bool = False,
    as_json: bool = False,
    report: Path | None = None,
) -> Results:
    """With `as_json` it prints the outputs, and keeps only what the exit code and the report need.

    With `lasting`, `STORE` is one memory for all runs. Without, it is only filled with this run's results.
    """
    from factmill.streams.lasting.runner import LastingRunner
    from factmill.streams.runners.direct import DirectRunner
    from factmill.streams.runtime.garbage import collect_garbage_less_often

    for path in (path for _, paths in inputs for path in paths):
        if str(path) != "-" and not path.exists():
            raise SetupError(f"{path} does not exist.")
    if report:
        check_writable(report)
    kept = (Topic.FACTS, *OUTPUTS) if not as_json else REPORTED_TOPICS if report else (Topic.DEAD_LETTERS,)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    collect_garbage_less_often()
    with ExitStack() as stack:
        runner: DirectRunner | KafkaRunner
        if lasting or direct:
            runner = (LastingRunner if lasting else DirectRunner)(settings)
        else:
            from factmill.streams.runners import kafka

            runner = kafka.KafkaRunner(stack.enter_context(_throwaway_kafka(settings)))
            runner.is_throwaway = True
        results = asyncio.run(_run(runner, inputs, kept, lasting=lasting, printed=OUTPUTS if as_json else ()))
    if report:
        write_report(results.current, report, flags=None)
        remark(f"Wrote {report}.")
    return results


@contextmanager
def _throwaway_kafka(settings: Settings) -> Iterator[Settings]:
    err.print("Starting Kafka")
    with EmbeddedBroker() as kafka, tempfile.TemporaryDirectory(prefix="factmill-") as folder:
        local = {
            "broker": kafka.address,
            "security_protocol": "PLAINTEXT",
            "data_dir": Path(folder),
            "agents": None,
            "http_host": "127.0.0.1",
            "http_port": 0,
        }
        yield settings.model_copy(update=local | {"partitions": 1, "replication": 1, "shutdown_grace": 0.1})


async def _run(
    runner: "DirectRunner | KafkaRunner",
    inputs: Inputs,
    kept: Sequence[Topic],
    *,
    lasting: bool,
    printed: Sequence[Topic],
) -> Results:
    from factmill.streams.stores.filling import fill_store

    results, failure = Results(), None
    async with runner:
        try:
            await _process(runner, inputs, lasting=lasting)
        except SetupError as error:
            # What has been paid for is printed all the same.
            failure = error
        for topic in dict.fromkeys((*printed, *kept)):
            async for published in runner.read(topic):
                if topic in printed:
                    print_published(published)
                results.count(published)
                if topic in kept:
                    results.add(published)
        if runner.settings.store and not lasting:
            await fill_store(runner)
    if failure:
        raise failure
    return results


async def _process(runner: "DirectRunner | KafkaRunner", inputs: Inputs, *, lasting: bool) -> None:
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        line = progress.add_task("Reading")
        sending = asyncio.create_task(_send_all(runner, inputs, lasting=lasting))
        flowing_at = logged_at = clock.monotonic()
        try:
            while True:
                sent = sending.result() if sending.done() else None
                if not (left := await runner.backlog()) and sent is not None:
                    break
                hold = why_stalled(runner.models) or _stage_hold(runner)
                if not hold:
                    flowing_at = clock.monotonic()
                elif clock.monotonic() - flowing_at > _PATIENCE_SECONDS:
                    raise SetupError(f"Giving up: {hold}")
                description = hold or describe_progress(runner.models, left)
                progress.update(line, description=description)
                if not err.is_terminal and clock.monotonic() - logged_at > 5:
                    err.print(description)
                    logged_at = clock.monotonic()
                await asyncio.sleep(0.2)
        finally:
            sending.cancel()
    err.print(f"Processed {sent:,} {'record' if sent == 1 else 'records'}.")
    if spent := describe_spending(runner.models):
        err.print(spent)


def _stage_hold(runner: "DirectRunner | KafkaRunner") -> str | None:
    """Why a stage of the Kafka worker has stopped, such as a full disk. The direct runner has no such holds."""
    from factmill.streams.runners.direct import DirectRunner

    supervisor = None if isinstance(runner, DirectRunner) else runner.worker.monitor.supervisor
    return next(iter(supervisor.holds().values()), None) if supervisor else None


async def _send_all(runner: Runner, inputs: Inputs, *, lasting: bool) -> int:
    return sum([await send_files(runner.send, paths, topic, runner.settings, once=lasting) for topic, paths in inputs])
