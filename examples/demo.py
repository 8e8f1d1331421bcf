"""`make demo`: a short conversation, four fact requests and one invalid record, through a throwaway Kafka."""

import sys
from pathlib import Path

from factmill.schemas import FactmillError, Topic
from factmill.streams import Settings
from factmill.streams.broker import BrokerUnavailable
from factmill.streams.cli.run import run_files
from factmill.streams.monitoring.logs import configure_logging

HERE = Path(__file__).parent
HERE = HERE.relative_to(Path.cwd()) if HERE.is_relative_to(Path.cwd()) else HERE
INPUTS = [
    (Topic.FRAGMENTS, [HERE / "story.jsonl", HERE / "invalid.jsonl"]),
    (Topic.FACTS, [HERE / "facts.jsonl"]),
]
REPORT = Path("report.html")


def main() -> None:
    configure_logging("warning", "text")
    # The defaults, whatever the environment says: the demo never calls a paid model.
    settings = Settings()
    print(f"Sending {HERE / 'story.jsonl'}, some facts to date, and one record that is invalid on purpose.", flush=True)
    try:
        results = run_files(settings, INPUTS, direct=False, report=REPORT)
    except BrokerUnavailable as reason:
        print(f"Kafka is not available: {reason}\nRunning the same agents without a broker.", flush=True)
        results = run_files(settings, INPUTS, direct=True, report=REPORT)
    print()
    results.show()
    print(f"\nFor the graph, the timelines and the evidence, open {REPORT.resolve().as_uri()}")
    print("For your own text: .venv/bin/factmill run FILE --report report.html")


if __name__ == "__main__":
    try:
        main()
    except FactmillError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
