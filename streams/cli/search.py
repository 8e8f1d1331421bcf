"""`factmill search`."""

import asyncio
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from factmill.schemas import DEFAULT_GROUP
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, out, plain, print_json
from factmill.streams.config.settings import Settings

if TYPE_CHECKING:
    from factmill.streams.stores import SearchResult


def _text(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


@flags.with_settings("store", "data_dir")
def search(
    settings: Settings,
    query: Annotated[str, typer.Argument(help="`-` takes a query a line. With none, it lists the latest.")] = "",
    group_id: Annotated[str, typer.Option("--group", help="Whose memory to search.")] = DEFAULT_GROUP,
    on: Annotated[str | None, _text("--on", "DATE", "Only what was true on that day.")] = None,
    known_at: Annotated[str | None, _text("--known-at", "TIME", "As the store knew it at that time.")] = None,
    entity: Annotated[str | None, _text("--entity", "NAME", "Only about this entity; lists its neighbours.")] = None,
    namespace: Annotated[str | None, _text("--namespace", "NAME", "Only this namespace and those below it.")] = None,
    speaker: Annotated[str | None, _text("--speaker", "NAME", "Only what this speaker said.")] = None,
    source: Annotated[str | None, _text("--source", "ID", "Only from this source_id or document.")] = None,
    since: Annotated[str | None, _text("--since", "TIME", "Only what was said from then on.")] = None,
    until: Annotated[str | None, _text("--until", "TIME", "Only what was said by then.")] = None,
    tokens: Annotated[int, typer.Option("--tokens", help="The context's size, at four characters each.")] = 500,
    limit: Annotated[int, typer.Option("--limit", help="The most claims, and turns, in the JSON's hits.")] = 10,
    as_json: flags.AsJson = False,
) -> None:
    """Search a group's claims and turns, and print a context for a prompt. It needs no broker."""
    filters = {name: value for name, value in locals().items() if name not in ("settings", "query", "as_json")}
    # The loop runs only during a search, so that Ctrl-C works while standard input is awaited.
    with asyncio.Runner() as loop:
        _search_each(loop, settings, query, filters, as_json=as_json)


def _search_each(
    loop: asyncio.Runner, settings: Settings, query: str, filters: dict[str, Any], *, as_json: bool
) -> None:
    from factmill.streams.stores import Searcher

    searcher = Searcher(settings)
    try:
        for text in _lines() if query == "-" else [query]:
            result = loop.run(searcher.search(text, **filters))
            if as_json:
                print_json(result.model_dump(mode="json"))
                continue
            if query == "-":
                out.print(plain(text, "bold"), soft_wrap=True)
            if not result.hits and not result.context:
                is_empty = not loop.run(searcher.search("", filters["group_id"], limit=1)).hits
                why = "The store has nothing for" if is_empty else "Nothing was found in"
                err.print(plain(f"{why} the group {filters['group_id']!r}."), soft_wrap=True)
            show_result(result)
    finally:
        loop.run(searcher.close())


def show_result(result: "SearchResult") -> None:
    for entity in result.entities:
        aliases = f", also {', '.join(entity.aliases)}" if entity.aliases else ""
        out.print(plain(f"{entity.name} ({entity.type}{aliases})", "bold"), soft_wrap=True)
    if result.neighbours:
        out.print(plain(f"Linked to: {', '.join(one.entity.name for one in result.neighbours)}"), soft_wrap=True)
    for line in result.context.splitlines():
        out.print(plain(line), soft_wrap=True)


def _lines() -> Iterator[str]:
    """Blank lines are skipped."""
    for line in sys.stdin.buffer:
        if text := line.decode("utf-8-sig", errors="replace").strip():
            yield text
