"""Whether reading costs time and memory in line with the input, and whether a refusal is quick.

Each figure is a ratio from this run, of CPU time or of Python's peak allocation. Exits with 1 if one is too high.
"""

import argparse
import json
import re
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from factmill.agents.text.redaction import RedactionOptions, Redactor
from factmill.agents.text.redaction.options import CLASSES
from factmill.schemas import Address, Fragment, RecordError, Topic
from factmill.schemas.decoding import decode, validate
from factmill.schemas.limits import MOST_BYTES, MOST_ITEMS
from factmill.streams.files import read_records

T = TypeVar("T")

GROWTH = 10
# Of the cost of each unit, between the small input and the large.
MOST_SLOWDOWN = 1.5
# Of the peak as a whole, for a format that is streamed.
MOST_STREAMED_MEMORY = 1.5
# Against accepting the largest list that is allowed.
MOST_REFUSAL = 5.0

_WORDS = "Ines moved her hives to the orchard near Graz in week {} of the season."


def turns(count: int) -> Iterator[dict[str, object]]:
    for n in range(count):
        yield {"id": n, "group_id": "g", "speaker": "Zoë", "timestamp": 1_700_000_000 + n, "content": _WORDS.format(n)}


def messages(count: int) -> list[dict[str, str]]:
    return [{"role": "user", "content": _WORDS.format(n)} for n in range(count)]


def table(count: int) -> str:
    rows = (";".join(map(str, turn.values())) for turn in turns(count))
    return "\n".join(["id;group_id;speaker;timestamp;content", *rows])


def each(form: str, count: int) -> str:
    """One copy of the form for each turn."""
    moments = (datetime.fromtimestamp(1_700_000_000 + 61 * n, UTC) for n in range(count))
    return "".join(
        form.format(n=n, at=at, who=("Zoë", "Olaf")[n % 2], words=_WORDS.format(n)) for n, at in enumerate(moments)
    )


def listed(form: str, count: int) -> str:
    return "[" + each("{{" + form + "}},\n", count).rstrip(",\n") + "]"


_CUE = "{n}\n{at:%H:%M:%S}.000 --> {at:%H:%M:%S}.900\n"
_MAIL = (
    "From a@x {at:%a %b %d %H:%M:%S %Y}\nFrom: {who} <a@example.com>\nDate: {at:%d %b %Y %H:%M} +0000\n"
    "Message-ID: <{n}@x>\nIn-Reply-To: <0@x>\n\n{words}\n\nOn 1 May 2023, Ines wrote:\n> Hi\n\n"
)
_SLACK = '"type": "message", "user": "U{who}", "ts": "17000{n:05}.000100", "text": "<@UOlaf> {words}"'
_TELEGRAM = '"id": {n}, "type": "message", "date": "{at:%Y-%m-%dT%H:%M:%S}", "from": "{who}", "text": ["{words}"]'
_DISCORD = '"id": "{n}", "timestamp": "{at}", "author": {{"id": "1", "name": "{who}"}}, "content": "{words}"'
_MESSENGER = '"sender_name": "{who}", "timestamp_ms": 17000{n:08}, "content": "{words}"'

# Each with whether it is streamed.
FILES: dict[str, tuple[Callable[[int], str], bool]] = {
    "JSON Lines": (lambda count: "\n".join(map(json.dumps, turns(count))), True),
    "JSON array": (lambda count: json.dumps(list(turns(count))), True),
    "array of messages": (lambda count: json.dumps(messages(count), indent=1), True),
    "CSV": (table, True),
    "plain text": (lambda count: "\n".join(map(_WORDS.format, range(count))), True),
    "one conversation": (lambda count: json.dumps({"messages": messages(count)}), False),
    "WhatsApp": (partial(each, "{at:%d/%m/%Y, %H:%M} - {who}: {words}\nMore.\n"), True),
    "plain transcript": (partial(each, "[{at:%Y-%m-%d %H:%M}] {who}: {words}\n"), True),
    "WebVTT": (lambda count: "WEBVTT\n\n" + each(_CUE + "<v {who}>{words}</v>\n\n", count), True),
    "SRT": (partial(each, _CUE + "{who}: {words}\n\n"), True),
    "Slack": (partial(listed, _SLACK), True),
    "Telegram": (lambda count: f'{{"type": "personal_chat", "id": 1, "messages": {listed(_TELEGRAM, count)}}}', False),
    "Discord": (lambda count: f'{{"guild": {{}}, "channel": {{}}, "messages": {listed(_DISCORD, count)}}}', False),
    "Messenger": (lambda count: f'{{"participants": [], "messages": {listed(_MESSENGER, count)}}}', False),
    # Its index of dates and threads grows with the file.
    "mbox": (partial(each, _MAIL), False),
}
RECORDS: dict[str, Callable[[int], dict[str, object]]] = {
    "long text": lambda count: {"content": "Zoë keeps bees. " * count},
    "long list": lambda count: {"content": "a", "readings": list(range(count))},
    "many unknown fields": lambda count: {"content": "a"} | {f"Field{n}": n for n in range(count)},
}
# What a text to be masked repeats. All but the first are made to slow a detector down.
MASKED = {
    "prose": "Ines keeps bees. My password is plum-otter-42. ",
    "labels": "password token pin ",
    "assignments": "password=",
    "quotes": "password: \"'",
    "digits": "4111 ",
    "one word": "aB3",
    "key starts": "eyJa sk-",
    "key blocks": "-----BEGIN PRIVATE KEY----- ",
    "addresses": "a.@b://c:",
    "accounts": "DE89 +44 ",
}
REFUSALS = {
    "too many bytes": json.dumps({"content": "x" * (2 * MOST_BYTES - 100)}),
    "too many items": json.dumps({"content": "a", "readings": [0] * (10 * MOST_ITEMS)}),
    "too deep": "[" * MOST_BYTES,
    "too many digits": '{"id": ' + "9" * (MOST_BYTES - 100) + "}",
}


