"""The pipeline's whole shape, and the only place that gives an agent its back end.

fragments ─► intake ─────────────────┬─► work ─► extraction ─► outcomes ─► claims ─► claims, entities, receipts
documents ─► intake ─► documents ────┘               └─► extractions
                           └─► document-ir
facts ─────► intake ─► work ─► dates ─► fact-dates
links ─────► intake ─► work ─► links ─► relationships
any agent ─► dead-letters
"""

from functools import cache
from typing import TypeVar, cast

from factmill.agents.backends.asserted.extractor import AssertedExtractor
from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.extractor import BuiltinExtractor
from factmill.agents.backends.builtin.judge import BuiltinJudge
from factmill.agents.backends.builtin.linker import BuiltinLinker
from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.models import Models
from factmill.agents.backends.verifier import LocalVerifier
from factmill.agents.claims.agent import ClaimsAgent
from factmill.agents.claims.judging.judge import Judge
from factmill.agents.claims.judging.llm_judge import LLMJudge
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.judging.trial import OnTrial
from factmill.agents.config import AgentConfig
from factmill.agents.core.contract import AnyAgent
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.plugins import load_plugin
from factmill.agents.dates.agent import DatesAgent
from factmill.agents.dates.llm_dater import LLMDater
from factmill.agents.documents.agent import DocumentsAgent
from factmill.agents.extraction.agent import ExtractionAgent
from factmill.agents.extraction.chunks import ChunkingExtractor
from factmill.agents.extraction.llm_extractor import LLMExtractor
from factmill.agents.extraction.passages import Extractor
from factmill.agents.intake import IntakeAgent
from factmill.agents.links.agent import LinksAgent
from factmill.agents.links.linking import Linker
from factmill.agents.links.llm_linker import LLMLinker
from factmill.agents.temporal.dating import Dater
from factmill.agents.text.ontology_file import load_ontology
from factmill.agents.text.redaction import Redactor
from factmill.schemas import Ontology
from factmill.schemas.topics import INPUTS

BackendT = TypeVar("BackendT")


def build_agents(config: AgentConfig, models: Models) -> list[AnyAgent]:
    """Every agent, upstream first. None loads a model before its first record."""
    ontology = load_ontology(config.ontology)
    batch_size, concurrency = config.batch_size, models.concurrency
    extractor = build_extractor(config, models, ontology)
    redactor = Redactor(config)
    agents: list[AnyAgent] = [
        *(IntakeAgent(topic) for topic in INPUTS),
        DocumentsAgent(max_text_length=config.max_text_length, batch_size=batch_size),
        ExtractionAgent(extractor, config, redactor, batch_size=batch_size, concurrency=concurrency),
        DatesAgent(build_dater(config, models), batch_size=batch_size, concurrency=concurrency),
        LinksAgent(build_linker(models), concurrency=concurrency),
        build_claims_agent(config, models, ontology),
    ]
    for agent in agents:
        agent.redact = redactor.delivery if agent.topic in INPUTS else redactor.resent
        if models.gateway and isinstance(agent, ExtractionAgent | DatesAgent | LinksAgent):
            agent.gate = models.gateway.gate
    return agents


def build_claims_agent(config: AgentConfig, models: Models, ontology: Ontology) -> ClaimsAgent:
    judge = _or_plugin("judges", config.judge, build_judge(models))
    return ClaimsAgent(judge, build_embedder(config, models), config, ontology, concurrency=models.concurrency)


def build_extractor(config: AgentConfig, models: Models, ontology: Ontology) -> Extractor:
    extractor: Extractor
    if models.gateway:
        is_checked = models.is_small if config.check_meaning is None else config.check_meaning
        verifier = LocalVerifier(models.local) if is_checked else None
        extractor = LLMExtractor(models.gateway, ontology, config, config, verifier, is_small=models.is_small)
    else:
        extractor = BuiltinExtractor(models.local, ontology, BuiltinDater(models.local, config))
    extractor = ChunkingExtractor(_or_plugin("extractors", config.extractor, extractor, ontology), config)
    return AssertedExtractor(extractor, ontology)


def build_dater(config: AgentConfig, models: Models) -> Dater:
    return LLMDater(models.gateway, config) if models.gateway else BuiltinDater(models.local, config)


def build_linker(models: Models) -> Linker:
    return LLMLinker(models.gateway) if models.gateway else BuiltinLinker(models.local)


def build_judge(models: Models) -> Judge:
    if not models.gateway:
        return BuiltinJudge(models.local)
    judge = LLMJudge(models.gateway)
    return OnTrial(judge, BuiltinJudge(models.local)) if models.is_small else judge


def build_embedder(config: AgentConfig, models: Models) -> Embedder:
    return _or_plugin("embedders", config.embedder, LocalEmbedder(models.local, config.embedding_model))


def _or_plugin(kind: str, name: str | None, usual: BackendT, *arguments: object) -> BackendT:
    """A plug-in is given the usual back end, so that it can add to it as well as replace it."""
    return cast(BackendT, load_plugin(f"factmill.{kind}", name)(usual, *arguments)) if name else usual


class ClaimMatcher(Matcher):
    """Compares claims outside the pipeline. Without `models` it uses local ones, which all such matchers share."""

    def __init__(self, models: Models | None = None) -> None:
        super().__init__(build_judge(models) if models else BuiltinJudge(_shared_local_models()))


@cache
def _shared_local_models() -> LocalModels:
    return LocalModels()
