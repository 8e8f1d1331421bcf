import random
from contextvars import ContextVar

from factmill import DirectRunner, Settings
from factmill.agents.claims.agent import ClaimsAgent
from factmill.agents.claims.judging.llm_judge import LLMJudge
from tests.support.outputs import values

EMPLOYERS = ["Orbel"] * 8 + ["Halden", "Norvik", "Kestrel", "Quillon"]


async def test_a_backlog_that_repeats_itself_is_judged_ahead_and_not_one_call_after_another(model, monkeypatch):
    is_settling, asked = ContextVar("is_settling", default=False), []
    settle, judge = ClaimsAgent.settle, LLMJudge.judge

    async def marked(*arguments):
        mark = is_settling.set(True)
        await settle(*arguments)
        is_settling.reset(mark)

    def noted(*arguments):
        asked.append("in order" if is_settling.get() else "ahead")
        return judge(*arguments)

    monkeypatch.setattr(ClaimsAgent, "settle", marked)
    monkeypatch.setattr(LLMJudge, "judge", noted)
    chance = random.Random(0)
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        for number in range(100):
            said = f"Ines works at {chance.choice(EMPLOYERS)}."
            await runner.send("fragments", {"id": f"t{number}", "content": said, "timestamp": "2025-03-03T09:00:00Z"})

        assert len(await values(runner, "receipts")) == 100
    assert set(asked) == {"ahead"}
