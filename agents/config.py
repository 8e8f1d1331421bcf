"""The agents' settings. Each part is defined beside the code that reads it."""

from factmill.agents.backends.options import BackendOptions
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.llm.options import ModelOptions
from factmill.agents.temporal.options import DateOptions
from factmill.agents.text.redaction import RedactionOptions


class AgentConfig(ModelOptions, ExtractionOptions, DateOptions, ClaimOptions, RedactionOptions, BackendOptions):
    pass
