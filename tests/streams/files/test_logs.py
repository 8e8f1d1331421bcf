"""In each log here, all model-written, the user moved to Ghent, and whoever else speaks lives somewhere else."""

import io
import json
import sys
from pathlib import Path

import pytest

from factmill.schemas import Fragment, SetupError, Topic
from factmill.streams.files import read_records

LOGS = Path(__file__).with_name("logs")
MOVED, REPLY, OTHER = "I moved to Ghent yesterday.", "I live in Boston. You live in Boston too.", "I live in Cairo."
SAID = [("user", MOVED), ("assistant", REPLY)]
WHEN = "2025-04-21T10:00:00Z"


def fragments(records):
    return [Fragment.model_validate(record) for record in records]


def said(records):
    return [(turn.speaker_role, turn.content) for turn in fragments(records)]


def lines(*entries):
    return "\n".join(map(json.dumps, entries))


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


def logged(role, content, **envelope):
    return {"type": role, "sessionId": "s", "timestamp": WHEN, "message": {"role": role, "content": content}} | envelope


def item(role, words):
    payload = {"type": "message", "role": role, "content": text(words, "input_text")}
    return {"timestamp": WHEN, "type": "response_item", "payload": payload}


@pytest.mark.parametrize(
    ("name", "speaker", "day"),
    [
        ("2025-04-21.md", None, "2025-04-21"),
        ("coding-agent-items.jsonl", "user", "2025-04-21"),
        ("coding-agent-messages.jsonl", "user", "2025-04-21"),
        ("headings.md", "user", None),
        ("langchain-flat.json", "user", None),
        ("langchain-stored.json", "user", None),
        ("no-break-space.txt", "Omar Haddad", None),
        ("responses-items.json", "user", None),
        ("ui-parts.json", "user", None),
        ("zoom-chat.txt", "Omar Haddad", None),
    ],
)
def test_the_users_words_are_the_users_and_nothing_else_is(read, name, speaker, day):
    turns = fragments(read((LOGS / name).read_bytes(), name))
    [moved] = [turn for turn in turns if "Ghent" in turn.content]
    assert (moved.speaker, moved.speaker_role, moved.content.removeprefix("- ")) == (speaker, "user", MOVED)
    assert (moved.timestamp and moved.timestamp.date().isoformat()) == day
    others = [(turn.speaker_role, turn.content) for turn in turns if "I live" in turn.content]
    assert others == (SAID[1:] if speaker == "user" else [])
    assert len({turn.conversation_id for turn in turns}) == 1
    assert not [warning for turn in turns for warning in turn.unknown_field_warnings()]


