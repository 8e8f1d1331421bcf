"""How fast `builtin` reads a chat into a store, and in how much memory, beside another version of factmill.

Each version runs `factmill run --direct --store` on the same turns, one after the other. The time is the whole
command's, with its start and the loading of its models. Use an idle machine, on which both have fetched their models.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def first_turns(path: Path, most: int | None) -> list[str]:
    """The start of every group, in the file's order."""
    lines = [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    seen = Counter[str | None]()
    places = []
    for at, line in enumerate(lines):
        seen[group := json.loads(line).get("group_id")] += 1
        places.append((seen[group], at))
    return [lines[at] for at in sorted(at for _, at in sorted(places)[:most])]


def measure(python: str, turns: Path) -> Cost:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FACTMILL_")}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        factmill = Path(python).absolute().with_name("factmill")
        command = [str(factmill), "run", str(turns), "--direct", "--json", "--store", "sqlite:memory.db"]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=scratch, env=environment, stdout=subprocess.DEVNULL, stderr=errors) as run:
            _, status, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            raise SystemExit(f"{factmill} failed:\n{errors.read()[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="fragments, as JSON Lines")
    parser.add_argument("--turns", type=int, help="at most this many, taken evenly from the start of each group")
    parser.add_argument("--other", metavar="PYTHON", help="an interpreter that has another version of factmill")
    given = parser.parse_args()
    lines, costs = first_turns(given.file, given.turns), []
    with tempfile.TemporaryDirectory() as scratch:
        turns = Path(scratch, "turns.jsonl")
        turns.write_text("\n".join(lines) + "\n", encoding="utf-8")
        for version, python in (("this", sys.executable), ("other", given.other)):
            if python:
                costs.append(cost := measure(python, turns))
                rate = f"{len(lines) / cost.seconds:.1f} turns a second ({len(lines):,} in {cost.seconds:.0f} s)"
                print(f"{version:6}{rate}, {cost.cpu_seconds:.0f} s of CPU, peak {cost.megabytes:,.0f} MB", flush=True)
    if given.other:
        seconds, cpu, memory = (this / other for this, other in zip(*costs, strict=True))
        print(f"this / other: rate {1 / seconds:.2f}, CPU {cpu:.2f}, peak memory {memory:.2f}")


if __name__ == "__main__":
    main()
