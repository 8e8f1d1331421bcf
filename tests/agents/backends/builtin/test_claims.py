import unicodedata

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm allergic to peanuts and I hate cilantro.", ["Ines is allergic to peanuts.", "Ines hates cilantro."]),
        ("Bought a kayak and sold my bike.", ["Ines bought a kayak.", "Ines sold their bike."]),
        ("Sorry for the silence, but my cat was ill.", ["Ines's cat was ill."]),
        ("Paul got an offer, but he turned it down.", ["Paul got an offer.", "Paul turned the offer down."]),
        ("The deploy failed because the disk was full.", ["The deploy failed.", "The disk was full."]),
        ("The basic plan costs 9 euros a month.", ["The basic plan costs 9 euros a month."]),
        ("Correction, the audit covers 21 shops.", ["The audit covers 21 shops."]),
        ("After the layoffs the firm has 18 staff.", ["After the layoffs the firm has 18 staff."]),
        ("My desk's on the seventh floor.", ["Ines's desk is on the seventh floor."]),
        ("The grant report deadline is 7 October.", ["The grant report deadline is 7 October."]),
        ("My fiancee hates surprises, keep that in mind.", ["Ines's fiancee hates surprises."]),
        ("I am a freelancer.", ["Ines is a freelancer."]),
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
        "A lot has changed since spring.",
        "I'm driving there next week.",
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


@pytest.mark.parametrize("text", ["I got something wrong earlier.", "Sorry, I misspoke.", "I was mistaken."])
async def test_remarks_on_the_conversation_claim_nothing(extract, text):
    assert (await extract(text)).claims == []


async def test_a_mistake_outside_the_conversation_is_a_claim(extract):
    assert len((await extract("I made a mistake on my tax return.")).claims) == 1


@pytest.mark.parametrize("period", ["between March and August 2020", "from May to July 2019", "from 2015 to 2018"])
async def test_a_closing_period_leaves_the_object_whole(extract, period):
    [claim] = (await extract(f"I kept bees {period}.")).claims
    assert claim.object == "bees"


async def test_a_milestone_is_the_subject_and_not_its_owner(extract):
    [claim] = (await extract("First week at Orbel is done.")).claims
    assert claim.subject == "Ines's first week at Orbel"


async def test_decomposed_text_gives_the_same_items_with_evidence_as_written(extract):
    text = "Zoë Müller works at Société Générale in Zürich. She runs a café."
    decomposed = unicodedata.normalize("NFD", text)
    expected, found = await extract(text), await extract(decomposed)
    assert expected.relations and expected.claims
    for kind in ("entities", "relations", "claims"):
        for one, other in zip(getattr(expected, kind), getattr(found, kind), strict=True):
            assert one.model_dump(exclude={"evidence"}) == other.model_dump(exclude={"evidence"})
            quotes = [unicodedata.normalize("NFD", each.quote) for each in one.evidence]
            assert quotes == [each.quote for each in other.evidence]
            assert quotes == [decomposed[each.start : each.end] for each in other.evidence]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My wife and I sold our flat.", "Ines and their wife sold their flat."),
        ("I really love the guitar I bought, haha.", "Ines loves the guitar they bought."),
        ("I know C#.", "Ines knows C#."),
        ("I left my IT job.", "Ines left their IT job."),
        ("I visited a salt mine.", "Ines visited a salt mine."),
    ],
)
async def test_a_claim_reads_as_a_person_would_write_it(extract, text, expected):
    assert [claim.content for claim in (await extract(text)).claims] == [expected]


async def test_a_chatty_turn_gives_its_fact_alone(extract):
    text = "Family is everything! I'm so stoked. I passed my driving test on Monday. Hard work pays off. Gotta go!"
    assert [claim.content for claim in (await extract(text)).claims] == [
        "Ines passed their driving test on 2021-06-07."
    ]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Where did you grow up?", "In Dundee.", "Ines grew up in Dundee."),
        ("Where did you work?", "At Orbel.", "Ines WORKS_AT Orbel ended"),
        ("What do you keep in the greenhouse?", "Orchids, mainly.", "Ines keeps orchids in the greenhouse."),
    ],
)
async def test_a_bare_answer_takes_the_words_of_its_question(statements, question, answer, expected):
    assert expected in await statements(answer, earlier=[("Paul", question)])


async def test_a_weekday_is_no_entity(extract):
    assert [one.name for one in (await extract("Tayo has swimming on Mondays.")).entities] == ["Tayo"]
