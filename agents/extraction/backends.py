"""Chooses the extraction back end that the settings ask for."""

from factmill.agents.builtin.dater import BuiltinDater
from factmill.agents.builtin.extractor import BuiltinExtractor
from factmill.agents.config import AgentConfig
from factmill.agents.extraction.chunks import ChunkingExtractor
from factmill.agents.extraction.llm_extractor import LLMExtractor
from factmill.agents.extraction.passages import Extractor
from factmill.agents.models import Models
from factmill.schemas import Ontology


def build_extractor(config: AgentConfig, models: Models, ontology: Ontology) -> Extractor:
    if models.gateway:
        return ChunkingExtractor(LLMExtractor(models.gateway, ontology, config), config)
    return ChunkingExtractor(BuiltinExtractor(models.local, ontology, BuiltinDater(models.local, config)), config)
