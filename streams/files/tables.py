"""CSV and its kin, as spreadsheets and databases export them."""

import ast
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, get_origin

from factmill.schemas.limits import MOST_BYTES
from factmill.schemas.spelling import quoted
from factmill.streams.files.json_values import parse
from factmill.streams.files.layouts import RecordLayout
from factmill.streams.files.logs import is_message
from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, PADDING, InputFile, tidy

_SEPARATORS = ",\t;|"
# For a table of one column, whose text may hold any of the others.
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 50
_LONGEST_NAME = 60
_LONGEST_LITERAL = 100_000

_RULE = re.compile(r":?-{3,}:?")
_WITH_POINT = re.compile(r"\d+[.,]0")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d", re.IGNORECASE)

# `padded` allows spaces after a closing quote. `none` is tab-separated text, in which a quote is a quote.
Quoting = Literal["strict", "padded", "none"]


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]
    # The fields that its columns give.
    meanings: frozenset[str]


def find_header(lines: list[str], layout: RecordLayout) -> Header | None:
    """The line near the top that names the most fields. Titles and notes above it name few or none."""
    best, best_score = None, (0, 0, 0)
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in [each for each in _SEPARATORS if each in line] or [_NO_SEPARATOR]:
            try:
                names = [name.strip(PADDING) for name in next(_reader([line], separator, "padded"), [])]
            except csv.Error:
                continue
            meanings = frozenset(filter(None, map(layout.meaning, names)))
            exact = sum(layout.field(name) is not None for name in names)
            # Of two rows that name as much, the wider is the header and the other a title.
            score = (len(meanings), exact, min(len(names) - names.count(""), 2))
            are_names = len(meanings) > 1 or all(len(name) <= _LONGEST_NAME for name in names)
            if meanings and are_names and score > best_score:
                best, best_score = Header(number, separator, names, meanings), score
    return best


class DelimitedFile:
    """Making one reads the whole file, and raises SetupError if its cells cannot be told apart."""

    def __init__(self, source: InputFile, header: Header, layout: RecordLayout) -> None:
        # The limit is the whole process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_BYTES))
        self._source = source
        self._header = header
        self._layout = layout
        self._names = self._column_names()
        self._renames = layout.renames([name for name in self._names if name])
        self._ids = [at for at, name in enumerate(self._names) if (layout.meaning(name) or "").endswith("id")]
        # A column of whole numbers that has gaps is written as 12.0 by most data tools.
        self._with_point: list[int] = []
        self._quoting = self._choose_quoting()

    def rows(self) -> Iterator[Row]:
        layout, names = self._layout, self._names
        fields = [layout.fields.get(self._renames.get(name) or layout.field(name) or "") for name in names]
        kinds = [field and get_origin(field.annotation) for field in fields]
        are_turns = layout.required == "content" and is_message(dict.fromkeys(names))
        for line, cells in self._cells(self._quoting):
            for at in self._with_point:
                if at < len(cells):
                    cells[at] = cells[at][:-2]
            given = {
                name: _structured(cell, kind) if kind in (list, dict) else cell
                for name, kind, cell in zip(names, kinds, cells, strict=False)
                if name and cell
            }
            if given:
                yield Row(line, layout.arrange(given, self._renames), is_turn=are_turns)

    def _column_names(self) -> list[str]:
        """A first column with no name is a row counter, and gets none here."""
        given = list(self._header.names)
        while not given[-1]:
            given.pop()
        names: dict[str, None] = {}
        for number, name in enumerate(given, 1):
            if name in names and self._layout.meaning(name):
                raise self._source.fault(self._header.line, f"two columns are named {quoted(name)}.")
            names[name if name not in names and (name or number == 1) else f"{name} (column {number})".lstrip()] = None
        return list(names)

    def _choose_quoting(self) -> Quoting:
        choices: list[Quoting] = ["strict", "padded"]
        if self._header.separator == "\t":
            choices.append("none")
        furthest = 0
        for quoting in choices:
            try:
                self._survey(quoting)
            except _BadQuotes as error:
                furthest = max(furthest, error.line)
            else:
                return quoting
        raise self._source.fault(
            furthest, 'a quoted cell in this row does not end where it should. A quote inside a cell is written "".'
        )

    def _survey(self, quoting: Quoting) -> None:
        with_point, width = set(self._ids), len(self._names)
        for line, cells in self._cells(quoting):
            if any(cells[width:]):
                raise self._source.fault(
                    line,
                    f"the row has more cells than the {width} that line {self._header.line} names. "
                    f"Put text that holds {self._header.separator!r} in double quotes.",
                )
            for at in self._ids:
                if at < len(cells) and cells[at] and not _WITH_POINT.fullmatch(cells[at]):
                    with_point.discard(at)
                    if _ROUNDED.fullmatch(cells[at]):
                        raise self._source.fault(
                            line,
                            f"{self._names[at]} is {quoted(cells[at])}, a long number that a spreadsheet has rounded. "
                            "Export the column as text.",
                        )
        self._with_point = sorted(with_point)

    def _cells(self, quoting: Quoting) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that holds anything, with the line that it starts on."""
        header = self._header
        lines = (line for _, line in islice(self._source.lines(), header.line, None))
        reader, line = _reader(lines, header.separator, quoting), header.line + 1
        try:
            for row in reader:
                cells = [tidy(cell) for cell in row]
                is_header_or_fence = cells == header.names or (len(cells) == 1 and FENCE.fullmatch(cells[0]))
                if not is_header_or_fence and not all(_RULE.fullmatch(cell) for cell in cells if cell):
                    yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise self._source.fault(line, "a cell has millions of characters; is a quote left open?") from None
            raise _BadQuotes(line) from None


class _BadQuotes(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def _reader(lines: Iterable[str], separator: str, quoting: Quoting) -> Any:
    if quoting == "none":
        return csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
    if quoting == "padded":
        padding = re.compile(f'" +(?={re.escape(separator)}|$)')
        lines = (padding.sub('"', line) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _structured(cell: str, kind: object) -> object:
    """The value of a cell whose field is a list or an object: JSON, Python's way of printing one, or one item."""
    if (cell[0], cell[-1]) not in (("[", "]"), ("{", "}")):
        return [cell] if kind is list else cell
    value = parse(cell)
    if value is None and len(cell) < _LONGEST_LITERAL and cell.startswith("['"):
        try:
            value = ast.literal_eval(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return cell
        return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else cell
    return cell if value is None else value