DATED = {
    "a harness's own turns": lines(
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "s", "content": OTHER},
        {"type": "file-history-snapshot", "messageId": "m", "snapshot": {"trackedFileBackups": {}}},
        logged("user", OTHER, isMeta=True),
        logged("user", "<command-name>/model</command-name>\n  <command-args></command-args>"),
        logged("user", f"<local-command-stdout>{OTHER}</local-command-stdout>"),
        logged("user", [*text(f"<system-reminder>\n{OTHER}\n</system-reminder>"), *text(MOVED)]),
        logged("user", OTHER, isSidechain=True),
        logged("user", OTHER, isCompactSummary=True),
        logged("user", text("[Request interrupted by user]")),
        {"toolUseResult": {"type": "text", "content": OTHER}}
        | logged("user", [{"type": "tool_result", "content": text(OTHER)}]),
        {"type": "progress", "data": {"message": logged("user", OTHER)}},
        {"type": "system", "subtype": "informational", "content": OTHER, "sessionId": "s"},
        logged("assistant", [{"type": "thinking", "thinking": OTHER}, *text(REPLY)]),
    ),
    "items and their echoes": lines(
        {"type": "session_meta", "payload": {"id": "s", "instructions": OTHER}},
        item("developer", OTHER),
        item("user", f"# AGENTS.md instructions for app\n\n<INSTRUCTIONS>\n{OTHER}\n</INSTRUCTIONS>"),
        item("user", "<environment_context>\n  <cwd>app</cwd>\n</environment_context>"),
        item("user", MOVED),
        {"type": "event_msg", "payload": {"type": "user_message", "message": MOVED}},
        {"type": "response_item", "payload": {"type": "function_call_output", "output": OTHER}},
        {"type": "response_item", "payload": {"type": "reasoning", "content": text(OTHER, "reasoning_text")}},
        item("assistant", REPLY),
        {"type": "compacted", "payload": {"message": OTHER}},
    ),
    "typed events": lines(
        {"type": "session.start", "data": {"sessionId": "s"}},
        *({"type": f"{role}.message", "timestamp": WHEN, "data": {"content": words}} for role, words in SAID),
        {"type": "tool.execution_complete", "data": {"result": {"content": OTHER}}},
    ),
    "a product's name as the type": {
        "sessionId": "s",
        "messages": [
            {"type": "user", "timestamp": WHEN, "content": MOVED},
            {"type": "info", "content": OTHER},
            {"type": "gemini", "content": REPLY, "thoughts": [{"description": OTHER}]},
        ],
    },
    "requests and responses": [
        {
            "kind": "request",
            "parts": [
                {"part_kind": "system-prompt", "content": OTHER},
                {"part_kind": "user-prompt", "content": MOVED, "timestamp": WHEN},
            ],
        },
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": OTHER}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": REPLY}]},
    ],
    "content that has the role": {
        "events": [
            {"author": "user", "timestamp": 1745229600.0, "content": {"role": "user", "parts": [{"text": MOVED}]}},
            {"author": "helper", "content": {"role": "user", "parts": [{"function_response": {"response": OTHER}}]}},
            {"author": "helper", "content": {"role": "model", "parts": [{"text": REPLY}]}},
        ]
    },
    "a header beside the parts": [
        {
            "info": {"role": role, "time": {"created": 1745229600000}},
            "parts": [*text(words), {"type": "text", "text": OTHER, "synthetic": True}],
        }
        for role, words in SAID
    ],
    "a time among the details": [
        {"role": role, "metadata": {"createdAt": WHEN}, "parts": [*text(OTHER, "reasoning"), *text(words)]}
        for role, words in SAID
    ],
    "texts with annotations": {
        "object": "list",
        "data": [{"role": role, "created_at": 1745229600, "content": text({"value": words})} for role, words in SAID],
    },
    "an author with a role": [
        {"author": {"role": role}, "create_time": 1745229600, "content": {"parts": [words]}} for role, words in SAID
    ],
    "a table": f"type,content,created_at\nhuman,{MOVED},{WHEN}\ntool,{OTHER},{WHEN}\nai,{REPLY},{WHEN}",
    "headings with times": f"_**User (2025-04-21 10:00Z)**_\n\n{MOVED}\n\n---\n\n_**Agent (model x)**_\n\n{REPLY}",
    "a dated title": f"# Chat - April 21, 2025\n\n### 🧑 You\n{MOVED}\n### 🤖 ChatGPT\n{REPLY}",
    "a date above": f"Date: 2025-04-21\n\nUser: {MOVED}\nAssistant: {REPLY}",
}
UNDATED = {
    "serialised classes": [
        {"lc": 1, "type": "constructor", "id": ["langchain", "messages", name], "kwargs": {"content": words}}
        for name, words in (("HumanMessage", MOVED), ("ToolMessage", OTHER), ("AIMessageChunk", REPLY))
    ],
    "pairs": [["system", OTHER], ["human", MOVED], ["ai", REPLY]],
    "wrapped pairs": {"messages": [["human", MOVED], ["ai", REPLY]]},
    "a state": {"values": {"messages": [{"type": "human", "content": MOVED}, {"type": "ai", "content": text(REPLY)}]}},
    "sources": [
        {"source": "user", "content": MOVED, "type": "TextMessage"},
        {"source": "planner", "content": REPLY, "type": "TextMessage"},
    ],
    "flags": [{"text": MOVED, "isUser": True}, {"text": REPLY, "isUser": False}],
    "a sender's type": [{"message": MOVED, "sender_type": "USER"}, {"message": REPLY, "sender_type": "BOT"}],
    "blocks": [{"role": role, "blocks": [{"block_type": "text", "text": words}]} for role, words in SAID],
    "labelled roles": [{"Role": {"Label": r}, "Items": [{"$type": "TextContent", "Text": w}]} for r, w in SAID],
    "parts with content": [{"role": role, "parts": [{"type": "text", "content": words}]} for role, words in SAID],
    "parts beside empty content": [{"role": role, "content": "", "parts": text(words)} for role, words in SAID],
    "a tool's text in the user's turn": [
        {"role": "user", "content": [*text(OTHER, "tool-result"), *text(f"<task>\n{MOVED}\n</task>")]},
        {"role": "assistant", "content": REPLY},
    ],
    "a query in a tag": lines(
        {"role": "user", "message": {"content": text(f"<user_query>\n{MOVED}\n</user_query>")}},
        {"role": "assistant", "message": {"content": text(REPLY)}},
    ),
    "prompt and response": f"## Prompt:\n{MOVED}\n\n## Response:\n{REPLY}",
    "who said": f"#### You said:\n{MOVED}\n#### ChatGPT said:\n{REPLY}",
    "bold": f"**User**\n\n{MOVED}\n\n**Cursor**\n\n{REPLY}",
    "underlined": f"User\n----\n{MOVED}\n\nAssistant\n---------\n{REPLY}",
    "brackets": f"[USER]\n{MOVED}\n[ASSISTANT]\n{REPLY}",
    "numbered": f"## Message 1 - User\n{MOVED}\n## Message 2 - Assistant\n{REPLY}",
    "described": f"## User message\n{MOVED}\n## Assistant response\n{REPLY}",
    "names with roles": f"## Omar (User)\n{MOVED}\n## Jarvis (Assistant)\n{REPLY}",
    "tags": f"<user>\n{MOVED}\n</user>\n<assistant>\n{REPLY}\n</assistant>",
    "other names for roles": [
        {"role": "user", "content": MOVED},
        {"role": "toolResult", "content": OTHER},
        {"type": "thinking", "content": OTHER},
        {"role": "agent", "parts": [{"kind": "text", "text": REPLY}]},
    ],
    "quoted labels": f"> **You:** {MOVED}\n\n> **Claude:** {REPLY}",
}


