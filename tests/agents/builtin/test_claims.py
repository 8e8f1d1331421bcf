import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm allergic to peanuts and I hate cilantro.", ["Ines is allergic to peanuts.", "Ines hates cilantro."]),
        ("Bought a kayak and sold my bike.", ["Ines bought a kayak.", "Ines sold their bike."]),
        ("Sorry for the silence, but my cat was ill.", ["Ines's cat was ill."]),
        ("Paul got an offer, but he turned it down.", ["Paul got an offer.", "Paul turned the offer down."]),
        ("The deploy failed because the disk was full.", ["The deploy failed.", "The disk was full."]),
        ("Hey Paul! I've started pottery. What about you?", ["Ines has started pottery."]),
    ],
)
async def test_claims_are_atomic_and_stand_alone(extract, text, expected):
    assert [claim.content for claim in (await extract(text)).claims] == expected


@pytest.mark.parametrize(
    "text",
    [
        "ok, thanks",
        "Wow, that sounds amazing!",
        "You must be so proud.",
        "I totally agree.",
        "Do you keep bees?",
        "Check out this photo.",
        "It was huge.",
        "Descale the kettle monthly",
    ],
)
async def test_small_talk_questions_and_commands_claim_nothing(extract, text):
    findings = await extract(text)
    assert (findings.claims, findings.relations, findings.warnings) == ([], [], [])


async def test_a_claim_and_its_denial_differ_only_in_negated(extract):
    [said], [denied] = (await extract("I eat fish.")).claims, (await extract("I don't eat fish.")).claims
    assert [(c.subject, c.predicate, c.object, c.negated) for c in (said, denied)] == [
        ("Ines", "eats", "fish", False),
        ("Ines", "eats", "fish", True),
    ]
    assert denied.content == denied.raw_expression == "Ines does not eat fish."


async def test_a_guess_is_hedged(extract):
    [claim] = (await extract("I think the boiler is leaking.")).claims
    assert (claim.content, claim.hedged) == ("The boiler is leaking.", True)


async def test_a_claim_does_not_repeat_a_relation(extract):
    assert not (await extract("I have lived in Oslo since 2019.")).claims
    assert (await extract("I work at Orbel as a night porter.")).claims


async def test_an_event_is_dated_and_its_object_has_no_date(extract):
    [claim] = (await extract("I finished a marathon yesterday.")).claims
    assert (claim.claim_type, claim.object, f"{claim.valid_at:%F}") == ("Event", "a marathon", "2021-06-09")
