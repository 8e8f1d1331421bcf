"""Intake: stamps each record's origin and keys it by its group, whatever key its producer used."""

from factmill.agents.intake.agent import IntakeAgent, route

__all__ = ["IntakeAgent", "route"]
