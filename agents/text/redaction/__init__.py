"""Masks secrets and personal details in text and in records, one `*` for each character."""

from factmill.agents.text.redaction.options import RedactionOptions
from factmill.agents.text.redaction.redactor import Redactor

__all__ = ["RedactionOptions", "Redactor"]
