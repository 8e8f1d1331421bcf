"""Whether reading costs time and memory in line with the input, and whether a refusal is quick.

Each figure is a ratio from this run, of CPU time or of Python's peak allocation. Exits with 1 if one is too high.
"""

import argparse
import json
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from factmill.schemas import Address, Fragment, RecordError, Topic
from factmill.schemas.decoding import decode, validate
from factmill.schemas.limits import MOST_BYTES, MOST_ITEMS
from factmill.streams.files import read_records

GROWTH = 8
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


# Each with whether it is streamed.
FILES: dict[str, tuple[Callable[[int], str], bool]] = {
    "JSON Lines": (lambda count: "\n".join(map(json.dumps, turns(count))), True),
    "JSON array": (lambda count: json.dumps(list(turns(count))), True),
    "array of messages": (lambda count: json.dumps(messages(count), indent=1), True),
    "CSV": (table, True),
    "plain text": (lambda count: "\n".join(map(_WORDS.format, range(count))), True),
    "one conversation": (lambda count: json.dumps({"messages": messages(count)}), False),
}
RECORDS: dict[str, Callable[[int], dict[str, object]]] = {
    "long text": lambda count: {"content": "Zoë keeps bees. " * count},
    "long list": lambda count: {"content": "a", "readings": list(range(count))},
    "many unknown fields": lambda count: {"content": "a"} | {f"Field{n}": n for n in range(count)},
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


def seconds(work: Callable[[], None]) -> float:
    timings = []
    for _ in range(3):
        start = time.process_time()
        work()
        timings.append(time.process_time() - start)
    return min(timings)


def peak(work: Callable[[], None]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compare(name: str, small: Callable[[], None], large: Callable[[], None], *, is_streamed: bool) -> bool:
    slowdown, memory = seconds(large) / seconds(small) / GROWTH, peak(large) / peak(small)
    holds = slowdown <= MOST_SLOWDOWN and memory <= (MOST_STREAMED_MEMORY if is_streamed else GROWTH * MOST_SLOWDOWN)
    print(f"{name:24}{slowdown:12.2f}{memory:14.2f}  {'ok' if holds else 'TOO HIGH'}")
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--records", type=int, default=5000, help=f"in the small file; the large has {GROWTH} times more"
    )
    counts = (count := parser.parse_args().records, count * GROWTH)
    held = []
    print(f"{f'{GROWTH} times the input':24}{'time a unit':>12}{'peak memory':>14}")
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, is_streamed) in FILES.items():
            for count in counts:
                Path(folder, str(count)).write_text(write(count), encoding="utf-8")
            small, large = (partial(read, Path(folder, str(count)), count) for count in counts)
            held.append(compare(name, small, large, is_streamed=is_streamed))
    for name, make in RECORDS.items():
        small, large = (partial(admit, json.dumps(make(size)).encode()) for size in (10_000, 10_000 * GROWTH))
        held.append(compare(name, small, large, is_streamed=False))

    print("\nTime to refuse, against accepting the longest list")
    accepting = seconds(partial(admit, json.dumps(RECORDS["long list"](MOST_ITEMS)).encode()))
    for name, text in REFUSALS.items():
        ratio = seconds(partial(refuse, text.encode())) / accepting
        held.append(ratio <= MOST_REFUSAL)
        print(f"{name:24}{ratio:12.2f}  {'ok' if held[-1] else 'TOO HIGH'}")
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
