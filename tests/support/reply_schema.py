"""The schema of one fragment's reply, with the default ontology and settings."""

from factmill.agents.extraction.reply_form import ReplyForm
from factmill.schemas import default_ontology

REPLY_SCHEMA = ReplyForm(default_ontology()).schema(1)
