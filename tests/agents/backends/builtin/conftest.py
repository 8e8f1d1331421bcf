from datetime import UTC, datetime

import pytest

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.extractor import BuiltinExtractor
from factmill.agents.config import AgentConfig
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.passages import Passage
from factmill.schemas import Fragment, default_ontology

SAID_AT = datetime(2021, 6, 10, 9, tzinfo=UTC)


def turn_of(speaker, text, said_at=SAID_AT):
    role = Fragment(content=text, speaker=speaker).speaker_role
    return Turn(text=text, speaker=speaker, role=role, said_at=said_at)


@pytest.fixture
def extract(local_models):
    """What `builtin` finds in a text. `earlier` holds the speaker and text of each turn before it."""

    async def run(text, *, speaker="Ines", earlier=(), ontology=None, said_at=SAID_AT, **fields):
        dater = BuiltinDater(local_models, AgentConfig())
        extractor = BuiltinExtractor(local_models, ontology or default_ontology(), dater)
        context = [turn_of(who, said) for who, said in earlier]
        turn = turn_of(speaker, text, said_at)
        [findings] = await extractor.extract([Passage(Fragment(content=text, **fields), turn, context)])
        return findings

    return run


@pytest.fixture
def relations(extract):
    """The same, as a set of lines such as "Ines WORKS_AT Orbel ended"."""

    async def run(text, **options):
        return {
            " ".join(
                [each.from_entity, each.relation_type, each.to_entity]
                + [flag for flag in ("ended", "negated", "hedged") if getattr(each, flag)]
            )
            for each in (await extract(text, **options)).relations
        }

    return run


@pytest.fixture
def statements(extract):
    """Relations and claims together, each followed by its flags and any modality other than "asserted"."""

    async def run(text, **options):
        findings = await extract(text, **options)
        items = [(f"{r.from_entity} {r.relation_type} {r.to_entity}", r) for r in findings.relations]
        return [
            " ".join(
                [words]
                + [flag for flag in ("ended", "negated", "hedged") if getattr(item, flag)]
                + [item.modality] * (item.modality != "asserted")
            )
            for words, item in [*items, *((claim.content, claim) for claim in findings.claims)]
        ]

    return run
