"""Precision and recall of "same" on labelled pairs of sentences.

Each line of the file is JSON with `a`, `b` and `same`, and perhaps `kind` and `disputed`. Disputed pairs are left out.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

from factmill.agents.claims import ClaimMatcher


async def measure(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    rows = [row for row in rows if not row.get("disputed")]
    matcher = ClaimMatcher()
    verdicts = [await matcher.compare(row["a"], row["b"]) for row in rows]

    by_kind = Counter((row.get("kind", "all"), verdict) for row, verdict in zip(rows, verdicts, strict=True))
    for kind in sorted({kind for kind, _ in by_kind}):
        print(f"{kind:18}", *(f"{name} {by_kind[kind, name]:3} " for name in ("same", "contradicts", "different")))
    right = sum(row["same"] for row, verdict in zip(rows, verdicts, strict=True) if verdict == "same")
    precision, recall = right / max(verdicts.count("same"), 1), right / max(sum(row["same"] for row in rows), 1)
    print(f"{len(rows)} pairs: precision {precision:.3f}, recall {recall:.3f}")
    print(f"{verdicts.count('same') - right} wrong merges, and {right} right ones")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a JSON Lines file")
    asyncio.run(measure(parser.parse_args().pairs))
