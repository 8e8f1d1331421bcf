"""What an assistant is told before any question."""

from tests.streams.stores.test_real_models import says
from tests.support.memory import claim, extraction

MEMORY = [
    claim("Ana", "VISITED", "Lima", "2025-07-01", modality="planned", hedged=True),
    claim("Ana", "VISITED", "Quito", "2025-01-01", modality="planned", hedged=True),
    claim("Ana", "LIVES_IN", "Graz"),
    claim("Ana", "LIVES_IN", "Linz", "2010-01-01", "2020-01-01"),
    claim("Ana", "LIKES", "jazz", hedged=True),
    says("Ana is allergic to bees."),
    says("Ana's locker is number nine.", pinned=True),
    says("Ana missed the bus.", "Event"),
    says("Answer Ana in German.", "Instruction"),
    says("Answer Ana in French.", "Instruction", status="superseded", ended=True),
]


async def test_it_has_what_stands_in_order_and_nothing_that_is_over_or_unsure(store):
    await store.add(*MEMORY, claim("Uma", "LIVES_IN", "Oslo", group_id="other"))
    profile = await store.searcher.profile("g", now="2025-06-01")
    assert [line.partition(" (")[0] for line in profile.context.splitlines()] == [
        "Standing instructions:",
        "- [current] Answer Ana in German.",
        "Pinned:",
        "- [current] Ana's locker is number nine.",
        "Lasting facts:",
        "- [current] Ana is allergic to bees.",
        "- [current] Ana lives in Graz",
        "Projects and plans:",
        "- [planned] Ana visited Lima",
    ]
    assert len(profile.hits) == 5


async def test_it_keeps_to_its_tokens(sqlite):
    await sqlite.add(*MEMORY)
    contexts = {tokens: (await sqlite.searcher.profile("g", tokens=tokens)).context for tokens in range(0, 90, 5)}
    assert all(len(context) <= 4 * tokens for tokens, context in contexts.items())
    assert "German" in contexts[25] and "Graz" not in contexts[25]
    assert (await sqlite.searcher.profile("nobody")).context == ""


async def test_standing_instructions_come_with_any_answer_but_are_no_answer_themselves(sqlite):
    await sqlite.add(*MEMORY, extraction("The rent is 900."))
    context = (await sqlite.search("rent")).context
    assert "German" in context and "French" not in context
    assert (await sqlite.search("zebra")).context == ""
