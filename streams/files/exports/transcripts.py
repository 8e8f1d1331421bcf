"""Plain text in which people take turns, under labels or under headings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Literal

from factmill.schemas.spelling import canonical, quoted
from factmill.schemas.timestamps import parse_timestamp
from factmill.streams.files.exports.labels import TERMINAL_CODES, Label, heading_of, is_topic, label_of
from factmill.streams.files.exports.turns import UNNAMED, LeftOut, turn
from factmill.streams.files.layouts import ROLES
from factmill.streams.files.note_dates import CLOCK, date_of_what_follows
from factmill.streams.files.notes import ends_sentence, is_ornament, unwrapped
from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, InputFile, tidy

# These are roles only opposite the other role: Claude is also a given name, and "Answer" a heading of notes.
_MAY_BE_USER = frozenset({"you", "prompt", "query", "question", "request"})
_MAY_BE_ASSISTANT = frozenset(
    {"response", "answer", "reply", "agent", "aiassistant", "claude", "gemini", "copilot", "githubcopilot", "cursor"}
    | {"codex", "grok", "deepseek", "perplexity"}
)
_ADDRESSES_SOMEONE = re.compile(r"(?i)\b(?:i|my|we|our|you|your|hi|hello|thanks|ich|je|yo)\b|[?？我]")
# A chat in a form that no label reads: a time and then a name, or a terminal's marks for a prompt and its reply.
_TIME_THEN_NAME = re.compile(r"^.{0,40}\d[:.]\d\d\b.{0,12}?\s[^\W\d][\w .'-]{0,30}:(?:\s|$)")
_TERMINAL_CHAT = re.compile(r"[⏺✦] |# aider chat started")
_MAY_BE_A_LABEL = re.compile(r"(?:\W{0,2}[\d:.]{4,12}\W{0,2}\s)?(?P<name>[^:!?]{1,120}):\s+\S")
# Zoom repeats the message that is answered, as if the sender had written it.
_ZOOM_REFERENCE = re.compile(r'(?:Replying to|Reacted to|Removed an? .{1,12} reaction from) ["“].*')
_LONGEST_TURN = 10_000
_MOST_UNDER_HEADINGS = 6


@dataclass(frozen=True, slots=True)
class Cast:
    """Who speaks in a text, going by its first lines. "Cats: two" and "Dogs: one" alone are doubtful."""

    kind: Literal["transcript", "doubtful", "notes"]
    # Each name, and the role that it stands for here, if any.
    names: dict[str, str | None] = field(default_factory=dict)
    # The marks of the headings that name speakers. With none, labels do.
    marks: frozenset[str] = frozenset()
    # Each turn is one line, so a line with an odd label is not the last speaker's.
    is_line_by_line: bool = False


def cast_of(lines: list[str]) -> Cast:
    texts = [text for _, text, is_code in _texts(enumerate(lines)) if not is_code]
    by_labels, by_headings = _by_labels(texts[:400]), _by_headings(texts)
    if by_headings.kind == "transcript" and (any(by_headings.names.values()) or by_labels.kind != "transcript"):
        return by_headings
    return by_headings if by_labels.kind == "notes" and len(by_headings.names) > len(by_labels.names) else by_labels


def _by_labels(texts: list[str]) -> Cast:
    labels = [label for text in texts if (label := label_of(text))]
    turns = Counter(label.name for label in labels)
    is_line_by_line = sum(bool(label.words) for label in labels) * 2 > len(texts) and all(
        label_of(text) or _MAY_BE_A_LABEL.match(text) for text in texts[1:]
    )
    cast = Cast("transcript", _roles(turns), is_line_by_line=is_line_by_line)
    take_turns = sum(count > 1 for count in turns.values()) > 1
    are_timed = len(turns) > 1 and all(label.time for label in labels)
    if len(set(filter(None, cast.names.values()))) > 1 or are_timed or any(label.is_zoom for label in labels):
        return cast
    if any(map(_TERMINAL_CHAT.match, texts)):
        return Cast("doubtful")
    if not labels and sum(map(bool, map(_TIME_THEN_NAME.search, texts))) * 2 >= max(len(texts), 3):
        return Cast("doubtful")
    if not labels or (len(labels) < len(texts) and len(labels) < 2):
        return replace(cast, kind="doubtful" if "assistant" in cast.names.values() else "notes")
    is_spoken = any(_ADDRESSES_SOMEONE.search(label.words) or not label.words for label in labels)
    if take_turns and len(labels) * 10 >= len(texts) and (is_spoken or len(labels) * 2 >= len(texts)):
        return cast
    if is_spoken and len(labels) * 2 >= len(texts) and (len(turns) > 1 or len(labels) == len(texts)):
        return cast
    is_doubtful = take_turns or (len(turns) > 1 and (len(labels) * 5 >= len(texts) or any(cast.names.values())))
    return replace(cast, kind="doubtful" if is_doubtful else "notes")


def _by_headings(texts: list[str]) -> Cast:
    # Underlined headings have lost their line by now, and a role may as well stand alone.
    headings = [heading for text in texts if (heading := _heading(text))]
    roles = _roles(heading.name for heading in headings)
    if not headings:
        return Cast("notes")
    # The first heading of each role sets its form. "### User input" within a reply is part of that reply.
    firsts = {roles[one.name]: one.mark for one in reversed(headings)}
    marks = frozenset(mark for role, mark in firsts.items() if role in ("user", "assistant"))
    marks = marks or frozenset([Counter(heading.mark for heading in headings).most_common(1)[0][0]])
    headings = [heading for heading in headings if heading.mark in marks]
    turns = Counter(heading.name for heading in headings)
    cast = Cast("transcript", {name: roles[name] for name in turns}, marks)
    given = set(cast.names.values())
    if {"user", "assistant"} <= given or (len(turns) > 1 and all(heading.time for heading in headings)):
        return cast
    if len(turns) == 2 and given & {"user", "assistant"}:
        return cast
    may_be_roles = "assistant" in given or any(canonical(name) in _MAY_BE_ASSISTANT for name in turns)
    # A diary repeats its headings too, under each date.
    take_turns = max(turns.values()) > 1 and not any(map(date_of_what_follows, texts))
    is_doubtful = 1 < len(turns) <= _MOST_UNDER_HEADINGS and (may_be_roles or take_turns)
    return replace(cast, kind="doubtful" if is_doubtful or "assistant" in given else "notes")


def _heading(text: str) -> Label | None:
    return heading_of(text) or (Label(text, None, "", " ") if text.lower() in ("user", "human", "assistant") else None)


def _roles(names: Iterable[str]) -> dict[str, str | None]:
    roles: dict[str, str | None] = {name: role_named(name) for name in names}
    given = set(roles.values())
    users = [
        name for name in roles if canonical(name) in _MAY_BE_USER or (canonical(name) == "me" and "assistant" in given)
    ]
    assistants = [name for name in roles if canonical(name) in _MAY_BE_ASSISTANT]
    if (users or "user" in given) and (assistants or "assistant" in given):
        # Beside a plain role, such a word is only a heading within a turn.
        roles |= dict.fromkeys(() if "user" in given else users, "user")
        roles |= dict.fromkeys(() if "assistant" in given else assistants, "assistant")
    return roles


def role_named(name: str) -> str | None:
    # Ai is also a given name.
    return ROLES.get(canonical(name)) if name != "Ai" else None


def spoken_by(name: str, content: str, **fields: Any) -> dict[str, Any]:
    """A turn under a label, which may be a role and not a name."""
    role = role_named(name)
    spoken = turn(content, role or name, **fields)
    if role or name == UNNAMED:
        del spoken["speaker_id"]
    return spoken


def _texts(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, bool]]:
    """Each line that has words, and whether it is in a block of code, where no label counts."""
    fence, has_begun = "", False
    for number, line in lines:
        text = tidy(TERMINAL_CODES.sub("", line))
        if FENCE.fullmatch(text) and has_begun:
            mark = text[: len(text) - len(text.lstrip(text[0]))]
            fence = mark if not fence else "" if text.startswith(fence) and text == mark else fence
        elif text and not is_ornament(text):
            has_begun = True
            yield number, text, bool(fence)


def transcript(source: InputFile, cast: Cast, skipped: int, start: datetime | None, left_out: LeftOut) -> Iterator[Row]:
    """A line with no label carries on the turn before it. `start` is the day that bare times belong to."""
    label: Label | None = None
    first, length, is_indented = 0, 0, False
    held: list[str] = []
    # The first label in a block of code that has not ended yet.
    swallowed = 0

    def lines() -> Iterator[tuple[int, str]]:
        nonlocal is_indented, swallowed
        for number, line in islice(source.lines(), skipped, None):
            is_indented = line[0:1] in "\t "
            swallowed = 0 if FENCE.fullmatch(line) and line.strip().isascii() and not line.strip("`~ \n") else swallowed
            yield number, line

    def finished() -> Iterator[Row]:
        if content := unwrapped(held):
            # Text above the first label is a title or a preamble, and not the user's.
            name = cast.names.get(label.name) or label.name if label else UNNAMED
            yield Row(first, spoken_by(name, content, timestamp=_moment(label, start)), is_turn=True)
        elif label:
            left_out["no_text"] += 1

    for number, text, is_code in _texts(lines()):
        in_zoom = bool(label and label.is_zoom)
        found = None if in_zoom and is_indented else _speaker(text, cast, label)
        if is_code and found:
            swallowed, found = swallowed or number, None
        if not found and label and not is_code and not in_zoom:
            _check_is_no_label(source, number, text, cast, held)
        # Within a turn, only a heading above the speakers' own dates the turns below it.
        is_above = not label or any(text.startswith("#") and not text.startswith(mark) for mark in cast.marks)
        if not found and is_above and (date := date_of_what_follows(text)):
            with suppress(ValueError):
                day = parse_timestamp(date)
                yield from finished()
                label, first, length, held, start = None, 0, 0, [], day
                continue
        if found or length + len(text) > _LONGEST_TURN:
            yield from finished()
            label, first, length, held = found or label, number, 0, []
        first, words = first or number, found.words if found else text
        is_title = not label and cast.marks and text.startswith("#")
        is_end_tag = label and text.lower() == f"</{label.name.lower()}>"
        if not is_title and not is_end_tag and not (label and label.is_zoom and _ZOOM_REFERENCE.fullmatch(words)):
            held.append(words)
            length += len(text) + 1
    if swallowed:
        raise source.fault(swallowed, "who says this cannot be told: a block of code above it is never closed.")
    yield from finished()


def _speaker(text: str, cast: Cast, last: Label | None) -> Label | None:
    if not cast.marks:
        return label_of(text)
    if not (found := _heading(text)):
        return None
    role = cast.names.get(found.name) or role_named(found.name)
    if found.mark not in cast.marks:
        return found if role in ("tool", "system") and found.mark[0] == "#" else None
    # An assistant's reply has headings of its own. One in the user's turn may be somebody else's name.
    has_both = {"user", "assistant"} <= set(cast.names.values())
    is_in_reply = last is None or (cast.names.get(last.name) or role_named(last.name)) == "assistant"
    return None if has_both and is_in_reply and not role else found


def _check_is_no_label(source: InputFile, number: int, text: str, cast: Cast, held: list[str]) -> None:
    """Among people, a few words and a colon where a turn could have ended may be a name in an odd form."""
    if not (match := _MAY_BE_A_LABEL.match(text)) or is_topic(match["name"]):
        return
    is_among_people = not cast.marks and not any(cast.names.values())
    could_have_ended = bool(held) and ends_sentence(held[-1]) and len(match["name"].split()) <= 3
    if cast.is_line_by_line or (is_among_people and could_have_ended and not text[0].isupper()):
        raise source.fault(
            number,
            f"who says this cannot be told: {quoted(match['name'])} may be a speaker, or words of the one before. "
            "Write the line as 'Name: words'.",
        )


def _moment(label: Label | None, start: datetime | None) -> str | None:
    """A date is left as it was written, for the file's other dates to settle its order."""
    time = label.time if label else None
    if time and not re.fullmatch(CLOCK, time):
        return time
    if label and time and start:
        with suppress(ValueError):
            if start.time() == datetime.min.time() or time[-1] in "Mm" or label.is_zoom or label.mark:
                return parse_timestamp(f"{start:%Y-%m-%d} {time}").replace(tzinfo=start.tzinfo).isoformat()
            return (start + elapsed(time)).isoformat()
    return start.isoformat() if start else None


def elapsed(time: str) -> timedelta:
    """A place in a recording: `MM:SS` or `HH:MM:SS`, with any fraction."""
    parts = [float(part) for part in time.replace(",", ".").split(":")]
    return timedelta(seconds=sum(part * 60**power for power, part in enumerate(reversed(parts))))
