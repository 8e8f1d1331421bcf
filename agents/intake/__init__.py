"""Intake: stamps each record's origin and keys it by its group, whatever key its producer used."""

from factmill.agents.intake.agent import IntakeAgent, route
from factmill.agents.intake.bulk import BulkAgent, into_bulk_lane

__all__ = ["BulkAgent", "IntakeAgent", "into_bulk_lane", "route"]
