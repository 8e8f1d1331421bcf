"""The pipeline's whole shape.

fragments ─► intake ─────────────────┬─► work ─► extraction ─► outcomes ─► claims ─► claims, entities, receipts
documents ─► intake ─► documents ────┘               └─► extractions
                           └─► document-ir
facts ─────► intake ─► work ─► dates ─► fact-dates
links ─────► intake ─► work ─► links ─► relationships
any agent ─► dead-letters
"""

from factmill.agents.claims.agent import ClaimsAgent
from factmill.agents.config import AgentConfig
from factmill.agents.contract import AnyAgent
from factmill.agents.dates.agent import DatesAgent
from factmill.agents.documents.agent import DocumentsAgent
from factmill.agents.extraction.agent import ExtractionAgent
from factmill.agents.intake import IntakeAgent
from factmill.agents.links.agent import LinksAgent
from factmill.agents.models import Models
from factmill.agents.ontology_file import load_ontology
from factmill.schemas.topics import INPUTS


def build_agents(config: AgentConfig, models: Models) -> list[AnyAgent]:
    """Every agent, upstream first. None loads a model before its first record."""
    ontology = load_ontology(config.ontology)
    return [
        *(IntakeAgent(topic) for topic in INPUTS),
        DocumentsAgent(config),
        ExtractionAgent(config, models, ontology),
        DatesAgent(config, models),
        LinksAgent(models),
        ClaimsAgent(config, models, ontology),
    ]
