"""Reads a file on standard input, and prints JSON: what it became, or the reason that it is refused."""

import json
import resource
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module

from factmill.streams.files.converters import MOST_CHARACTERS, Unreadable


def _result(kind: str) -> object:
    read = import_module(f"{__package__}.{kind}").read
    try:
        converted = read(sys.stdin.buffer.read())
    except Unreadable as error:
        return str(error)
    if len(converted.markdown) > MOST_CHARACTERS:
        return f"has more than {MOST_CHARACTERS:,} characters. Send it in parts."
    return asdict(converted)


if __name__ == "__main__":
    limits = {resource.RLIMIT_DATA: int(sys.argv[2]), resource.RLIMIT_CPU: int(sys.argv[3]), resource.RLIMIT_CORE: 0}
    for limit, most in limits.items():
        # Refused where a lower limit is already in force, and for memory on macOS.
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))
    print(json.dumps(_result(sys.argv[1])))
