import json
import re

import pytest

from factmill.agents.core.state import OUTLIVING
from factmill.schemas import Claim, Entity, RecordError
from factmill.streams.config.settings import Settings
from factmill.streams.curation import drafts
from factmill.streams.curation.records import fragment_fields
from factmill.streams.curation.snapshot import Snapshot
from factmill.streams.runners.direct import DirectRunner
from tests.support.fake_model import FakeModel
from tests.support.outputs import current, replay, values
from tests.support.replies import extraction


class Rewording(FakeModel):
    """Another model: it gives what the first calls relations as claims in free words."""

    async def complete(self, prompt, **options):
        def reworded(text):
            found = re.findall(r"(\w+) (lives|works) (?:in|at) (\w+)", text)
            facts = [
                {"text": f"{who} {verb} {at} {what}", "subject": who, "predicate": f"currently {verb}", "object": what}
                for who, verb, what in found
                for at in ["in" if verb == "lives" else "at"]
            ]
            return extraction.message(*facts, Person=[who for who, *_ in found], Concept=[what for *_, what in found])

        texts = extraction.texts(prompt)
        return extraction.reply(*map(reworded, texts)) if texts else await super().complete(prompt, **options)


class Memory:
    def __init__(self, model=None):
        self.model = model or FakeModel()
        self.runner = DirectRunner(Settings(model="openai:fake"), self.model)
        self.sent = []

    async def send(self, fragment):
        self.sent.append(fragment)
        await self.runner.send("fragments", fragment)
        await self.runner.drain()
        assert not await values(self.runner, "dead-letters")

    async def say(self, *texts, **fields):
        for text in texts:
            at = len(self.sent) + 1
            said = {"id": f"t{at}", "group_id": "g", "speaker": "Ann", "timestamp": f"2025-03-{at:02}T09:00:00Z"}
            await self.send(said | ({"content": text} if isinstance(text, str) else text) | fields)

    async def snapshot(self):
        memory = Snapshot("g")
        for topic, kind in (("claims", Claim), ("entities", Entity)):
            for key, value in (await current(self.runner, topic)).items():
                memory.apply(key, kind.model_validate(value))
        return memory

    async def curate(self, action, *arguments):
        await self.send(fields := fragment_fields(action(await self.snapshot(), *arguments), "g", "sam", None))
        return fields["id"]

    async def forget(self, **names):
        await self.send({"op": "retract", "group_id": "g"} | names)

    async def claims(self):
        return sorted(f"{one.subject} {one.object} {one.status}" for one in (await self.snapshot()).claims.values())

    async def people(self):
        standing = (one for one in (await self.snapshot()).entities.values() if not one.merged_into)
        return sorted((one.name, *one.aliases) for one in standing if one.type == "Person")

    async def in_a_second_pipeline(self, model=None, order=1):
        other = Memory(model)
        async with other.runner:
            for fragment in self.sent[::order]:
                await other.send(fragment)
            return await other.claims()


@pytest.fixture
async def memory():
    memory = Memory()
    async with memory.runner:
        yield memory


def lives(name, city):
    return {"asserted": {"triples": [{"subject": name, "predicate": "LIVES_IN", "object": city}]}}


def right(**changes):
    return changes


MOVES = "Ines lives in Graz.", "Ines lives in Linz. Ines works at Orbel."
SAID = ["Ines Graz superseded", "Ines Linz active", "Ines Orbel active"]
CASES = {
    "reject": (MOVES, (drafts.reject, "Linz"), ["Ines Graz active", "Ines Orbel active"]),
    "correct": (
        MOVES,
        (drafts.correct, "Linz", right(object="Lienz")),
        ["Ines Graz superseded", "Ines Lienz active", "Ines Orbel active"],
    ),
    "correct the past": (MOVES, (drafts.correct, "Graz", right(object="Gratz")), ["Ines Gratz superseded", *SAID[1:]]),
    "correct the subject": (
        MOVES,
        (drafts.correct, "Linz", right(subject="Omar")),
        ["Ines Graz active", "Ines Orbel active", "Omar Linz active"],
    ),
    "pin": (MOVES, (drafts.pin, "Graz"), ["Ines Graz active", "Ines Linz superseded", "Ines Orbel active"]),
    "merge": (
        ("Bob lives in Graz.", "Robert lives in Linz."),
        (drafts.merge, "bob", "Robert"),
        ["Robert Graz superseded", "Robert Linz active"],
    ),
    "split a name": (
        (lives("Oskar Ilves", "Graz"), "Oskar lives in Linz."),
        (drafts.split, "Oskar Ilves", "Oskar", []),
        ["Oskar Ilves Graz active", "Oskar Linz active"],
    ),
    "split a fragment": (
        ("Alex lives in Graz.", "Alex lives in Linz.", "Alex works at Orbel."),
        (drafts.split, "Alex", None, ["t2"]),
        ["Alex Graz active", "Alex Linz active", "Alex Orbel active"],
    ),
}


