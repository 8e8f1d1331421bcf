import pytest


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Are you vegan?", "Yes.", ["User is vegan."]),
        ("Thanks! Do you have any children?", "No.", ["User does not have any children. negated"]),
        ("Do you still work at Orbel?", "Not anymore.", ["user WORKS_AT Orbel ended"]),
        ("You live in Oslo.", "That's right.", ["user LIVES_IN Oslo"]),
        ("What is your favourite colour?", "Green.", ["User's favourite colour is green."]),
        ("Would you like me to book it?", "Yes.", []),
        ("Do you live in Oslo or Graz?", "Yes.", []),
        ("Are you vegan? Do you smoke?", "Yes.", []),
        ("Do you own a yacht?", "Yeah, I wish!", []),
    ],
)
async def test_a_short_answer_takes_its_meaning_from_the_question(statements, question, answer, expected):
    assert await statements(answer, speaker="user", earlier=[("assistant", question)]) == expected


async def test_an_answer_is_its_own_evidence(extract):
    findings = await extract("Yes.", speaker="user", earlier=[("assistant", "Do you live in Oslo?")])
    assert {each.quote for item in (*findings.relations, *findings.entities) for each in item.evidence} == {"Yes"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Always give detailed sources.", ["User wants the assistant to always give detailed sources."]),
        ("Never round tax figures.", ["User wants the assistant never to round tax figures."]),
        ("Please always answer in tables.", ["User wants the assistant to always answer in tables."]),
        ("From now on, reply in Czech.", ["User wants the assistant to reply in Czech."]),
        ("Don't use emojis.", ["User wants the assistant not to use emojis."]),
        ("I prefer concise answers.", ["User prefers concise answers."]),
        ("Book me a flight.", []),
    ],
)
async def test_a_standing_instruction_is_kept_and_a_single_request_is_not(statements, text, expected):
    assert await statements(text, speaker="user") == expected


async def test_encouragement_between_people_is_no_instruction(statements):
    assert await statements("Never give up on your dreams!", earlier=[("Paul", "Hello.")]) == []


@pytest.mark.parametrize("speaker", ["system", "tool"])
async def test_you_from_a_machine_is_the_user(relations, speaker):
    assert await relations("You live in Oslo.", speaker=speaker, earlier=[("Ines", "Hello.")]) == {"Ines LIVES_IN Oslo"}


async def test_a_tools_json_is_not_prose_and_the_tool_no_entity(extract):
    findings = await extract('{"note": "I live in Oslo"}\nI found two rooms.', speaker="tool")
    assert (findings.entities, findings.relations, findings.claims) == ([], [], [])
