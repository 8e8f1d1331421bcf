"""A run's outputs as tables that a person can read."""

from collections import defaultdict
from typing import Any

from rich.table import Table

from factmill.schemas import DeadLetter, Topic
from factmill.schemas.topics import COMPACTED
from factmill.streams.cli.send import PLACE_HEADER
from factmill.streams.cli.terminal import out, plain
from factmill.streams.runners import Published

_SHOWN_LENGTH = {"year": 4, "month": 7, "exact": 20}


class Results:
    def __init__(self) -> None:
        self.published: list[Published] = []
        self._current: dict[Topic, dict[str, Any]] = defaultdict(dict)

    def add(self, published: Published) -> None:
        self.published.append(published)
        current, value = self._current[published.topic], published.value
        if value is None:
            current.pop(published.key, None)
        else:
            current[published.key if published.topic in COMPACTED else value["id"]] = value

    @property
    def dead_letters(self) -> list[DeadLetter]:
        letters = (DeadLetter.model_validate(value) for value in self._current[Topic.DEAD_LETTERS].values())
        return [letter for letter in letters if letter.status == "open"]

    def show(self) -> None:
        rows = []
        for extraction in self._current[Topic.EXTRACTIONS].values():
            for relation in extraction["relations"]:
                rows.append(
                    (
                        relation["from_entity"],
                        relation["relation_type"],
                        relation["to_entity"],
                        *_period(relation),
                    )
                )
        show_table("Facts", ("Subject", "Relation", "Object", "From", "Until"), rows)
        show_table(
            "Fact dates",
            ("Request", "From", "Until", "Because"),
            [
                (
                    answer["request_id"],
                    *_period(answer | answer["output"]),
                    ", ".join(e["quote"] for e in answer["evidence"]),
                )
                for answer in self._current[Topic.FACT_DATES].values()
                if answer["output"]
            ],
        )
        show_table(
            "Dead letters",
            ("From", "Code", "Cause"),
            [(place_of(letter), letter.error.error_code, letter.error.message) for letter in self.dead_letters],
        )


def place_of(letter: DeadLetter) -> str:
    place = dict(letter.original.headers).get(PLACE_HEADER) if letter.original else None
    return place.decode(errors="replace") if place else str(letter.source)


def show_table(title: str, columns: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        table = Table(title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)
        for column in columns:
            table.add_column(column, overflow="fold", header_style="dim")
        for row in rows:
            table.add_row(*(plain(cell) for cell in row))
        out.print(table, "")


def _period(fact: dict[str, Any]) -> tuple[str, str]:
    length = _SHOWN_LENGTH.get(fact["precision"], 10)
    return (fact["valid_at"] or "")[:length], (fact["invalid_at"] or "")[:length] or ("ended" if fact["ended"] else "")
