"""Scores factmill's dates, each measure beside dateparser.

The folder holds one or both of these files. A line of time-expressions.jsonl has `id`, `lang`, `expression`,
`reference_timestamp` and `expected_start`. Its start day is scored; "last", "next" and "this" with a weekday are left
out. A line of fact-dates.jsonl has `id`, a request's `input`, `expected` (`valid_at` and `invalid_at`), and the
`precision` to which both sides are cut. Facts go through the `facts` topic with the model that FACTMILL_MODEL or
--model names.
"""

import argparse
import asyncio
import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import dateparser  # type: ignore[import-untyped]
from dateparser.search import search_dates  # type: ignore[import-untyped]
from rich.console import Console
from rich.table import Table

from factmill.agents.dates import resolve_time
from factmill.schemas import SetupError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner

Row = dict[str, Any]
# ISO text or None, for `valid_at` and `invalid_at`. None alone is a failed request.
Dates = tuple[str | None, str | None] | None
# A name, a target, then whether each row was right for factmill and for dateparser.
Measure = tuple[str, float | None, Sequence[bool], Sequence[bool]]

_WEEKDAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun"
    r"|lunes|martes|mi[eé]rcoles|jueves|viernes|s[aá]bado|domingo|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche"
    r"|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|(?:segunda|ter[cç]a|quarta|quinta|sexta)(?:.feira)?)"
)
_SHIFT = (
    r"(?:last|next|this|previous|past|(?:up)?coming|following|pr[oó]xim[oa]|pasado|passad[oa]|[uú]ltim[oa]|n?est[ea]"
    r"|prochain|dernier|ce|(?:n[aä]chste|letzte|diese|kommende|vorige)[nrm]?)"
)
# "Last Friday" and its like, for which the source counts calendar weeks. "Friday next week" stays in.
_SHIFTED_WEEKDAY = re.compile(
    rf"\b{_SHIFT} {_WEEKDAY}\b(?! (?:of|in|de|du|im)\b)"
    rf"|\b{_WEEKDAY} (?:pr[oó]xim[oa]|pasado|passad[oa]|prochain|dernier)\b(?! (?:sem|mes|mois))"
    r"|(?:次|今度|前|この)の?.曜",
    re.IGNORECASE,
)
_CUT = {"year": 4, "month": 7, "day": 10}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dates", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder, or one of its two files")
    parser.add_argument("--model", help="such as openai:NAME; default FACTMILL_MODEL, else builtin")
    parser.add_argument("--limit", type=int, help="score only the first rows of each file")
    parser.add_argument("--misses", action="store_true", help="list the rows that factmill got wrong")
    given = parser.parse_args()
    paths = [given.data / f"{name}.jsonl" for name in ("time-expressions", "fact-dates")]
    try:
        settings = load_settings(model=given.model)
        configure_logging("warning", "text")
        measures: list[Measure] = []
        for path in paths if given.data.is_dir() else [given.data]:
            rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
            score = score_facts if rows and "input" in rows[0] else score_expressions
            measures += score(rows[: given.limit], settings, print if given.misses else lambda _: None)
    except (OSError, SetupError, json.JSONDecodeError) as error:
        print(error, file=sys.stderr)
        return 2
    _show(measures)
    return 0


def score_expressions(rows: Sequence[Row], settings: Settings, missed: Callable[[str], None]) -> list[Measure]:
    rows = [row for row in rows if not _SHIFTED_WEEKDAY.search(row["expression"])]
    ours, theirs = [], []
    for row in rows:
        reference, expected = datetime.fromisoformat(row["reference_timestamp"]), row["expected_start"][:10]
        resolved = resolve_time(row["expression"], reference, row["lang"], date_order=settings.date_order)
        parsed = dateparser.parse(row["expression"], languages=[row["lang"]], settings=_base(reference))
        ours.append(resolved and resolved.start.date().isoformat() == expected)
        theirs.append(parsed and parsed.date().isoformat() == expected)
        if not ours[-1]:
            missed(f"{row['id']}: {row['expression']!r} is {expected}, not {resolved and resolved.start.date()}")

    def right(marks: Sequence[bool | None], *, english: bool) -> list[bool]:
        return [bool(mark) for mark, row in zip(marks, rows, strict=True) if (row["lang"] == "en") == english]

    answered = ([mark for mark in marks if mark is not None] for marks in (ours, theirs))
    return [
        ("English time expressions, start day right", 0.90, right(ours, english=True), right(theirs, english=True)),
        ("All languages, right when it answers at all", 0.95, next(answered), next(answered)),
        ("The other languages, start day right", 0.60, right(ours, english=False), right(theirs, english=False)),
    ]