@pytest.mark.parametrize("case", CASES)
async def test_a_curation_survives_replay_and_a_second_pipeline_and_can_be_undone(memory, case):
    said, curation, expected = CASES[case]
    await memory.say(*said)
    before, people, calls = await memory.claims(), await memory.people(), len(memory.model.prompts)

    id = await memory.curate(*curation)
    assert await memory.claims() == expected != before
    await replay(memory.runner, "fragments")
    assert await memory.claims() == expected
    assert len(memory.model.prompts) == calls
    assert await memory.in_a_second_pipeline() == expected
    assert await memory.in_a_second_pipeline(order=-1) == expected

    await memory.forget(id=id)
    assert (await memory.claims(), await memory.people()) == (before, people)


@pytest.mark.parametrize("case", ["reject", "correct", "merge", "split a fragment"])
async def test_a_curation_survives_another_models_wording(memory, case):
    said, curation, expected = CASES[case]
    await memory.say(*said)
    await memory.curate(*curation)
    reworded = await memory.in_a_second_pipeline(Rewording())
    assert [one.rpartition(" ")[0] for one in reworded] == [one.rpartition(" ")[0] for one in expected]


async def test_a_rejection_covers_repeats_but_not_a_later_time_or_another_person(memory):
    await memory.say(*MOVES)
    await memory.curate(drafts.reject, "Linz")
    await memory.say("Ines lives in Linz.", "Omar lives in Linz.")
    assert await memory.claims() == ["Ines Graz active", "Ines Orbel active", "Omar Linz active"]
    await memory.say("Ines lives in Linz since 2026.", timestamp="2026-05-01T09:00:00Z")
    assert "Ines Linz active" in await memory.claims()


async def test_a_correction_is_attributed_and_later_news_supersedes_it(memory):
    await memory.say("Ines works at Orbel since 2019.", "Ines lives in Graz.")
    await memory.curate(drafts.correct, "Orbel", right(valid_at="2018-02-03"))
    await memory.curate(drafts.correct, "Graz", right(object="Linz"))
    job = (await memory.snapshot()).claim("Orbel")
    assert (str(job.valid_at.date()), job.precision) == ("2018-02-03", "day")
    assert [(one.speaker, one.source_id) for one in job.provenance] == [("sam", "curator:sam")]

    await memory.curate(drafts.correct, "Linz", right(object="Graz"))
    await memory.say("Ines lives in Porto.")
    assert await memory.claims() == ["Ines Graz superseded", "Ines Orbel active", "Ines Porto active"]


async def test_a_correction_stays_with_its_namesake(memory):
    await memory.say("My brother Alex lives in Graz.", "My neighbour Alex lives in Linz.")
    wrong = (await memory.snapshot()).claim("Linz")
    await memory.curate(drafts.correct, "Linz", right(object="Lienz"))
    assert (await memory.snapshot()).claim("Lienz").subject_id == wrong.subject_id
    assert {"Alex Graz active", "Alex Lienz active"} <= set(await memory.claims())


async def test_a_pinned_claim_outlasts_whatever_is_said(memory):
    await memory.say("Ines lives in Graz.")
    await memory.curate(drafts.pin, "Graz")
    await memory.say("Ines lives in Linz.", "Ines lives in Graz.", "Ines lives in Graz until 2024.")
    await memory.say("Ines lives in Porto.")
    assert [one for one in await memory.claims() if one.endswith("active")] == ["Ines Graz active"]
    assert [one.tier for one in (await memory.snapshot()).claims.values() if one.pinned] == ["persistent"]