@pytest.mark.parametrize("shape", [*DATED, *UNDATED])
def test_a_log_is_read_by_its_shape(read, shape):
    log = (DATED | UNDATED)[shape]
    found = read(log if isinstance(log, str) else json.dumps(log, indent=1))
    assert said(found) == SAID
    when = fragments(found)[0].timestamp
    assert (when and f"{when:%F}") == ("2025-04-21" if shape in DATED else None)


@pytest.mark.parametrize("shape", ["a harness's own turns", "items and their echoes"])
def test_a_log_on_a_pipe_reads_the_same_and_keeps_its_ids_as_it_grows(read, monkeypatch, shape):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(DATED[shape].encode())))
    piped = [json.loads(record.value) for record in read_records(Path("-"), Topic.FRAGMENTS)]
    assert piped == read(DATED[shape] + "\n" + lines(item("user", "Thanks.")))[:2]


@pytest.mark.parametrize("lost", [{"content": None}, {"content": ""}, {"content": [{"type": "text"}]}, {}])
def test_a_users_lost_text_is_passed_on_to_fail(read, lost):
    broken, _ = read(json.dumps([{"type": "human"} | lost, {"type": "ai", "content": REPLY}]))
    with pytest.raises(ValueError, match="content"):
        Fragment.model_validate(broken)


