"""`make demo`: two short conversations, four fact requests and one invalid record, through a throwaway Kafka.

Then three questions, answered from the store that the run has filled.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from factmill import FactmillError, Searcher, Settings, Topic
from factmill.streams.broker import BrokerUnavailable
from factmill.streams.cli.run import run_files
from factmill.streams.monitoring.logs import configure_logging

HERE = Path(__file__).parent
HERE = HERE.relative_to(Path.cwd()) if HERE.is_relative_to(Path.cwd()) else HERE
INPUTS = [
    (Topic.FRAGMENTS, [HERE / "story.jsonl", HERE / "changes.jsonl", HERE / "invalid.jsonl"]),
    (Topic.FACTS, [HERE / "facts.jsonl"]),
]
REPORT = Path("report.html")
# Each with the day that it asks about, if that is not today.
QUESTIONS = [
    ("Where does Marta work?", None),
    ("Where did Dev live?", "2025-05-01"),
    ("Who founded Halden Labs?", None),
]


def main() -> None:
    configure_logging("warning", "text")
    with tempfile.TemporaryDirectory(prefix="factmill-demo-") as folder:
        # The defaults, whatever the environment says: the demo never calls a paid model, nor writes to your store.
        settings = Settings(store=f"sqlite:{folder}/store.sqlite3")
        extract(settings)
        asyncio.run(answer(settings))


def extract(settings: Settings) -> None:
    print(f"Sending {HERE / 'story.jsonl'}, some changes of mind, facts to date, and an invalid record.", flush=True)
    try:
        results = run_files(settings, INPUTS, direct=False, report=REPORT)
    except BrokerUnavailable as reason:
        print(f"Kafka is not available: {reason}\nRunning the same agents without a broker.", flush=True)
        results = run_files(settings, INPUTS, direct=True, report=REPORT)
    print()
    results.show()
    print(f"\nFor the graph, the timelines and the evidence, open {REPORT.resolve().as_uri()}")
    print("For your own text: .venv/bin/factmill run FILE --report report.html --store sqlite:memory.db")
    print("Then:              .venv/bin/factmill search QUESTION --store sqlite:memory.db")


async def answer(settings: Settings) -> None:
    async with Searcher(settings) as searcher:
        for question, day in QUESTIONS:
            context = (await searcher.search(question, "story", on=day)).context
            facts = [line for line in context.splitlines() if line.startswith("- [")]
            print(f"\n{question}{f' (on {day})' if day else ''}", *facts[:1], sep="\n")


if __name__ == "__main__":
    try:
        main()
    except FactmillError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
