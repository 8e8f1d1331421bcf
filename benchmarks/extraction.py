"""Scores the configured model's extraction, and measures its speed and memory.

The model is whatever FACTMILL_MODEL or factmill.toml names. Every file is JSON Lines.
"""

import argparse
import asyncio
import json
import re
import resource
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from factmill.agents.backends.models import Models
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.context import DEPTH
from factmill.agents.extraction.passages import Passage
from factmill.agents.pipeline import build_extractor
from factmill.agents.text.ontology_file import load_ontology
from factmill.schemas import Findings, Fragment, Ontology, RecordError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner

Row = dict[str, Any]

_UNSCORED_TYPES = ("Time", "Number")
_NO_TIMESTAMP = datetime(2025, 1, 1, tzinfo=UTC)


@dataclass
class Score:
    right: int = 0
    found: int = 0
    expected: int = 0

    def add(self, found: Sequence[Hashable], expected: Iterable[Hashable]) -> None:
        """An item that is found twice is right once."""
        wanted = Counter(expected)
        self.right += (Counter(found) & wanted).total()
        self.found += len(found)
        self.expected += wanted.total()

    def __str__(self) -> str:
        precision, recall = self.right / max(1, self.found), self.right / max(1, self.expected)
        f1 = 2 * self.right / max(1, self.found + self.expected)
        return f"precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}  ({self.found} found of {self.expected})"


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _known_names(entities: Sequence[Row]) -> dict[str, str]:
    """From each name and alias to the entity's name. A name outranks another entity's alias."""
    aliases = {_key(alias): _key(entity["name"]) for entity in entities for alias in entity.get("aliases", ())}
    return aliases | {_key(entity["name"]): _key(entity["name"]) for entity in entities}


def _triples(triples: Iterable[tuple[str, str, str]], names: dict[str, str], ontology: Ontology) -> list[Hashable]:
    found: list[Hashable] = []
    for source, kind, target in triples:
        ends = [names.get(_key(name), _key(name)) for name in (source, target)]
        is_symmetric = kind in ontology.relations and ontology.relations[kind].symmetric
        found.append((kind, *(sorted(ends) if is_symmetric else ends)))
    return list(dict.fromkeys(found))


def score(labels: Sequence[Row], results: Sequence[Findings], ontology: Ontology, *, mistakes: bool) -> None:
    entities, typed_entities, relations = Score(), Score(), Score()
    for row, result in zip(labels, results, strict=True):
        names = _known_names(row["entities"])
        expected = [(_key(e["name"]), e["type"]) for e in row["entities"] if e["type"] not in _UNSCORED_TYPES]
        found = [
            (names.get(_key(e.name), _key(e.name)), e.type) for e in result.entities if e.type not in _UNSCORED_TYPES
        ]
        typed_entities.add(found, expected)
        entities.add([name for name, _ in found], [name for name, _ in expected])

        labelled = [(r["from"], r["type"], r["to"]) for r in row.get("relations", ())]
        labelled += [(fact["subject"], fact["predicate"], fact["object"]) for fact in row.get("facts", ())]
        asserted = [(r.from_entity, r.relation_type, r.to_entity) for r in result.relations if not r.negated]
        wanted, given = _triples(labelled, names, ontology), _triples(asserted, names, ontology)
        relations.add(given, wanted)
        if mistakes:
            print(
                row["id"],
                "missed",
                [t for t in wanted if t not in given],
                "wrong",
                [t for t in given if t not in wanted],
            )
    print(f"entities            {entities}\nentities with type  {typed_entities}\nrelations           {relations}")


async def extract(rows: Sequence[Row], settings: Settings, *, as_conversation: bool) -> list[Findings]:
    """What the extraction agent would get from its back end, with the same context and batches."""
    groups: dict[object, list[tuple[int, Passage]]] = defaultdict(list)
    for index, row in enumerate(rows):
        fragment = Fragment.model_validate(
            {key: value for key, value in row.items() if key not in ("entities", "relations")}
        )
        group = groups[(fragment.group_id, fragment.conversation_id) if as_conversation else index]
        context = [passage.turn for _, passage in group[max(0, len(group) - DEPTH) :]]
        said_at = fragment.said_at(_NO_TIMESTAMP)
        turn = Turn(text=fragment.content, speaker=fragment.speaker, role=fragment.speaker_role, said_at=said_at)
        group.append((index, Passage(fragment, turn, context)))
    models = Models(settings)
    extractor = build_extractor(settings, models, load_ontology(settings.ontology))
    slots = asyncio.Semaphore(models.concurrency)
    results: dict[int, Findings] = {}

    async def run(batch: Sequence[tuple[int, Passage]]) -> None:
        async with slots:
            answers = await extractor.extract([passage for _, passage in batch])
        for (index, _), answer in zip(batch, answers, strict=True):
            if isinstance(answer, RecordError):
                print(f"row {index + 1} failed and counts as empty: {answer}", file=sys.stderr)
            results[index] = Findings() if isinstance(answer, RecordError) else answer

    size = settings.batch_size
    try:
        await asyncio.gather(*(run(g[at : at + size]) for g in groups.values() for at in range(0, len(g), size)))
    finally:
        await models.aclose()
    return [results[index] for index in range(len(rows))]


async def run_pipeline(rows: Sequence[Row], settings: Settings) -> None:
    async with DirectRunner(settings) as runner:
        for row in rows:
            await runner.send(Topic.FRAGMENTS, row)
        await runner.drain()


def _rows(path: Path, part: slice) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()][part]


def _arguments() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("file", type=Path)
    shared.add_argument("--ontology", type=Path, help="default: the configured one")
    shared.add_argument("--rows", default=":", metavar="FROM:TO", help="a slice of the file's rows")
    shared.add_argument("--mistakes", action="store_true", help="list each row's missed and wrong relations")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.extraction", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("documents", parents=[shared], help="rows of text, entities and relations (from, type, to)")
    conversation = commands.add_parser("conversation", parents=[shared], help="fragments, and a file of their labels")
    conversation.add_argument("labels", type=Path, help="rows of entities and facts (subject, predicate, object)")
    speed = commands.add_parser("speed", parents=[shared], help="fragments; loading the models is counted too")
    speed.add_argument("--pipeline", action="store_true", help="run every agent, not extraction alone")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    configure_logging("warning", "text")
    settings = load_settings(**({"ontology": arguments.ontology} if arguments.ontology else {}))
    part = slice(*(int(bound) if bound else None for bound in arguments.rows.split(":")))
    rows = _rows(arguments.file, part)
    started, results = time.perf_counter(), []
    if getattr(arguments, "pipeline", False):
        asyncio.run(run_pipeline(rows, settings))
    else:
        results = asyncio.run(extract(rows, settings, as_conversation=arguments.command != "documents"))
    seconds = time.perf_counter() - started
    print(f"model               {settings.model}")
    if arguments.command != "speed":
        labels = _rows(arguments.labels, part) if arguments.command == "conversation" else rows
        score(labels, results, load_ontology(settings.ontology), mistakes=arguments.mistakes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"speed               {len(rows) / seconds:.1f} rows a second ({len(rows)} rows, {time.process_time():.0f} s "
        f"of CPU)"
    )
    print(f"peak memory         {peak:.0f} MB")


if __name__ == "__main__":
    main()