def test_what_a_reply_quotes_or_heads_stays_the_assistants(read):
    reply = f"## Moving Tips\nUser: {OTHER}\n```md\n## User\n{OTHER}\n```\n### User input\n{REPLY}"
    turns = said(read(f"## User\n{MOVED}\n## Assistant\n{reply}\n## User\nThanks."))
    assert [role for role, _ in turns] == ["user", "assistant", "user"]
    assert (turns[0][1], turns[1][1].count("Cairo"), turns[2][1]) == (MOVED, 2, "Thanks.")


@pytest.mark.parametrize("heading", ["## Tool result", "### Tool call: read"])
def test_a_tools_heading_ends_the_users_turn(read, heading):
    turns = said(read(f"## User\n{MOVED}\n{heading}\n{OTHER}\n## Assistant\n{REPLY}"))
    assert turns == [SAID[0], ("tool", OTHER), SAID[1]]


def test_a_named_person_may_stand_opposite_a_role(read):
    turns = fragments(read(f"## Omar\n{MOVED}\n## Assistant\n{REPLY}"))
    assert [(turn.speaker, turn.content) for turn in turns] == [("Omar", MOVED), SAID[1]]


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (lines({"type": "human", "content": MOVED}, {"type": "jarvis", "content": REPLY}), "in:2: .*type is 'jarvis'"),
        (lines({"type": "client", "content": MOVED}, {"type": "bot", "content": REPLY}), "in:1: .*type is 'client'"),
        (lines(logged("user", REPLY, type="assistant")), "in:1: .*different roles"),
        (f"## Omar\n{MOVED}\n## Greta\n{OTHER}\n## Omar\nNice.", "file_text=transcript: 'Omar', 'Greta'"),
        (f"{MOVED}\nAssistant: {REPLY}", "file_text=transcript: 'Assistant'"),
        (f"> {MOVED}\n\n⏺ {REPLY}", "looks like a chat"),
        (f"User: Hi\nAssistant: Try\n```\nls\nUser: {MOVED}", "in:5: .*never closed"),
        (f"Greta: Hi\nSam: Hi\nGreta: News?\nomar from sales: {MOVED}\nSam: Oh", "in:4: .*'omar from sales' may be"),
        (f"Greta: Hi\nthere.\nSam: Hi\nGreta: News?\nomar haddad: {MOVED}\nSam: Oh", "in:5: .*'omar haddad' may be"),
        (lines({"role": "assistant", "content": "Hi"}, *text(REPLY)), "in:2: who said this 'text'"),
    ],
    ids=range(10),
)
def test_an_ambiguous_log_is_refused_with_its_cause(read, log, cause):
    with pytest.raises(SetupError, match=cause):
        read(log)


@pytest.mark.parametrize(
    "given",
    [
        [{"type": "Observation", "content": MOVED}, {"type": "System", "content": OTHER}],
        [{"content": MOVED, "topic": "ai", "model": "gpt"}, {"content": {"role": "user", "text": OTHER}}],
        [{"speaker": "Omar", "type": "ai", "content": MOVED}],
    ],
)
def test_a_fragment_that_only_mentions_a_role_is_left_as_it_is(read, given):
    assert read(lines(*given)) == given


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("\x1b[1;32mOmar Haddad\x1b[0m", "Omar Haddad"),
        ("Omar\u202fHaddad", "Omar Haddad"),
        ("\u200e\u202aOmar Haddad\u202c", "Omar Haddad"),
        ("Omar Haddad 🚲", "Omar Haddad"),
        ("Omar Haddad (he/him) | Platform Engineering", "Omar Haddad"),
        ("Omar Haddad [Guest]", "Omar Haddad"),
        ("omar@example.org", "omar@example.org"),
        ("उमर हद्दाद", "उमर हद्दाद"),
    ],
)
@pytest.mark.parametrize(
    "form", ["{}: {}", "[10:00] {}: {}", "10:00:01 From {} to Everyone:\n\t{}", "{} to Everyone 10:00 AM\n{}"]
)
def test_a_name_is_its_own_speaker_however_it_is_dressed(read, form, written, name):
    chat = [("Greta", "Hi."), ("Sam", "Hi."), ("Greta", "Any news?"), (written, MOVED), ("Sam", "Good.")]
    turns = fragments(read("\n".join(form.format(*turn) for turn in chat)))
    assert [(turn.speaker, turn.content) for turn in turns] == [*chat[:3], (name, MOVED), chat[4]]


