"""Plain text that says who speaks: "Ines: …", "[10:32] Ines: …", or a name and a time above the words."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Literal

from factmill.schemas.spelling import fold
from factmill.schemas.timestamps import parse_timestamp
from factmill.streams.files.exports.turns import UNNAMED, LeftOut, turn
from factmill.streams.files.layouts import ROLES
from factmill.streams.files.notes import is_ornament, unwrapped
from factmill.streams.files.rows import Row
from factmill.streams.files.source import InputFile, tidy

_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp][Mm])?"
_DAY = r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4}|[A-Z][a-z]{2,8} \d\d?, \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4}"
_TIME = rf"(?:(?:{_DAY})(?:,? |T)(?:at )?)?{_CLOCK}(?:Z| ?[+-]\d\d:?\d\d)?"
_NAME = r"(?P<name>[^\W\d][\w.'’, -]{0,50}?)"
_COLON = r"(?:\s\([^()]{1,30}\))?(?:\*\*)?(?: ?:(?:\*\*)?(?:\s+|$)|：\s*)"
_LABELS = [
    re.compile(form)
    for form in (
        # Zoom's chat.
        rf"(?P<time>{_TIME})\s+From\s+{_NAME}(?:\s+[Tt]o\s[^:]{{1,60}})?\s?:\s*",
        rf"[\[(]?(?P<time>{_TIME})[\])]?\s*(?:[-–|]\s+)?(?:\*\*)?{_NAME}{_COLON}",
        rf"(?:\*\*)?{_NAME}(?:\*\*)?\s[\[(](?P<time>{_TIME})[\])](?::(?:\*\*)?(?:\s+|$)|$)",
        rf"(?:\[?(?P<time>{_TIME})\]?\s+)?<[@+]?(?P<name>[^\W\d][\w|-]{{0,30}})>\s+",
        rf"(?:[-*] |>> )?(?:\*\*)?{_NAME}(?: said)?{_COLON}",
        # Otter and Teams, and text copied from Slack or Discord.
        rf"{_NAME}(?:\s{{2,}}|\t| [—–] )(?P<time>{_TIME})$",
        rf"\[(?P<time>{_TIME})\] {_NAME}$",
        rf"\[{_NAME}\] (?P<time>{_TIME})$",
    )
]
_PARTICLES = frozenset(["de", "del", "der", "di", "da", "du", "van", "von", "la", "le", "bin", "al", "dos"])
# What starts a line of notes or minutes, and is nobody's name.
_HEADINGS = frozenset(
    """note notes nb ps todo to from cc re subject title date time when where who what why how location place address
    name email phone age job status summary agenda attendees participants present absent action actions actionitems
    decision decisions update reminder idea ideas important warning error info debug warn example source link url tags
    topic goal goals result step tip fact edit transcript duration monday tuesday wednesday thursday friday saturday
    sunday today tomorrow yesterday morning afternoon evening breakfast lunch dinner work home family health
    january february march september october november december""".split()  # noqa: SIM905
)
_ADDRESSES_SOMEONE = re.compile(r"(?i)\b(?:i|my|we|our|you|your|hi|hello|thanks|ich|je|yo)\b|[?？我]")
# A chat log in a form that no pattern above reads.
_TIME_THEN_NAME = re.compile(r"^.{0,40}\d[:.]\d\d\b.{0,12}?\s[^\W\d][\w .'-]{0,30}:\s")
_LONGEST_TURN = 10_000


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    time: str | None
    # What follows it on its line.
    words: str


def label_of(line: str) -> Label | None:
    for form in _LABELS:
        if match := form.match(line):
            name, time = match["name"].strip(), match.groupdict().get("time")
            words = name.split()
            is_name = all(not word[0].islower() or word in _PARTICLES for word in words) or len(words) == 1
            if is_name and len(words) <= 4 and fold(name).rstrip("0123456789") not in _HEADINGS:
                return Label(name, time, line[match.end() :])
    return None


def likeness(lines: list[str]) -> Literal["transcript", "doubtful", "notes"]:
    """Whether the first lines of a text are people speaking. "Cats: two" and "Dogs: one" alone are doubtful."""
    texts = [text for line in lines[:400] if (text := tidy(line)) and not is_ornament(text)]
    labels = [label for text in texts if (label := label_of(text))]
    turns = Counter(label.name for label in labels)
    have_roles = {fold(name) for name in turns} & ROLES.keys()
    take_turns = sum(count > 1 for count in turns.values()) > 1
    if len(have_roles) > 1 or (len(labels) > 1 and len(turns) > 1 and all(label.time for label in labels)):
        return "transcript"
    if not labels and texts and sum(map(bool, map(_TIME_THEN_NAME.search, texts))) * 2 > len(texts):
        return "doubtful"
    if not labels or (len(labels) < len(texts) and len(labels) < 2):
        return "notes"
    is_spoken = any(_ADDRESSES_SOMEONE.search(label.words) or not label.words for label in labels)
    if take_turns and len(labels) * 10 >= len(texts) and (is_spoken or len(labels) * 2 >= len(texts)):
        return "transcript"
    if is_spoken and len(labels) * 2 >= len(texts) and (len(turns) > 1 or len(labels) == len(texts)):
        return "transcript"
    return "doubtful" if take_turns or (len(turns) > 1 and len(labels) * 5 >= len(texts)) else "notes"


def spoken_by(name: str, content: str, **fields: Any) -> dict[str, Any]:
    """A turn under a label, which may be a role and not a name."""
    # Ai is also a given name.
    role = ROLES.get(fold(name)) if name != "Ai" else None
    spoken = turn(content, role or name, **fields)
    if role or name == UNNAMED:
        del spoken["speaker_id"]
    return spoken


def transcript(source: InputFile, skipped: int, start: datetime | None, left_out: LeftOut) -> Iterator[Row]:
    """A line with no label carries on the turn before it. `start` is the day that bare times belong to."""
    label, first, length = None, 0, 0
    held: list[str] = []

    def finished() -> Iterator[Row]:
        if content := unwrapped(held):
            # Text above the first label is a title or a preamble, and not the user's.
            name, time = (label.name, label.time) if label else (UNNAMED, None)
            yield Row(first, spoken_by(name, content, timestamp=_moment(time, start)), is_turn=True)
        elif label:
            left_out["no_text"] += 1

    for number, line in islice(source.lines(), skipped, None):
        if is_ornament(text := tidy(line)):
            continue
        if (found := label_of(text)) or length + len(text) > _LONGEST_TURN:
            yield from finished()
            label, first, length, held = found or label, number, 0, []
        first = first or number
        held.append(found.words if found else text)
        length += len(text) + 1
    yield from finished()


def _moment(time: str | None, start: datetime | None) -> str | None:
    """A date is left as it was written, for the file's other dates to settle its order."""
    if time and not re.fullmatch(_CLOCK, time):
        return time
    if time and start:
        with suppress(ValueError):
            if start.time() == datetime.min.time() or time[-1] in "Mm":
                return parse_timestamp(f"{start:%Y-%m-%d} {time}").replace(tzinfo=start.tzinfo).isoformat()
            return (start + elapsed(time)).isoformat()
    return start.isoformat() if start else None


def elapsed(time: str) -> timedelta:
    """A place in a recording: `MM:SS` or `HH:MM:SS`, with any fraction."""
    parts = [float(part) for part in time.replace(",", ".").split(":")]
    return timedelta(seconds=sum(part * 60**power for power, part in enumerate(reversed(parts))))
