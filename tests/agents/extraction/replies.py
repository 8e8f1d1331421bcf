"""Runs a written reply through the checks."""

from datetime import UTC, datetime

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.grounding import Grounding
from factmill.agents.extraction.passages import Passage
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Fragment, default_ontology
from tests.support.replies.extraction import message, reply

SAID_AT = datetime(2025, 5, 12, 9, tzinfo=UTC)


def said(text, *before, by="Ann", **fields):
    """`before` are the earlier turns, which are Bea's."""
    context = [Turn(text=earlier, speaker="Bea", said_at=SAID_AT) for earlier in before]
    return Passage(Fragment(content=text, **fields), Turn(text=text, speaker=by, said_at=SAID_AT), context)


def read(passages, *messages, ontology=None, **options):
    return Grounding(ontology or default_ontology(), DateOptions()).read(reply(*messages), passages, **options)


def found_in(passage, *facts, ontology=None, **names):
    passage = said(passage) if isinstance(passage, str) else passage
    return read([passage], message(*facts, **names), ontology=ontology)[0]


def triples(findings):
    return [(one.from_entity, one.relation_type, one.to_entity) for one in findings.relations]


def reasons(findings):
    return [item.reason for item in findings.rejected]


def flags(statement):
    """What it has of negated, hedged and ended, and its modality unless that is asserted."""
    named = {name for name in ("negated", "hedged", "ended") if getattr(statement, name)}
    return named | {statement.modality} - {"asserted"}


def days(statement):
    return tuple(day and day.date().isoformat() for day in (statement.valid_at, statement.invalid_at))
