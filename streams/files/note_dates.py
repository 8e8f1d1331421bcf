"""The dates that a text gives to what follows them: in its name, in a heading, or at the start of a line."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from factmill.agents.core import clock
from factmill.schemas.timestamps import date_orders, parse_timestamp
from factmill.streams.files.source import InputFile

CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp][Mm])?"
DAY = (
    r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4}|[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
    r"|\d\d?(?:st|nd|rd|th|\.)? [A-Z][a-z]{2,8},? \d{4}"
)
ZONE = r"(?:Z| UTC| ?[+-]\d\d:?\d\d)?"
_MOMENT = rf"(?P<moment>(?:{DAY})(?:(?:,? |T)(?:at )?{CLOCK}{ZONE})?)(?![\w/])"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\.?,? |[^\W\d]+, )?"
_HEADING = re.compile(r"(#{1,6})\s")
_IN_HEADING = re.compile(rf"#+\s[\W_]*(?:{_WEEKDAY}|.{{1,60}}?(?:\s[-–—|]|:)\s{_WEEKDAY}|.{{1,60}}\(){_MOMENT}")
_ALONE = re.compile(rf"[\W_]*(?:(?i:date)[*_]*:[*_]*\s+)?{_WEEKDAY}{_MOMENT}[\W_]*")
_BEFORE_WORDS = re.compile(rf"(?:[-*•] )?[\[(*]*{_MOMENT}(?:[\])*:]+\s|\s[-–—|]\s|\t|(?<=:\d\d)\s)")
# Zoom names a recording GMT20250314-093000, and Teams Meeting-20250314_093000.
_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)(?:[-_T ]([0-2]\d)[-_.]?([0-5]\d)[-_.]?([0-5]\d))?(?!\d)"
)
_SHORTEST_SENTENCE = 4


def date_in_name(source: InputFile) -> datetime | None:
    """Also as `2025/03/14.md`, or from a folder that is named for a meeting's start, as Zoom's are."""
    if source.path is None:
        return None
    parts = str(source.path).replace("\\", "/").split("/")
    match = _IN_NAME.search(parts[-1]) or _IN_NAME.match("/".join(parts[-3:]))
    if not match and len(parts) > 1 and (folder := _IN_NAME.match(parts[-2])) and folder[4]:
        match = folder
    if match:
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, match.groups("0"))
            return datetime(year, month, day, hour, minute, second, 0, UTC if "GMT2" in parts[-1] else None)
    return None


def date_of_what_follows(line: str) -> str | None:
    """The date in a heading, or on a line of its own."""
    return _checked(_IN_HEADING.match(line[:200]) or (_ALONE.fullmatch(line) if len(line) < 100 else None))


def is_dated(line: str) -> bool:
    return _BEFORE_WORDS.match(line) is not None


def without_date(line: str) -> str:
    """Left in a sentence, its date would compete with "yesterday". Before a mere label, it is what the line says."""
    match = _BEFORE_WORDS.match(line)
    words = line[match.end() :].strip() if match and _checked(match) else ""
    return words if len(words.split()) >= _SHORTEST_SENTENCE else line


class Diary:
    """Gives each line of notes the date that it stands under."""

    def __init__(self, of_file: object) -> None:
        self._of_file = of_file
        # The date in force and the level of its heading, outermost first.
        self._open: list[tuple[int, str]] = []

    def date_of(self, line: str) -> object:
        heading = _HEADING.match(line)
        date, level = date_of_what_follows(line), len(heading[1]) if heading else 7
        if heading or date:
            self._open = [one for one in self._open if one[0] < level] + ([(level, date)] if date else [])
        return _checked(_BEFORE_WORDS.match(line)) or (self._open[-1][1] if self._open else self._of_file)


def _checked(match: re.Match[str] | None) -> str | None:
    """A date such as 03/04/2025 is left as written, for the file's other dates to settle its order."""
    if match is None:
        return None
    text, is_open = match["moment"], date_orders(match["moment"])
    try:
        moment = parse_timestamp(text, is_open[0] if is_open else None)
    except ValueError:
        return None
    # A date that is yet to come says when something will be, not when it was written.
    if moment.date() > (clock.now() + timedelta(days=1)).date():
        return None
    return text if is_open else moment.isoformat()
