"""Documents as intermediate representation (IR): normalised text, its blocks, and the way back to the raw text."""

from factmill.agents.documents.ir.builder import IrBuilder
from factmill.agents.documents.ir.outline import Outline, Part
from factmill.agents.documents.ir.own_readers import register_reader
from factmill.agents.documents.ir.validator import IrValidationError, IrValidator

__all__ = ["IrBuilder", "IrValidationError", "IrValidator", "Outline", "Part", "register_reader"]
