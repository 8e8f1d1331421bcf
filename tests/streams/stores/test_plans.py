"""How a plan reads, and the fact that it would replace."""

from datetime import datetime

import pytest

from factmill.agents.core import clock
from tests.support.memory import claim


@pytest.fixture
def states_at(sqlite, monkeypatch):
    async def states(moment):
        monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(f"{moment}T12:00:00Z"))
        return await sqlite.states()

    return states


@pytest.mark.parametrize("hedged", [True, False])
@pytest.mark.parametrize(
    ("start", "precision", "last", "after"),
    [
        ("2025-10-03", "day", "2025-10-03", "2025-10-04"),
        ("2025-10-01", "month", "2025-10-31", "2025-11-01"),
        ("2026-01-01", "year", "2026-12-31", "2027-01-01"),
    ],
)
async def test_a_plan_is_planned_until_its_date_has_passed(sqlite, states_at, hedged, start, precision, last, after):
    await sqlite.add(
        claim("Ines", "LIVES_IN", "Leipzig", start, modality="planned", hedged=hedged, precision=precision)
    )
    found = [(await states_at(day))["Leipzig"] for day in ("2025-04-01", last, after)]
    assert found == ["planned", "planned", "unconfirmed"]


async def test_what_a_plan_would_replace_is_uncertain_from_its_date(sqlite, states_at):
    plan = claim("Ines", "LIVES_IN", "Leipzig", "2025-10-03", modality="planned", hedged=True)
    home = claim("Ines", "LIVES_IN", "Graz", None, "2025-10-03", status="active", ended=False, superseded_by=plan.id)
    await sqlite.add(plan, home)
    found = [(await states_at(day))["Graz"] for day in ("2025-10-02", "2025-10-03", "2030-01-01")]
    assert found == ["current", "uncertain", "uncertain"]
    assert (await sqlite.states(on="2026-01-01"))["Graz"] == "uncertain"
    assert "[uncertain] Ines lives in Graz (planned to change 2025-10-03" in (await sqlite.search("Graz")).context