def test_a_zoom_chat_may_have_one_sender_and_is_dated_by_its_folder(tmp_path):
    (folder := tmp_path / "2025-04-21 09.58.10 Weekly").mkdir()
    (folder / "meeting_saved_chat.txt").write_text(
        f'23:00:20 From omar to Greta Holm(Direct Message):\n\tReplying to "{OTHER}"\n\t\n\tUpdate Two: {MOVED}\n'
        f'23:00:25 From omar to Everyone:\n\tReacted to "{OTHER}" with 👍\n'
    )
    [turn] = (Fragment.model_validate_json(record.value) for record in read_records(folder, Topic.FRAGMENTS))
    assert (turn.speaker, turn.content) == ("omar", f"Update Two: {MOVED}")
    assert f"{turn.timestamp:%F %T}" == "2025-04-21 23:00:20"


@pytest.mark.parametrize(
    ("name", "notes", "day"),
    [
        ("2025_04_21.md", MOVED, "2025-04-21"),
        ("2025-01-01.md", f"---\ncreated: 2025-04-21\n---\n{MOVED}", "2025-04-21"),
        ("in.md", f"## 2025-04-19\nPacked.\n## 2025-04-21\n### Home\n{MOVED}\n## 2025-04-22\nSlept.", "2025-04-21"),
        ("in.md", f"# Monday, April 21st, 2025\n{MOVED}", "2025-04-21"),
        ("in.txt", f"03/04/2025\nPacked.\n\n21/04/2025\n{MOVED}", "2025-04-21"),
        ("in.txt", f"2025-04-19: Packed\n2025-04-21: {MOVED}", "2025-04-21"),
        ("in.md", f"## 2025-04-19\nPacked.\n## Ideas\n{MOVED}", None),
        ("in.md", f"## 2925-04-21\n{MOVED}", None),
        ("in.md", f"## Release 1.2.3\n{MOVED}", None),
    ],
)
def test_a_note_has_the_date_that_it_stands_under(read, name, notes, day):
    [when] = [turn.timestamp for turn in fragments(read(notes, name)) if MOVED in turn.content]
    assert (when and f"{when:%F}") == day


def test_a_date_before_a_sentence_leaves_its_text_and_one_before_a_label_stays(read):
    notes = read(f"- 2025-04-21: {MOVED}\n1990-03-02 - my birthday")
    assert [note["content"] for note in notes] == [MOVED, "1990-03-02 - my birthday"]


def test_the_same_note_on_two_days_is_two_notes(read):
    monday, tuesday = (read("Went running.", f"2025-04-{day}.md")[0] for day in (21, 22))
    assert monday["conversation_id"] != tuesday["conversation_id"]


def test_a_clean_slack_export_gives_no_warning(tmp_path, capsys):
    (tmp_path / "general").mkdir()
    joined = {"type": "message", "subtype": "channel_join", "user": "U1", "text": "joined", "ts": "1745229600.1"}
    spoke = {"type": "message", "user": "U1", "text": MOVED, "ts": "1745229600.2"}
    for day, messages in (("20", [joined]), ("21", [joined, spoke])):
        (tmp_path / f"general/2025-04-{day}.json").write_text(json.dumps(messages))
    assert len(list(read_records(tmp_path, Topic.FRAGMENTS))) == 1
    assert capsys.readouterr().err == ""


def test_an_answer_with_no_speaker_is_refused(read):
    with pytest.raises(SetupError, match="who gave this answer"):
        read(lines({"type": "question", "content": MOVED}, {"type": "answer", "content": REPLY}))
    assert len(read(lines({"type": "answer", "speaker": "Omar", "content": MOVED}))) == 1
