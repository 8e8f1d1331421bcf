"""Settles whether a file writes the day or the month first."""

from factmill.schemas import SetupError
from factmill.schemas.spelling import quoted
from factmill.schemas.timestamps import DateOrder, date_orders, parse_timestamp
from factmill.streams.files.layouts import RecordLayout
from factmill.streams.files.rows import Row

_FIX = "Write dates as YYYY-MM-DD, or give the order: --set date_order=DMY or --set date_order=MDY"
_FIRST = {"DMY": "the day", "MDY": "the month"}


class DateReading:
    """One date such as 14/03/2025 settles the order for all the others of its file."""

    def __init__(self, name: str, layout: RecordLayout, given: DateOrder | None) -> None:
        self._name = name
        self._layout = layout
        self._is_given = given is not None
        self._order = given
        self._because = f"date_order is {given}"
        self._doubt: str | None = None

    def see(self, row: Row) -> None:
        found = self._layout.find_timestamp(row.value)
        if found is None or (orders := date_orders(text := found[0][found[1]])) is None:
            return
        where = f"{row.place(self._name)}: the timestamp {quoted(text)}"
        if not orders:
            if not self._is_given:
                raise SetupError(f"{where} has no year of four digits, so any part could be the year. {_FIX}")
        elif len(orders) == 2:
            # Unless the file shows otherwise, dots mean that the day is first.
            if "." not in text.lstrip()[:3]:
                self._doubt = self._doubt or f"{where} could have the day or the month first. {_FIX}"
        elif self._order is None:
            self._order, self._because = orders[0], f"line {row.line} has {_FIRST[orders[0]]} first"
        elif self._order != orders[0]:
            raise SetupError(f"{where} has {_FIRST[orders[0]]} first, but {self._because}.")

    def conclude(self) -> None:
        if self._doubt and self._order is None:
            raise SetupError(self._doubt)

    def rewrite(self, row: Row) -> None:
        """A date that does not exist is left as it is, to fail with its record."""
        found = self._layout.find_timestamp(row.value) if self._order else None
        if found is None or date_orders(found[0][found[1]]) is None:
            return
        holder, key = found
        try:
            holder[key] = parse_timestamp(holder[key], self._order).isoformat()
        except ValueError:
            return
        row.raw = None
