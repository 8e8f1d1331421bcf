"""`factmill report`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from factmill.schemas import Claim, DeadLetter, Extraction, SetupError
from factmill.schemas.spelling import quoted
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import remark
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.messages.current import Current
from factmill.streams.messages.records import Published
from factmill.streams.messages.wording import counted
from factmill.streams.report import REPORTED_TOPICS, write_report

_FILE = Path("report.html")
_GROUPS_NAMED = 20


@flags.with_settings(*flags.PIPELINE)
async def report(
    settings: Settings,
    out: Annotated[Path, typer.Option("--out", "-o", help="The page to write.")] = _FILE,
    group: Annotated[str | None, typer.Option("--group", help="Whose memory, if there are several.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most claims, fragments and dead letters; the latest.")] = 5000,
) -> None:
    """Write one HTML page of what is known: a graph by date, timelines, source text and dead letters."""
    check_writable(out)
    current = Current(group_id=group, most=limit)
    await _read(settings, current)
    write_report(current, out, _pipeline_flags(settings))
    totals = {"claim": current.count(Claim), "fragment": current.count(Extraction)}
    totals["dead letter"] = current.count(DeadLetter)
    parts = ((f"{limit:,} of " if count > limit else "") + counted(count, name) for name, count in totals.items())
    remark(f"Wrote {out}: {', '.join(parts)}.")


def _pipeline_flags(settings: Settings) -> str:
    """The page may be shared, so it names the broker only where the commands would not find it by themselves."""
    given = [
        name for name in ("prefix", "output_prefix") if getattr(settings, name) != Settings.model_fields[name].default
    ]
    given += ["broker"] * (settings.broker != load_settings().broker)
    return "".join(f" --{name.replace('_', '-')} {shlex.quote(getattr(settings, name))}" for name in given)


def check_writable(path: Path) -> None:
    """Catches a mistyped path before the work is done."""
    if path.is_dir() or not path.parent.is_dir():
        raise SetupError(f"{path} cannot be written: {'it is a folder' if path.is_dir() else 'no such folder'}.")


async def _read(settings: Settings, current: Current) -> None:
    async with Cluster.connect(settings) as cluster:
        if not await cluster.partitions(*REPORTED_TOPICS):
            raise SetupError(
                f"{settings.broker} has no pipeline with the prefix {settings.pipeline_prefix!r}. "
                "Check --prefix, or start a worker."
            )
        groups: set[str] = set()
        for topic in REPORTED_TOPICS:
            async for record in cluster.read_all(topic):
                try:
                    current.add(published := Published(topic, record))
                    if current.group_id is None and record.value is not None:
                        groups.add(published.value["group_id"])
                except (ValueError, LookupError, TypeError):
                    raise SetupError(f"{record.origin} is not a record that factmill wrote.") from None
    if len(groups) > 1:
        some = ", ".join(map(quoted, sorted(groups)[:_GROUPS_NAMED])) + (", …" if len(groups) > _GROUPS_NAMED else "")
        raise SetupError(f"The pipeline has {len(groups):,} groups. Say whose report this is with --group: {some}")
