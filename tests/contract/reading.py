"""Stands in for any extractor that uses context, and records all that it is shown."""

import asyncio
import re

import pytest

from factmill.agents.extraction.agent import ExtractionAgent
from factmill.schemas import ErrorCode, Evidence, ExtractedEntity, ExtractedRelation, Findings, RecordError

_STATEMENT = re.compile(r"(\w+) works at (\w+)")
_NAME = re.compile(r"Meet (\w+)")


class Reader:
    """ "She" is whoever the turn just before introduced with "Meet". "Perhaps" in that turn makes this one hedged."""

    def __init__(self):
        self.shown = []
        self.gates = {}

    def hold(self, word):
        self.gates[word] = asyncio.Event()
        return self.gates[word]

    def has_seen(self, word):
        return any(word in text for text in self.shown)

    async def work(self, tasks):
        texts = [" | ".join(turn.text for turn in (*task.context, task.turn)) for task in tasks]
        self.shown += texts
        for word, gate in list(self.gates.items()):
            if any(word in text for text in texts):
                await gate.wait()
        return [
            RecordError(ErrorCode.MODEL_UNAVAILABLE, "500") if "Crash" in text else self._read(task)
            for task, text in zip(tasks, texts, strict=True)
        ]

    def _read(self, task):
        before = task.context[-1].text if task.context else ""
        findings, met = Findings(), _NAME.search(before)
        for match in _STATEMENT.finditer(task.turn.text):
            if who := (met and met[1]) if match[1] == "She" else match[1]:
                evidence = [Evidence(start=match.start(), end=match.end(), quote=match[0])]
                findings.entities += [
                    ExtractedEntity(name=who, type="Person", evidence=evidence),
                    ExtractedEntity(name=match[2], type="Organization", evidence=evidence),
                ]
                triple = {"from_entity": who, "relation_type": "WORKS_AT", "to_entity": match[2]}
                sure = {"confidence": 0.9, "confidence_tier": "high", "hedged": "Perhaps" in before}
                findings.relations.append(ExtractedRelation(**triple, **sure, evidence=evidence))
        return findings


@pytest.fixture
def reader(monkeypatch):
    reader = Reader()
    monkeypatch.setattr(ExtractionAgent, "work", lambda _, tasks: reader.work(tasks))
    return reader
