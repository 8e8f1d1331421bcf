"""The topics, by their names without a prefix."""

import re
from dataclasses import dataclass
from enum import StrEnum

__all__ = ["Topic"]


class Topic(StrEnum):
    """Iterating gives the built-in topics. An agent from another package adds its own with `input` and `output`."""

    FRAGMENTS = "fragments"
    FACTS = "facts"
    DOCUMENTS = "documents"
    LINKS = "links"

    EXTRACTIONS = "extractions"
    FACT_DATES = "fact-dates"
    DOCUMENT_IR = "document-ir"
    RELATIONSHIPS = "relationships"
    CLAIMS = "claims"
    ENTITIES = "entities"
    REJECTIONS = "rejections"
    RECEIPTS = "receipts"
    DEAD_LETTERS = "dead-letters"

    WORK_DOCUMENTS = "work.documents"
    WORK_FRAGMENTS = "work.fragments"
    WORK_FACTS = "work.facts"
    WORK_LINKS = "work.links"
    OUTCOMES = "outcomes"

    @classmethod
    def input(cls, name: str) -> "Topic":
        """Declares a topic that producers write to. Its agent reads `work`, which intake fills."""
        topic = _declare(name, _INPUT)
        _add(_WORK_PREFIX + name, _INTERNAL)
        return topic

    @classmethod
    def output(cls, name: str, *, compacted: bool = False) -> "Topic":
        """Declares a topic that an agent publishes to. Only a compacted one can forget before its retention ends."""
        return _declare(name, _COMPACTED if compacted else _OUTPUT)

    @classmethod
    def stage(cls, name: str) -> "Topic":
        """The topic that a dead letter names, even in a process that does not have its agent's package."""
        if name not in _ROLES and name.startswith(_WORK_PREFIX):
            cls.input(name.removeprefix(_WORK_PREFIX))
        return cls(name)

    @property
    def is_input(self) -> bool:
        return _ROLES[self] == _INPUT

    @property
    def is_internal(self) -> bool:
        return _ROLES[self] == _INTERNAL

    @property
    def is_compacted(self) -> bool:
        return _ROLES[self] == _COMPACTED

    @property
    def work(self) -> "Topic":
        """Of an input topic: the internal topic on which its records are keyed by group."""
        return Topic(_WORK_PREFIX + self)

    @property
    def source(self) -> "Topic | None":
        """Of a work topic: its input topic."""
        return Topic(self.removeprefix(_WORK_PREFIX)) if self.startswith(_WORK_PREFIX) else None


# Each input topic, and the internal topic on which its records are keyed by group.
WORK = {
    Topic.FRAGMENTS: Topic.WORK_FRAGMENTS,
    Topic.FACTS: Topic.WORK_FACTS,
    Topic.DOCUMENTS: Topic.WORK_DOCUMENTS,
    Topic.LINKS: Topic.WORK_LINKS,
}
INPUTS = tuple(WORK)
# In the order that records flow through them.
INTERNAL = (Topic.WORK_DOCUMENTS, Topic.WORK_FRAGMENTS, Topic.WORK_FACTS, Topic.WORK_LINKS, Topic.OUTCOMES)
OUTPUTS = tuple(topic for topic in Topic if topic not in INPUTS + INTERNAL)
COMPACTED = (Topic.CLAIMS, Topic.ENTITIES, Topic.REJECTIONS, Topic.DOCUMENT_IR, Topic.DEAD_LETTERS)

_WORK_PREFIX = "work."
_INPUT, _INTERNAL, _OUTPUT, _COMPACTED = "an input", "an internal topic", "an output", "a compacted output"
_ROLES: dict[str, str] = {
    **dict.fromkeys(INPUTS, _INPUT),
    **dict.fromkeys(INTERNAL, _INTERNAL),
    **dict.fromkeys(OUTPUTS, _OUTPUT),
    **dict.fromkeys(COMPACTED, _COMPACTED),
    # The workers' own, which no agent reads.
    **dict.fromkeys(("status", "set-aside", "spending"), _INTERNAL),
}


def _declare(name: str, role: str) -> Topic:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise ValueError(f"{name!r} cannot name a topic: use up to 40 lower-case letters, digits, - and _")
    return _add(name, role)


def _add(name: str, role: str) -> Topic:
    """Makes a value that `Topic(name)` finds but that is no member, so the published schemas stay as they are."""
    if (known := _ROLES.setdefault(name, role)) != role:
        raise ValueError(f"the topic {name!r} is already {known}")
    if name not in Topic._value2member_map_:
        topic = str.__new__(Topic, name)
        topic._name_, topic._value_ = name, name
        Topic._value2member_map_[name] = topic
    return Topic(name)


# Where replays and bulk loads queue, until their work topics have room.
BULK = _add("bulk", _INTERNAL)


@dataclass(frozen=True)
class Topology:
    """The topics of one pipeline: the built-in ones, and those of the agents that were added to it."""

    added_inputs: tuple[Topic, ...] = ()
    added_outputs: tuple[Topic, ...] = ()

    @property
    def inputs(self) -> tuple[Topic, ...]:
        return INPUTS + self.added_inputs

    @property
    def internal(self) -> tuple[Topic, ...]:
        """In the order that records flow through them."""
        return (BULK, *(topic.work for topic in self.added_inputs), *INTERNAL)

    @property
    def consumed(self) -> tuple[Topic, ...]:
        """Those that an agent reads. Each has a state topic."""
        return self.inputs + self.internal

    @property
    def outputs(self) -> tuple[Topic, ...]:
        return OUTPUTS + self.added_outputs


BUILT_IN = Topology()