def admit(value: bytes) -> None:
    fields = decode(value)
    Address.of(fields)
    validate(Fragment, fields).digests()


def refuse(value: bytes) -> None:
    with suppress(RecordError):
        admit(value)
        raise AssertionError("the record was accepted")


def read(path: Path, count: int) -> None:
    assert sum(1 for _ in read_records(path, Topic.FRAGMENTS)) == count


def seconds(work: Callable[[], object]) -> float:
    """The best of three runs, or of as many as fit in a second."""
    timings: list[float] = []
    while len(timings) < 3 and sum(timings) < 1:
        start = time.process_time()
        work()
        timings.append(time.process_time() - start)
    return min(timings)


def peak(work: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compare(name: str, small: Callable[[], object], large: Callable[[], object], *, is_streamed: bool) -> bool:
    slowdown, memory = seconds(large) / seconds(small) / GROWTH, peak(large) / peak(small)
    holds = slowdown <= MOST_SLOWDOWN and memory <= (MOST_STREAMED_MEMORY if is_streamed else GROWTH * MOST_SLOWDOWN)
    print(f"{name:24}{slowdown:12.2f}{memory:14.2f}  {'ok' if holds else 'TOO HIGH'}")
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--records", type=int, default=5000, help="in the small file; fewer do not fill the read buffers"
    )
    parser.add_argument("--only", default="", help="a regular expression for the names of the inputs to measure")
    arguments = parser.parse_args()
    counts = (arguments.records, arguments.records * GROWTH)

    def chosen(inputs: dict[str, T], prefix: str = "") -> list[tuple[str, T]]:
        return [(prefix + name, value) for name, value in inputs.items() if re.search(arguments.only, prefix + name)]

    held = []
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    print(f"{f'{GROWTH} times the input':24}{'time a unit':>12}{'peak memory':>14}")
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, is_streamed) in chosen(FILES):
            for count in counts:
                Path(folder, str(count)).write_text(write(count), encoding="utf-8")
            small, large = (partial(read, Path(folder, str(count)), count) for count in counts)
            held.append(compare(name, small, large, is_streamed=is_streamed))
    for name, make in chosen(RECORDS):
        small, large = (partial(admit, json.dumps(make(size)).encode()) for size in (9000, 9000 * GROWTH))
        held.append(compare(name, small, large, is_streamed=False))
    redactor = Redactor(RedactionOptions(redact=CLASSES, redact_patterns=("(a+)+z",)))
    for name, piece in chosen(MASKED, "masking "):
        texts = (json.dumps({"content": piece * (5 * count // len(piece))}).encode() for count in counts)
        small, large = (partial(redactor.record, text) for text in texts)
        small()
        held.append(compare(name, small, large, is_streamed=False))

    print("\nTime to refuse, against accepting the longest list")
    accepting = seconds(partial(admit, json.dumps(RECORDS["long list"](MOST_ITEMS)).encode()))
    for name, text in chosen(REFUSALS):
        ratio = seconds(partial(refuse, text.encode())) / accepting
        held.append(ratio <= MOST_REFUSAL)
        print(f"{name:24}{ratio:12.2f}  {'ok' if held[-1] else 'TOO HIGH'}")
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
