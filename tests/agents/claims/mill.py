"""Drives the claims agent alone, with extractions made by hand, and keeps what a graph builder would."""

import json
from datetime import UTC, datetime, timedelta

from factmill.agents.backends.models import Models
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import Layer, State
from factmill.agents.pipeline import build_claims_agent
from factmill.schemas import Extraction, Origin, Retraction, Topic, default_ontology, digest
from factmill.schemas.internal import Envelope, Outcome
from factmill.streams.config.settings import Settings
from factmill.streams.runtime.settling import Settler
from tests.support.fake_model import FakeModel
from tests.support.replies import judge

START = datetime(2026, 1, 1, tzinfo=UTC)


def when(text):
    return datetime.fromisoformat(text + "-01-01"[len(text) - 4 :]).replace(tzinfo=UTC) if text else None


def _dated(start, end, fields):
    precision = {4: "year", 7: "month", 10: "day"}.get(len(start or end or ""), "unknown")
    return {"valid_at": when(start), "invalid_at": when(end), "precision": precision, "confidence": 0.9} | fields


def relation(subject, kind, target, start=None, end=None, *, quote=None, **fields):
    evidence = [{"start": 0, "end": len(quote), "quote": quote}] if quote else []
    given = {"from_entity": subject, "relation_type": kind, "to_entity": target, "evidence": evidence}
    return given | _dated(start, end, fields)


def works(subject, target, *dates, **fields):
    return relation(subject, "WORKS_AT", target, *dates, **fields)


def lives(subject, target, *dates, **fields):
    return relation(subject, "LIVES_IN", target, *dates, **fields)


def claim(content, triple="||", start=None, end=None, **fields):
    parts = dict(zip(("subject", "predicate", "object"), triple.split("|"), strict=True))
    return {"content": content} | parts | _dated(start, end, fields)


def said_of(triple, *dates, **fields):
    """A claim whose sentence is its triple."""
    return claim(fields.pop("content", " ".join(filter(None, triple.split("|"))) + "."), triple, *dates, **fields)


def entity(name, kind="Person", *aliases):
    return {"name": name, "type": kind, "aliases": list(aliases)}


