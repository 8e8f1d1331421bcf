"""`user_id` chooses the group."""

import json

from factmill.schemas import Fragment, Topic
from factmill.streams import DirectRunner, Settings
from factmill.streams.cli.send import send_files
from tests.support.outputs import current, values


async def homes(runner):
    return {(claim["group_id"], claim["object"]) for claim in (await current(runner, "claims")).values()}


async def test_two_users_have_two_memories_unless_a_group_is_given(model):
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        await runner.send("fragments", {"user_id": "alice", "content": "Ann lives in Graz."})
        await runner.send("fragments", {"userId": 7, "content": "Ann lives in Oslo."})
        await runner.send("fragments", {"user_id": "bob", "group_id": "team", "content": "Ann lives in Linz."})
        await runner.send("documents", {"user_id": "cy", "content": "Ann lives in Bern."})
        assert await homes(runner) == {("alice", "Graz"), ("7", "Oslo"), ("team", "Linz"), ("cy", "Bern")}
        assert not any(extraction["warnings"] for extraction in await values(runner, "extractions"))

        await runner.send("fragments", {"op": "retract", "user_id": "alice", "all": True})
        # Neither may fall back on a memory that others share.
        await runner.send("fragments", {"user_id": " ", "content": "Ann lives in Rome."})
        await runner.send("fragments", {"op": "retract", "user_id": "bob", "group_id": "team", "all": True})
        assert await homes(runner) == {("7", "Oslo"), ("team", "Linz"), ("cy", "Bern")}
        assert ["user_id" in letter["error"]["message"] for letter in await values(runner, "dead-letters")] == [
            True
        ] * 2


async def test_a_files_rows_and_chats_go_to_their_users(model, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("User ID,text\nalice,Ann lives in Graz.\nbob,Ann lives in Oslo.\n")
    chat = {"user_id": "cy", "messages": [{"role": "user", "content": "Ann lives in Bern."}]}
    (chats := tmp_path / "chats.json").write_text(json.dumps([chat]))
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        await send_files(runner.send, [rows, chats], Topic.FRAGMENTS, runner.settings)
        assert await homes(runner) == {("alice", "Graz"), ("bob", "Oslo"), ("cy", "Bern")}


def test_a_stored_record_with_a_user_id_is_still_the_same_request():
    assert Fragment(content="Hi", group_id="g", user_id=7).digests()[0] == "fc3ec11ad54fe5fbec509868208dc278"


async def test_a_nameless_user_is_one_person_in_all_their_conversations(tmp_path):
    said = ["I live in Leeds.", "I moved to Bergen."]
    export = [{"uuid": text, "chat_messages": [{"sender": "human", "text": text}]} for text in said]
    (chats := tmp_path / "conversations.json").write_text(json.dumps(export))
    async with DirectRunner() as runner:
        await send_files(runner.send, [chats], Topic.FRAGMENTS, runner.settings)
        for text in said:
            await runner.send("fragments", {"user_id": "alice", "conversation_id": text, "content": text})
            for user in (1, 2):
                await runner.send("fragments", {"group_id": "team", "user_id": f"u{user}", "content": said[user - 1]})
        claims = (await current(runner, "claims")).values()
        assert {(claim["group_id"], claim["object"]) for claim in claims if claim["status"] == "active"} == {
            ("default", "Bergen"),
            ("alice", "Bergen"),
            ("team", "Leeds"),
            ("team", "Bergen"),
        }
        await runner.send("fragments", {"op": "retract", "group_id": "team", "speaker_id": "u1"})
        assert {home for group, home in await homes(runner) if group == "team"} == {"Bergen"}
