"""`factmill search` and `factmill profile`."""

import asyncio
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from factmill.schemas import DEFAULT_GROUP, ErrorCode, RecordError
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import print_json, remark, say
from factmill.streams.config.settings import Settings

if TYPE_CHECKING:
    from factmill.streams.stores import SearchResult


def _text(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


Groups = Annotated[
    list[str] | None, _text("--group", "ID", "Whose memory it is; default `default`. Repeat it for several.")
]
Now = Annotated[str | None, _text("--now", "TIME", "When and, by its offset, where it is asked; default the clock.")]
Speaker = Annotated[str | None, _text("--speaker", "NAME", "Only what this speaker said.")]
Tokens = Annotated[int, typer.Option("--tokens", help="The context's size, at four characters each.")]


@flags.with_settings("store", "data_dir")
def search(
    settings: Settings,
    query: Annotated[str, typer.Argument(help="`-` takes a query a line. With none, it lists the latest.")] = "",
    group_id: Groups = None,
    now: Now = None,
    on: Annotated[str | None, _text("--on", "DATE", "Only what was true on that day.")] = None,
    known_at: Annotated[str | None, _text("--known-at", "TIME", "As the store knew it at that time.")] = None,
    entity: Annotated[str | None, _text("--entity", "NAME", "Only about this entity; lists its neighbours.")] = None,
    namespace: Annotated[str | None, _text("--namespace", "NAME", "Only this namespace and those below it.")] = None,
    speaker: Speaker = None,
    source: Annotated[str | None, _text("--source", "ID", "Only from this source_id or document.")] = None,
    conversation_id: Annotated[str | None, _text("--conversation", "ID", "Only from this conversation.")] = None,
    metadata: Annotated[list[str] | None, _text("--metadata", "KEY=VALUE", "Only from turns that have each.")] = None,
    since: Annotated[str | None, _text("--since", "TIME", "Only what was said from then on.")] = None,
    until: Annotated[str | None, _text("--until", "TIME", "Only what was said by then.")] = None,
    tokens: Tokens = 500,
    limit: Annotated[int, typer.Option("--limit", help="The most claims, and turns, in the JSON's hits.")] = 10,
    as_json: flags.AsJson = False,
) -> None:
    """Search a group's claims and turns, and print a context for a prompt. It needs no broker."""
    filters = {name: value for name, value in locals().items() if name not in ("settings", "query", "as_json")}
    filters |= {"group_id": group_id or [DEFAULT_GROUP], "metadata": dict(map(_pair, metadata or ()))}
    # The loop runs only during a search, so that Ctrl-C works while standard input is awaited.
    with asyncio.Runner() as loop:
        _search_each(loop, settings, query, filters, as_json=as_json)


@flags.with_settings("store", "data_dir")
async def profile(
    settings: Settings,
    group_id: Groups = None,
    now: Now = None,
    speaker: Speaker = None,
    tokens: Tokens = 500,
    as_json: flags.AsJson = False,
) -> None:
    """Print what an assistant should know of a user before any question. It needs no broker and no model."""
    from factmill.streams.stores import Searcher

    groups = group_id or [DEFAULT_GROUP]
    async with Searcher(settings) as searcher:
        found = await searcher.profile(groups, speaker=speaker, now=now, tokens=tokens)
    if as_json:
        print_json(found)
    elif found.context:
        say(found.context)
    else:
        remark(f"No standing fact of {_named(groups)} is known, or fits in {tokens} tokens.")


def _pair(given: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not equals:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, f"metadata: write KEY=VALUE, not {given!r}")
    return key, value


def _named(groups: list[str]) -> str:
    return f"the group{'s' * (len(groups) > 1)} {', '.join(map(repr, groups))}"


def _search_each(
    loop: asyncio.Runner, settings: Settings, query: str, filters: dict[str, Any], *, as_json: bool
) -> None:
    from factmill.streams.stores import Searcher

    searcher = Searcher(settings)
    try:
        for text in _lines() if query == "-" else [query]:
            result = loop.run(searcher.search(text, **filters))
            if as_json:
                print_json(result)
                continue
            if query == "-":
                say(text, "bold")
            if result.note:
                is_empty = not loop.run(searcher.search("", filters["group_id"], limit=1)).hits
                why = f"The store has nothing for {_named(filters['group_id'])}." if is_empty else result.note
                remark(why)
            show_result(result)
    finally:
        loop.run(searcher.close())


def show_result(result: "SearchResult") -> None:
    for entity in result.entities:
        aliases = f", also {', '.join(entity.aliases)}" if entity.aliases else ""
        say(f"{entity.name} ({entity.type}{aliases})", "bold")
    if result.neighbours:
        say(f"Linked to: {', '.join(one.entity.name for one in result.neighbours)}")
    for line in result.context.splitlines():
        say(line)


def _lines() -> Iterator[str]:
    """Blank lines are skipped."""
    for line in sys.stdin.buffer:
        if text := line.decode("utf-8-sig", errors="replace").strip():
            yield text
