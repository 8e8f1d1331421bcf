"""A secret that a producer sent reaches nothing but the input topic."""

import base64
import json

import pytest

from factmill.schemas import Topic
from factmill.schemas.topics import INTERNAL, OUTPUTS
from factmill.streams import DirectRunner, Settings
from factmill.streams.cli.send import send_files
from tests.support.outputs import current, redrive, replay, values

SECRET = "plum-otter-42"
SAID = f"My password is {SECRET}. Ines works at Orbel."
FACT = {"group_id": "g", "edge_fact": "Ines works at Orbel.", "reference_timestamp": "2025-03-14"}
RECORDS = [
    (Topic.FRAGMENTS, {"id": "1", "content": SAID}),
    (Topic.FRAGMENTS, {"id": "2", "content": SAID, "timestamp": "never"}),
    (Topic.FRAGMENTS, json.dumps({"content": SAID}).encode()[:-1]),
    (Topic.FACTS, {"input": FACT | {"current_episode": SAID + " Since 2019."}}),
    (Topic.DOCUMENTS, {"id": "d", "content": f"# Access\n\n{SAID}", "format": "markdown"}),
    (Topic.LINKS, {"artifact_id": "a", "chunks": [SAID], "candidates": ["b"]}),
]


async def everything(runner, *topics):
    await runner.drain()
    records = [published.record async for published in runner.read(*topics)]
    seen = repr([(record.key, record.value, record.headers) for record in records])
    for letter in await values(runner, Topic.DEAD_LETTERS):
        if original := letter["original"]:
            seen += repr([base64.b64decode(data) for data in (original["value"], *dict(original["headers"]).values())])
    return seen


async def test_no_prompt_output_or_dead_letter_holds_a_secret(runner, model):
    async with runner:
        for topic, record in RECORDS:
            await runner.send(topic, record, headers=[("authorization", SECRET.encode())])
        seen = await everything(runner, *INTERNAL, *OUTPUTS)
        assert "My password is *************." in seen
        assert SECRET not in seen + repr(model.prompts)
        assert len(await current(runner, Topic.DEAD_LETTERS)) == 2

        [extraction] = [found for found in await values(runner, Topic.EXTRACTIONS) if found["fragment_id"] == "1"]
        evidence = [place for item in extraction["relations"] + extraction["claims"] for place in item["evidence"]]
        assert any(SAID[place["start"] : place["end"]].startswith("Ines works at Orbel") for place in evidence)


async def test_a_replay_is_free_and_a_correction_is_masked_by_the_worker(model):
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        for topic, record in RECORDS[:2]:
            await runner.send(topic, record)
        await runner.drain()
        calls = len(model.prompts)
        await replay(runner, Topic.FRAGMENTS)
        assert len(model.prompts) == calls
        [letter] = (await current(runner, Topic.DEAD_LETTERS)).values()
        await redrive(runner, letter, {"id": "2", "content": f"Tom lives in Graz. {SAID}"})
        assert len(model.prompts) > calls
        assert SECRET not in await everything(runner, *OUTPUTS) + repr(model.prompts)


@pytest.mark.parametrize("start", ["", "[14/03/2025, 21:02:11] Ines: "])
async def test_a_file_is_masked_before_it_is_sent_and_its_ids_tell_nothing(tmp_path, start):
    (path := tmp_path / "notes.txt").write_text(start + SAID)
    (other := tmp_path / "other.txt").write_text(start + SAID.replace("42", "43"))
    sent = []

    async def send(topic, value, headers):
        sent.append(json.loads(value))

    await send_files(send, [path, other], Topic.FRAGMENTS, Settings())
    assert sent[0]["content"] == SAID.replace(SECRET, "*" * 13)
    assert sent[0] == sent[1]


ASKED = [
    ("What's the password?", "hunter2!x", "*********"),
    ("What's the wifi password? I need it now.", "sunshine", "********"),
    ("Please enter your PIN.", "4821", "****"),
    ("Wie lautet das Passwort?", "Klar, Otter77 glaube ich", "Klar, ******* glaube ich"),
    ("Can you send the API key?", "sure, it's a81bc9x2kk. Thanks", "sure, it's **********. Thanks"),
    ("Did you change your password?", "Yesterday", "Yesterday"),
    ("Who has the password?", "Martin", "Martin"),
    ("What's the password?", "I don't know, ask Tom", "I don't know, ask Tom"),
    ("I lost my password. What is your order number?", "AB12345", "AB12345"),
    ("What's the password?", "No idea. My order number is AB12345", "No idea. My order number is AB12345"),
    ("Which password manager do you use?", "keepass2", "keepass2"),
    ("What's your username?", "hunter2", "hunter2"),
]


async def test_a_secret_is_masked_when_the_turn_before_asked_for_it(model):
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        for number, (question, answer, _) in enumerate(ASKED):
            await runner.send("fragments", {"conversation_id": number, "speaker": "Tom", "content": question})
            await runner.send("fragments", {"conversation_id": number, "speaker": "Ann", "text": answer})
        said = [one["content"] for one in await values(runner, Topic.EXTRACTIONS) if one["speaker"] == "Ann"]
    assert said == [masked for *_, masked in ASKED]
    assert "hunter2!x" not in repr(model.prompts)


@pytest.mark.parametrize("name", [{"id": "a"}, {"timestamp": "2025-03-14"}, {}])
async def test_an_answer_stays_masked_in_a_retry_and_a_replay_once_its_question_is_forgotten(model, name):
    answer = {"content": "hunter2!x"} | name
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        await runner.send("fragments", {"id": "q", "content": "What's the password?"})
        await runner.send("fragments", answer)
        await runner.drain()
        await runner.send("fragments", {"op": "retract", "id": "q"})
        await runner.drain()
        await replay(runner, Topic.FRAGMENTS)
        if name:
            await runner.send("fragments", answer)
        assert "hunter2" not in await everything(runner, *OUTPUTS) + repr(model.prompts)
        assert len({one["fragment_id"] for one in await values(runner, Topic.EXTRACTIONS)}) == 2
