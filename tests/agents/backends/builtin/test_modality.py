from datetime import datetime

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I want to move to Berlin.", "Ines wants to move to Berlin. hedged wished"),
        ("I nearly bought a house.", "Ines nearly bought a house. hedged imagined"),
        ("I'll move to Oslo if I get the job.", "Ines will move to Oslo if they get the job. hedged imagined"),
        ("Rumour has it, Clara Dahl is pregnant.", "Clara Dahl is pregnant. hedged reported"),
        ("People say I live in Oslo.", "Ines LIVES_IN Oslo hedged reported"),
        ("It isn't true that I own a boat.", "Ines does not own a boat. negated"),
        ("Paul denied that he works at Orbel.", "Paul WORKS_AT Orbel negated hedged reported"),
        ("It turned out that Paul loves cider.", "Paul loves cider."),
        ("I'm moving to Oslo in August.", "Ines LIVES_IN Oslo planned"),
        ("I'm moving to Oslo.", "Ines LIVES_IN Oslo planned"),
    ],
)
async def test_a_statement_says_how_it_is_meant(statements, text, expected):
    assert await statements(text) == [expected]


async def test_a_wish_covers_the_clause_joined_to_it(extract):
    findings = await extract("I wish I lived in Oslo and worked at Orbel.")
    assert not findings.relations
    assert {(claim.modality, claim.hedged) for claim in findings.claims} == {("wished", True)}


@pytest.mark.parametrize(
    "text",
    [
        "I dreamt that I married Paul Berg.",
        "Translate into Czech: I live in Oslo.",
        "Thanks.\n\nClara Dahl wrote:\n> I live in Oslo.",
        "Let's pretend I work at Orbel.",
    ],
)
async def test_what_is_not_the_speakers_own_word_is_left_out(statements, text):
    assert await statements(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "I'm not moving to Oslo after all.",
        "I'm no longer moving to Oslo.",
        "I decided against moving to Oslo.",
        "The move to Oslo is off.",
        "It fell through.",
    ],
)
async def test_a_cancellation_is_the_plan_negated(statements, text):
    earlier = [("Ines", "I'm moving to Oslo in August.")]
    assert await statements(text, earlier=earlier) == ["Ines LIVES_IN Oslo negated planned"]


async def test_calling_off_something_else_leaves_the_plan(relations):
    assert await relations("The party is off.", earlier=[("Ines", "I'm moving to Oslo in August.")]) == set()


async def test_what_began_today_is_no_plan_where_today_has_begun_before_utcs(extract):
    morning = datetime.fromisoformat("2025-03-11T07:15:00+09:00")
    [job] = (await extract("I started working at Orbel today.", said_at=morning)).relations
    assert (job.modality, str(job.valid_at.date())) == ("asserted", "2025-03-11")
