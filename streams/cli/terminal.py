"""A command's terminal: writing to it, where users' text must stay text, and being stopped from it."""

import asyncio
import json
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from factmill.streams.messages.records import Published

EXIT_DEAD_LETTERS = 1
EXIT_CANNOT_RUN = 2

# Control characters start escape sequences, and the bidirectional ones can reorder what is shown.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 140)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def _escape(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def plain(text: object, style: str = "") -> Text:
    return Text(_escape(str(text)), style)


def say(line: str, style: str = "") -> None:
    """Unwrapped, so that an id or a command in it can be copied."""
    out.print(plain(line, style), soft_wrap=True)


def remark(line: str) -> None:
    """As `say`, on standard error."""
    err.print(plain(line), soft_wrap=True)


def complain(message: str) -> None:
    err.print(Text("error: ", "bold red") + plain(message), soft_wrap=True)


def print_json(value: object) -> None:
    """One line of UTF-8, whatever the locale."""
    value = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    sys.stdout.buffer.write(_escape(json.dumps(value, ensure_ascii=False)).encode() + b"\n")
    sys.stdout.buffer.flush()


def print_published(published: Published) -> None:
    print_json({"topic": published.topic, "key": published.key, "value": published.value})


def show_table(title: str, columns: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        table = Table(box=None, pad_edge=False)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            # In a narrow terminal, prose wraps and dates stay whole.
            short = max(len(str(cell)) for cell in cells) <= 13
            table.add_column(column, overflow="fold", header_style="dim", no_wrap=short)
        for row in rows:
            table.add_row(*(plain(cell) for cell in row))
        out.print(plain(title, "bold"), table, "")


def on_first_signal(stop: Callable[[], None]) -> None:
    """A second one ends the process at once."""
    loop = asyncio.get_running_loop()

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