async def test_merges_chain_and_the_latest_curation_of_a_name_wins(memory):
    await memory.say("Bob lives in Graz.", "Rob works at Orbel.", "Robert keeps bees.")
    await memory.curate(drafts.merge, "Bob", "Rob")
    second = await memory.curate(drafts.merge, "Rob", "Robert")
    assert await memory.people() == [("Robert", "Bob", "Rob")]
    await memory.forget(id=second)
    assert await memory.people() == [("Rob", "Bob"), ("Robert",)]
    await memory.curate(drafts.split, "Rob", "Bob", [])
    assert await memory.people() == [("Bob",), ("Rob",), ("Robert",)]
    await memory.curate(drafts.merge, "Bob", "Robert")
    assert await memory.people() == [("Rob",), ("Robert", "Bob")]


@pytest.mark.parametrize("case", CASES)
async def test_forgetting_the_speaker_leaves_no_word_in_any_curation(memory, case):
    said, curation, _ = CASES[case]
    await memory.say(*said)
    await memory.curate(*curation)
    await memory.forget(speaker_id="Ann")
    assert (await memory.claims(), await memory.people()) == ([], [])
    latest = {one["fragment_id"]: one for one in await values(memory.runner, "extractions")}
    assert not re.search("Ines|Linz|Lienz|Gra|Bob|Robert|Oskar|Alex", json.dumps(latest))


@pytest.mark.parametrize("case", [case for case in CASES if not case.startswith("correct")])
async def test_a_curation_goes_with_the_last_turn_that_it_is_about_and_no_sooner(memory, case):
    said, curation, claims = CASES[case]
    await memory.say(*said, "Zed keeps bees.")
    name = await memory.curate(*curation)

    async def status():
        return [one["status"] for one in await values(memory.runner, "extractions") if one["fragment_id"] == name][-1]

    await memory.forget(id=f"t{len(said) + 1}")
    assert (await status(), await memory.claims()) == ("OK", claims)
    for number in range(len(said)):
        await memory.forget(id=f"t{number + 1}")
    assert await status() == "RETRACTED"
    left = [key for layer in memory.runner.state.values() for key in layer.changes]
    assert all(any(table in key for table in OUTLIVING) for key in left)


async def test_a_rejection_outlasts_its_source_while_it_holds_back_a_repeat(memory):
    await memory.say("Ines lives in Linz.")
    await memory.curate(drafts.reject, "Linz")
    await memory.say("Ines lives in Linz.")
    await memory.forget(id="t1")
    assert await memory.claims() == []


@pytest.mark.parametrize(
    ("curation", "cause"),
    [
        ((drafts.reject, "Porto"), "claim: nothing in the group 'g' matches 'Porto'"),
        ((drafts.pin, "Ines"), "claim: 'Ines' has 3 matches; give the id of one"),
        ((drafts.merge, "Iness", "Ines"), "entity: the group 'g' has no entity 'Iness'; did you mean 'Ines'?"),
        ((drafts.merge, "Ines", "INES"), "are already one entity"),
        ((drafts.merge, "c-1", "c-2"), "different external ids never merge"),
        ((drafts.split, "Ines", "Nessa", []), "name: 'Ines' is not called 'Nessa'"),
        ((drafts.split, "Ines", None, ["t9"]), "fragments: no claim about 'Ines' comes from 't9'"),
        ((drafts.split, "Ines", None, []), "name: give one of"),
        ((drafts.correct, "Linz", right(object="Linz")), "that differs from the claim's"),
    ],
)
async def test_a_curation_that_names_nothing_says_so(memory, curation, cause):
    customers = [{"type": "Person", "name": "Omar", "id": id} for id in ("c-1", "c-2")]
    await memory.say(*MOVES, {"asserted": {"entities": customers}})
    with pytest.raises(RecordError, match=re.escape(cause)):
        await memory.curate(*curation)


async def test_a_malformed_curation_is_a_dead_letter_that_names_the_field(memory):
    await memory.runner.send("fragments", {"curation": {"action": "merge", "by": "sam", "entity": {"id": "Bob"}}})
    [letter] = await values(memory.runner, "dead-letters")
    assert letter["error"]["message"].startswith("curation.entity.id: ")
