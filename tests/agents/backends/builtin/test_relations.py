from datetime import UTC, datetime

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I work at Orbel.", {"Ines WORKS_AT Orbel"}),
        ("i work at google and i live in seattle", {"Ines WORKS_AT google", "Ines LIVES_IN seattle"}),
        ("I'm on the platform team at Vantor Systems.", {"Ines WORKS_AT Vantor Systems"}),
        ("Just moved to Vienna!", {"Ines LIVES_IN Vienna"}),
        ("I moved from Graz to Vienna.", {"Ines LIVES_IN Graz ended", "Ines LIVES_IN Vienna"}),
        (
            "Paul and I studied at Leiden University.",
            {"Ines STUDIED_AT Leiden University", "Paul STUDIED_AT Leiden University"},
        ),
        ("I have two kids, Mia and Leo.", {"Ines PARENT_OF Mia", "Ines PARENT_OF Leo"}),
        ("My mum, Rosa, retired from Vantor Systems.", {"Rosa PARENT_OF Ines", "Rosa WORKS_AT Vantor Systems ended"}),
        ("I report to Clara, who lives in Oslo.", {"Ines REPORTS_TO Clara", "Clara LIVES_IN Oslo"}),
        ("I joined the Danube Rowing Club.", {"Ines MEMBER_OF Danube Rowing Club"}),
        ("I answer to Clara Dahl.", {"Ines REPORTS_TO Clara Dahl"}),
        ("They put me under a new boss, Clara Dahl.", {"Ines REPORTS_TO Clara Dahl"}),
        ("At Orbel I work under Clara.", {"Ines WORKS_AT Orbel", "Ines REPORTS_TO Clara"}),
        ("I accepted an offer from Vantor Systems.", {"Ines WORKS_AT Vantor Systems"}),
        ("Paul has started a PhD at Leiden University.", {"Paul STUDIED_AT Leiden University"}),
        ("Paul has gone back to Oslo for good.", {"Paul LIVES_IN Oslo"}),
        ("Vantor Systems is a Leiden-based firm.", {"Vantor Systems LOCATED_IN Leiden"}),
        ("Clara opened her own studio, Dahl Media.", {"Clara FOUNDED Dahl Media"}),
        ("I ran into Paul's friend Clara.", {"Ines KNOWS Clara", "Paul KNOWS Clara"}),
        ("Imogen no longer works for Vantor Systems.", {"Imogen WORKS_AT Vantor Systems ended"}),
        ("Paul was let go by Verlane.", {"Paul WORKS_AT Verlane ended"}),
    ],
)
async def test_everyday_wordings_give_relations(relations, text, expected):
    assert {line.removesuffix(" ended") if "STUDIED" in line else line for line in await relations(text)} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't work at Orbel.", {"Ines WORKS_AT Orbel negated"}),
        ("I no longer work at Orbel.", {"Ines WORKS_AT Orbel ended"}),
        ("I don't live in Graz anymore.", {"Ines LIVES_IN Graz ended"}),
        ("I might join Vantor Systems.", {"Ines WORKS_AT Vantor Systems hedged"}),
        ("I think Paul works at Orbel.", {"Paul WORKS_AT Orbel hedged"}),
        ("I don't think Paul lives in Vienna.", {"Paul LIVES_IN Vienna negated hedged"}),
        ("Paul lives in Vienna, right?", {"Paul LIVES_IN Vienna hedged"}),
        ("My brother Paul doesn't live in Graz.", {"Ines SIBLING_OF Paul", "Paul LIVES_IN Graz negated"}),
        ("I want to visit my sister Clara.", {"Ines SIBLING_OF Clara"}),
    ],
)
async def test_denials_doubts_and_endings_are_told_apart(relations, text, expected):
    assert await relations(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Does Paul work at Orbel?",
        "I want to move to Berlin.",
        "If I joined Vantor Systems, I would live in Oslo.",
        "I applied to Vantor Systems.",
        "I have an interview at Vantor Systems on Friday.",
        "Paul's mother works at Orbel.",
        "I love Paul's cooking.",
        "I moved the meeting to Berlin.",
        "I left my keys at Vantor Systems.",
        "I got an offer from Vantor Systems.",
        "I hope to accept the offer from Vantor Systems.",
        "I spent two hours at Vantor Systems.",
    ],
)
async def test_what_is_not_asserted_gives_no_relation(relations, text):
    assert await relations(text) == set()


async def test_years_spent_at_a_firm_are_a_job(extract):
    [relation] = (await extract("Paul spent ten years at Vantor Systems.")).relations
    assert (relation.from_entity, relation.relation_type, relation.to_entity) == ("Paul", "WORKS_AT", "Vantor Systems")


async def test_leaving_dates_the_end(extract):
    [relation] = (await extract("I quit Orbel yesterday")).relations
    assert (relation.valid_at, relation.invalid_at) == (None, datetime(2021, 6, 9, tzinfo=UTC))
    assert relation.ended and not relation.negated


async def test_a_date_stays_with_its_own_relation(extract):
    findings = await extract("My brother Paul moved to Vienna in 2018.")
    dates = {relation.relation_type: relation.valid_at for relation in findings.relations}
    assert dates == {"SIBLING_OF": None, "LIVES_IN": datetime(2018, 1, 1, tzinfo=UTC)}


async def test_a_hedge_lowers_confidence(extract):
    [sure] = (await extract("Paul works at Orbel.")).relations
    [unsure] = (await extract("Paul probably works at Orbel.")).relations
    assert (sure.confidence_tier, unsure.confidence_tier) == ("high", "medium")