def score_facts(rows: Sequence[Row], settings: Settings, missed: Callable[[str], None]) -> list[Measure]:
    started = time.perf_counter()
    ours = asyncio.run(_date_facts(rows, settings))
    print(f"{settings.model}: {len(rows)} facts in {time.perf_counter() - started:.1f} s, {ours.count(None)} failed")
    theirs = [_first_date(row["input"]) for row in rows]
    expected = [(row["expected"]["valid_at"], row["expected"]["invalid_at"]) for row in rows]
    for row, wanted, given in zip(rows, expected, ours, strict=True):
        if not (_agrees(row, wanted, given, 0) and _agrees(row, wanted, given, 1)):
            missed(f"{row['id']}: {row['input']['edge_fact']!r} is {wanted}, not {given}")

    def measure(name: str, target: float | None, sides: Sequence[int], counts: Callable[[Any], object]) -> Measure:
        first, second = (
            [
                all(_agrees(row, wanted, given, side) for side in sides)
                for row, wanted, given in zip(rows, expected, answers, strict=True)
                if counts(wanted)
            ]
            for answers in (ours, theirs)
        )
        return name, target, first, second

    return [
        measure("Fact dates, valid_at, on all rows", 0.85, [0], lambda _: True),
        measure("  on rows that have one", 0.85, [0], lambda wanted: wanted[0]),
        measure("Fact dates, invalid_at, on rows that have one", 0.75, [1], lambda wanted: wanted[1]),
        measure("  left null on dated rows that have none", None, [1], lambda wanted: wanted[0] and not wanted[1]),
        measure("Undated facts left null", 0.85, [0, 1], lambda wanted: not any(wanted)),
    ]


async def _date_facts(rows: Sequence[Row], settings: Settings) -> list[Dates]:
    async with DirectRunner(settings) as runner:
        for number, row in enumerate(rows):
            await runner.send(Topic.FACTS, {"request_id": str(number), "input": row["input"]})
        await runner.drain()
        outputs = {each.value["request_id"]: each.value["output"] async for each in runner.read(Topic.FACT_DATES)}
    in_order = (outputs.get(str(number)) for number in range(len(rows)))
    return [(output["valid_at"], output["invalid_at"]) if output else None for output in in_order]


def _first_date(asked: Row) -> Dates:
    settings = _base(datetime.fromisoformat(asked["reference_timestamp"]))
    found = search_dates(asked["current_episode"], languages=["en"], settings=settings)
    return found[0][1].isoformat() if found else None, None


def _base(reference: datetime) -> dict[str, Any]:
    return {
        "RELATIVE_BASE": reference.replace(tzinfo=None),
        "PREFER_DAY_OF_MONTH": "first",
        "PREFER_MONTH_OF_YEAR": "first",
    }


def _agrees(row: Row, wanted: tuple[str | None, str | None], given: Dates, side: int) -> bool:
    cut = _CUT.get(row["precision"], 10)
    return given is not None and (wanted[side] or "")[:cut] == (given[side] or "")[:cut]


def _show(measures: Sequence[Measure]) -> None:
    table = Table("Measure", "Rows", "Target", "factmill", "dateparser", box=None)
    for name, target, *both in measures:
        shares = (f"{sum(marks) / len(marks):.3f}" if marks else "-" for marks in both)
        table.add_row(name, str(len(both[0])), f"{target:.2f}" if target else "", *shares)
    Console(width=100).print(table)


if __name__ == "__main__":
    sys.exit(main())
