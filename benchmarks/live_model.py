"""Runs fragments through the whole pipeline with a real LLM, and reports how they end, their tokens and their score.

The model is whatever FACTMILL_MODEL and FACTMILL_BASE_URL name, on a server that is already running. Tokens are the
server's own counts. Exits with 0 if every record ends in one valid result or one dead letter, else with 1; with 2 if
it cannot run.

A label is a line such as
{"id": "t1", "entities": [], "facts": [{"subject": "Zoe", "predicate": "WORKS_AT", "object": "Harbin"}]}.
A name is right when it equals a labelled name or alias, ignoring case, spaces and punctuation. Entities of the types
Time and Number are not scored, and a negated relation does not count as found.
"""

import argparse
import asyncio
import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from benchmarks.extraction import score
from factmill.agents.text.ontology_file import load_ontology
from factmill.schemas import DeadLetter, Extraction, FactAnswer, Findings, SetupError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner

STORY = Path(__file__).parent.parent / "examples" / "story.jsonl"
_HOLD_SECONDS = 300


def give_up(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    raise SystemExit(2)


async def run(settings: Settings, inputs: dict[Topic, list[bytes]]) -> dict[Topic, list[Any]]:
    async with DirectRunner(settings) as runner:
        for topic, records in inputs.items():
            for record in records:
                await runner.send(topic, record)
        assert runner.models.gateway
        usage, flowing_at = runner.models.gateway.stats, time.monotonic()
        while await runner.backlog():
            if not usage.hold:
                flowing_at = time.monotonic()
            elif time.monotonic() - flowing_at > _HOLD_SECONDS:
                give_up(f"Work is held: {usage.hold}")
            await asyncio.sleep(0.5)
        records = sum(map(len, inputs.values()))
        tokens = (usage.usage.input_tokens / records, usage.usage.output_tokens / records)
        print("{} calls; {:,.0f} input and {:,.0f} output tokens a record".format(usage.calls, *tokens))
        topics = (Topic.EXTRACTIONS, Topic.FACT_DATES, Topic.DEAD_LETTERS)
        return {topic: [published.value async for published in runner.read(topic)] for topic in topics}


def report(inputs: dict[Topic, list[bytes]], outputs: dict[Topic, list[Any]]) -> list[str]:
    """Prints how the records ended, and returns what is wrong."""
    extractions = [Extraction.model_validate(value) for value in outputs[Topic.EXTRACTIONS]]
    answers = [answer for answer in map(FactAnswer.model_validate, outputs[Topic.FACT_DATES]) if answer.status == "OK"]
    letters = [DeadLetter.model_validate(value) for value in outputs[Topic.DEAD_LETTERS]]
    faults = [
        f"a dead letter says {letter.error.message}" for letter in letters if letter.error.error_code == "INTERNAL"
    ]
    for topic in inputs:
        results = extractions if topic is Topic.FRAGMENTS else answers
        codes = Counter(str(letter.error.error_code) for letter in letters if letter.source.topic.endswith(topic))
        print(f"{len(inputs[topic])} {topic}: {len(results)} results, dead letters {dict(codes)}")
        if len(results) + codes.total() != len(inputs[topic]):
            faults.append(f"the {topic} did not each end exactly once")
    items = [(found, item) for found in extractions for item in (*found.entities, *found.relations, *found.claims)]
    reasons = Counter(item.reason for found in extractions for item in found.rejected)
    print(f"{len(items)} items kept; rejected {dict(reasons)}")
    for found, item in items:
        if not item.evidence or any(found.content[span.start : span.end] != span.quote for span in item.evidence):
            faults.append(f"an item of {found.fragment_id} does not point at its words")
    return faults


def print_score(labels: list[dict[str, Any]], extractions: list[Any], settings: Settings, *, mistakes: bool) -> None:
    """A fragment that became a dead letter counts as one in which nothing was found."""
    found = {value["fragment_id"]: Extraction.model_validate(value) for value in extractions}
    results = [found.get(row["id"], Findings()) for row in labels]
    score(labels, results, load_ontology(settings.ontology), mistakes=mistakes)


def _lines(path: Path, count: int | None) -> list[bytes]:
    return [line for line in path.read_bytes().splitlines() if line.strip()][:count]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fragments", type=Path, nargs="?", default=STORY, help="JSON lines; the story by default")
    parser.add_argument("--labels", type=Path, help="the entities and facts of each fragment, with its id")
    parser.add_argument("--facts", type=Path, help="requests for the facts topic, to run as well")
    parser.add_argument("--count", type=int, help="take only this many records from each file")
    parser.add_argument("--mistakes", action="store_true", help="list the relations that were missed or wrong")
    arguments = parser.parse_args()
    configure_logging("warning")
    files = {Topic.FRAGMENTS: arguments.fragments, Topic.FACTS: arguments.facts}
    try:
        if (settings := load_settings()).model == "builtin":
            give_up("Set FACTMILL_MODEL to an LLM, such as ollama:NAME, and start its server.")
        inputs = {topic: _lines(path, arguments.count) for topic, path in files.items() if path}
        labels = [json.loads(line) for line in _lines(arguments.labels, arguments.count)] if arguments.labels else []
        outputs = asyncio.run(run(settings, inputs))
    except (SetupError, OSError) as error:
        give_up(str(error))
    faults = report(inputs, outputs)
    if labels:
        print_score(labels, outputs[Topic.EXTRACTIONS], settings, mistakes=arguments.mistakes)
    print("\n".join(faults) or "Every record ended in a valid result or a dead letter.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
