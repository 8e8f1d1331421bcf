"""Large claims and long timelines. Cost is counted in entries read, not in time."""

import asyncio
from datetime import date, timedelta

import pytest

from factmill.agents.core.records import Delivery
from factmill.agents.core.state import Layer, State
from factmill.schemas import Topic
from factmill.schemas.internal import Envelope, Outcome
from factmill.streams.runtime.settling import Settler
from tests.agents.claims.mill import claim, entity, lives, works

INES = entity("Ines")


class CountingStore(Layer):
    reads = 0

    def get(self, key):
        self.reads += 1
        return super().get(key)

    def between(self, low, high):
        for entry in super().between(low, high):
            self.reads += 1
            yield entry


def day(number):
    return str(date(2020, 1, 1) + timedelta(days=number))


HISTORIES = {
    "undated moves": lambda n: [lives("Ines", f"Town {n}")],
    "dated moves": lambda n: [lives("Ines", f"Town {n}", day(n))],
    "moves among three homes": lambda n: [lives("Ines", f"Town {n % 3}", day(n))],
    "leaving and arriving": lambda n: [
        lives("Ines", f"Town {n}", None, day(n)),
        lives("Ines", f"Town {n + 1}", day(n)),
    ],
    "an attribute": lambda n: [INES, claim(f"Ines weighs {n} kg", f"Ines|weighs|{n} kg", attribute="weight")],
    "a repeat that is sometimes dated": lambda n: [works("Ines", "Orbel", "2012" if n % 5 == 0 else None)],
}


@pytest.mark.parametrize("history", HISTORIES)
async def test_one_more_statement_costs_the_same_on_a_longer_timeline(mill, history):
    mill.store, totals = CountingStore(), []
    for number in range(100):
        await mill.say(*HISTORIES[history](number), said=day(number), speaker="Ines")
        totals.append(mill.store.reads)
    assert totals[99] - totals[89] <= 1.1 * (totals[69] - totals[59])


async def test_forgetting_all_of_a_claims_sources_publishes_one_tombstone(mill):
    for number in range(120):
        await mill.say(works("Ines", "Orbel"), id=str(number), source_id=str(number))
    before = len(mill.topics[Topic.CLAIMS])
    await mill.forget(*map(str, range(120)))
    assert [value for _, value in mill.topics[Topic.CLAIMS][before:]] == [None]
    assert (mill.receipts[-1]["status"], mill.tables) == ("RETRACTED", {"fragment"})


async def test_a_fragment_sent_again_just_after_its_withdrawal_is_kept(mill):
    await mill.say(works("Ines", "Orbel"), id="a")
    await mill.apply(mill.extraction(id="a", status="RETRACTED"))
    await mill.say(works("Ines", "Orbel"), id="a")
    assert mill.holding == ["WORKS_AT Orbel"]


async def test_a_claim_too_large_to_publish_fails_only_its_fragment(mill):
    mill.limit = 4000
    jobs = [works("Ines", f"Firm{number}") for number in range(250)]
    await mill.say(*jobs, claim("Ines said " + "no " * 1500), id="large")
    [letter] = mill.current(Topic.DEAD_LETTERS).values()
    assert (letter["error"]["error_code"], mill.claims) == ("TOO_LARGE", [])

    await mill.say(works("Bo", "Orbel"), id="next")
    await mill.forget("large")
    assert ([one["status"] for one in mill.receipts], mill.holding) == (["OK", "RETRACTED"], ["WORKS_AT Orbel"])


async def test_a_claim_that_outgrows_a_record_shows_less_of_its_provenance(mill):
    mill.limit = 4000
    for number in range(12):
        await mill.say(works("Ines", "Orbel", quote="word " * 100), id=str(number), source_id=str(number))
    [one] = mill.claims
    assert (one["source_count"], one["provenance"][-1]["fragment_id"], len(mill.receipts)) == (12, "11", 12)


def _planned(mill, draft, *items):
    extraction = mill.extraction(*items)
    value = Outcome(kind="extraction", extraction=extraction).model_dump_json().encode()
    job = mill.agent.read(Delivery("g", value, Envelope(version=1, origin=extraction.origin)))
    return job, mill.agent.plan(job, State(draft, mill.scope))


async def test_queued_fragments_are_judged_together_before_any_of_them_settles(mill):
    texts = ["Ines keeps bees", "Ines loves jazz", "Ines raises bees", "Ines adores jazz", "Ines raises bees"]
    draft = Layer(mill.store)
    jobs, tasks = zip(*(_planned(mill, draft, INES, claim(text)) for text in texts), strict=True)
    assert [task is not None for task in tasks] == [False, True, True, True, True]

    # Two calls at once, the later one finishing first or last as it may.
    [first, rest] = await asyncio.gather(mill.agent.work(tasks[1:2]), mill.agent.work(tasks[2:]))
    calls = len(mill.model.prompts)
    assert calls <= 2

    for job, answer in zip(jobs, [None, *first, *rest], strict=True):
        settled = await Settler(mill.agent, mill.store, lambda _: 10**6).settle(
            0, job.delivery, mill.scope, job, answer
        )
        mill.keep(settled)
    assert (sorted(len(one["provenance"]) for one in mill.claims), len(mill.model.prompts)) == ([2, 3], calls)


async def test_the_judge_is_not_shown_a_claim_whose_withdrawal_is_still_queued(mill):
    await mill.say(INES, claim("Ines keeps bees"), id="a")
    await mill.apply(mill.extraction(id="a", status="RETRACTED"))
    await mill.say(INES, claim("Ines raises bees"))
    assert (mill.judged, mill.holding) == ([], ["Ines raises bees"])