class Mill:
    def __init__(self, *, local_models=None, scope="scope", most=6, least_similarity=0.35, **settings):
        """With `local_models` the judge is the built-in one."""
        self.model = FakeModel()
        self.local_models = local_models
        self.settings = settings
        self.scope = scope
        self.nearness = most, least_similarity
        self.store = Layer()
        self.limit = 8_000_000
        self.topics = {topic: [] for topic in Topic}
        self.steps = []
        self.sent = {}
        self._offset = 0
        self.restart()

    @classmethod
    def restored(cls, path):
        """From a file of the extractions that an earlier version read, and the records and state that it made."""
        mill = cls()
        for kind, key, value in map(json.loads, path.read_text().splitlines()):
            if kind == "state":
                mill.store.changes[key] = value.encode()
            elif kind == "extraction":
                mill.sent[key] = Extraction.model_validate(value)
                mill.origin()
            else:
                mill.topics[Topic(kind)].append((key, value))
        return mill

    def rules(self, verdicts):
        """From now on the judge gives these verdicts, each keyed by a word of the earlier and of the later sentence."""

        def verdict(a, b):
            found = (does for (first, second), does in verdicts.items() if first in a and second in b)
            return next(found, None) or judge.verdict(a, b)

        async def complete(prompt, **_):
            self.model.prompts.append(prompt)
            return judge.reply(prompt, verdict)

        self.model.complete = complete
        return self

    def restart(self, **settings):
        """A new agent over the same state."""
        config = Settings(**{"model": "builtin" if self.local_models else "openai:fake"} | self.settings | settings)
        models = Models(config, None if self.local_models else self.model)
        models.local = self.local_models or models.local
        self.agent = build_claims_agent(config, models, default_ontology())
        self.agent.candidates.most, self.agent.candidates.least_similarity = self.nearness

    def origin(self):
        self._offset += 1
        return Origin(topic="fragments", partition=0, offset=self._offset, time=START + timedelta(seconds=self._offset))

    def extraction(self, *items, id=None, said=None, **fields):
        origin = self.origin()
        id = id or f"f{origin.offset}"
        revision = self.sent[id].revision + 1 if id in self.sent else 1
        self.sent[id] = Extraction(
            id=digest(id, revision),
            fragment_id=id,
            group_id="g",
            revision=revision,
            origin=origin,
            said_at=when(said) or origin.time,
            entities=[item for item in items if "name" in item],
            relations=[item for item in items if "relation_type" in item],
            claims=[item for item in items if "content" in item],
            **{"content": repr(items)} | fields,
        )
        return self.sent[id]

    async def say(self, *items, **fields):
        """Applies a new fragment, or the next revision of the one with this `id`, and returns the receipt."""
        await self.apply(self.extraction(*items, **fields))
        return self.receipts[-1] if self.receipts else None

    async def apply(self, extraction, **envelope):
        await self.deliver(Outcome(kind="extraction", extraction=extraction), extraction.origin, **envelope)

    async def repeat(self, id):
        await self.deliver(Outcome(kind="duplicate", fragment_id=id), self.origin())
        return self.receipts[-1]

    async def forget(self, *ids, retraction=None, **envelope):
        for id in ids:
            await self.apply(self.extraction(id=id, status="RETRACTED", content=""))
        retraction = retraction or Retraction(id=ids[0])
        outcome = Outcome(kind="retraction", retraction=retraction, retracted=len(ids))
        await self.deliver(outcome, self.origin(), **envelope)

    async def deliver(self, outcome, origin, *, between_steps=None, **envelope):
        value = outcome if isinstance(outcome, bytes) else outcome.model_dump_json().encode()
        delivery = Delivery("g", value, Envelope(version=1, origin=origin, **envelope))
        job = self.agent.read(delivery)
        task = self.agent.plan(job, State(Layer(self.store), self.scope))
        [answer] = await self.agent.work([task]) if task else [None]
        for _ in range(2000):
            settler = Settler(self.agent, self.store, lambda topic: self.limit if topic is Topic.CLAIMS else 8_000_000)
            settled = await settler.settle(0, delivery, self.scope, job, answer)
            self.keep(settled)
            if settled.finished:
                return
            if between_steps:
                between_steps()
        raise AssertionError(f"it never finishes: {settled.changes}")

    def keep(self, settled):
        assert settled.failure != "INTERNAL", settled.outputs
        self.steps.append(len(settled.changes) + len(settled.outputs))
        for key, stored in settled.changes.items():
            self.store.changes[key] = stored
            if stored is None:
                del self.store.changes[key]
        for output in settled.outputs:
            self.topics[output.topic].append((output.key.decode(), output.value and json.loads(output.value)))

    def current(self, topic):
        return {key: value for key, value in dict(self.topics[topic]).items() if value}

    @property
    def claims(self):
        return list(self.current(Topic.CLAIMS).values())

    @property
    def entities(self):
        """Those that stand for themselves, by name."""
        return {one["name"]: one for one in self.current(Topic.ENTITIES).values() if not one["merged_into"]}

    @property
    def receipts(self):
        return [value for _, value in self.topics[Topic.RECEIPTS]]

    @property
    def timeline(self):
        return sorted(
            (one["object"], (one["valid_at"] or "")[:10], (one["invalid_at"] or "")[:10], one["status"])
            for one in self.claims
        )

    @property
    def holding(self):
        """The claims that a reader takes to be true, as their triples or else their sentences."""
        true = (one for one in self.claims if one["status"] == "active" and not (one["negated"] or one["hedged"]))
        return sorted(
            f"{one['predicate']} {one['object']}".strip() if one["predicate"] else one["raw_expression"] for one in true
        )

    @property
    def judged(self):
        return [pair for prompt in self.model.prompts for pair in judge.pairs(prompt)]

    @property
    def tables(self):
        return {key.split("/")[1] for key in self.store.changes} - {"version"}

    def holds(self, word):
        compacted = [self.current(topic) for topic in (Topic.CLAIMS, Topic.ENTITIES, Topic.DEAD_LETTERS)]
        return word.lower() in f"{dict(self.store.changes)} {compacted}".lower()
