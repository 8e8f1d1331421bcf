import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import Fragment

TURNS = [{"role": "user", "content": "I keep bees."}, {"role": "assistant", "content": "How many?"}]
SAID = [("user", "I keep bees."), ("assistant", "How many?")]


def node(parent, role, text):
    return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}, "create_time": None}}


def said(records):
    return [(record["speaker"], record["content"]) for record in records]


@pytest.mark.parametrize(
    "export",
    [
        TURNS,
        {"messages": TURNS},
        [{"title": "Bees", "Messages": [{"Role": role.upper(), "Content": text} for role, text in SAID]}],
        {"conversations": [{"messages": TURNS}]},
        [{"role": role, "content": [{"type": "text", "text": text}, {"type": "image"}]} for role, text in SAID],
        {"contents": [{"role": role, "parts": [{"text": text}]} for role, text in SAID]},
        {"messages": [{"name": role, "text": [text]} for role, text in SAID]},
        {"conversations": [{"from": role, "value": text} for role, text in SAID]},
        [{"chat_messages": [{"sender": role, "text": "flat", "content": [{"text": text}]} for role, text in SAID]}],
        {
            "current_node": "c",
            "mapping": {
                "root": {"parent": None, "message": None},
                "a": node("root", "system", ""),
                "b": node("a", *SAID[0]),
                "c": node("b", *SAID[1]),
                "discarded": node("b", "assistant", "Wasps?"),
            },
        },
    ],
)
def test_each_kind_of_export_gives_its_turns(read, export):
    turns = read(json.dumps(export, indent=1))
    assert said(turns) == SAID
    assert len({turn["conversation_id"] for turn in turns}) == 1
    assert [Fragment.model_validate(turn).unknown_field_warnings() for turn in turns] == [[], []]


def test_a_name_is_a_better_speaker_than_a_role(read):
    assert said(read(json.dumps([TURNS[0] | {"name": "Ines"}]))) == [("Ines", "I keep bees.")]
    assert said(read("role,name,content\nuser,Ines,Hi\nassistant,,Hello")) == [("Ines", "Hi"), ("assistant", "Hello")]


@pytest.mark.parametrize(
    "text",
    [
        f"{json.dumps({'messages': TURNS})}\n" * 2,
        f"{json.dumps(TURNS)}\n" * 2,
        json.dumps([TURNS, TURNS]),
        json.dumps([TURNS, TURNS], indent=2),
        f"{json.dumps(TURNS, indent=2)}\n" * 2,
    ],
    ids=range(5),
)
def test_conversations_stay_separate_even_with_the_same_words(read, text):
    first, second, third, fourth = (turn["conversation_id"] for turn in read(text))
    assert first == second != third == fourth


def test_files_of_one_name_are_separate_conversations_and_one_file_is_always_the_same(read):
    assert read(json.dumps(TURNS)) == read(json.dumps(TURNS, indent=2), "renamed.json")
    assert read(json.dumps(TURNS))[0]["conversation_id"] != read(json.dumps(TURNS[:1]))[0]["conversation_id"]


def test_a_conversation_that_has_grown_keeps_its_earlier_ids(read):
    short, grown = (read(json.dumps({"id": 7, "messages": turns})) for turns in (TURNS, TURNS * 2))
    assert grown[:2] == short
    assert len({turn["id"] for turn in grown}) == 4


def test_turns_inherit_what_they_do_not_say_themselves(read):
    turns = [TURNS[0], TURNS[1] | {"created_at": 1741944660}]
    found = read(json.dumps({"id": "c", "groupId": "g", "created_at": 1741944600, "messages": turns}))
    assert [(turn["conversation_id"], turn["group_id"], turn["timestamp"]) for turn in found] == [
        ("c", "g", 1741944600),
        ("c", "g", 1741944660),
    ]


def test_what_a_conversation_says_that_no_turn_gets_is_named(read, capsys):
    read(json.dumps({"id": "c", "grup_id": "g", "messages": TURNS}))
    assert json.loads(capsys.readouterr().err)["fields"] == ["grup_id"]


def test_a_tool_call_is_left_out_aloud_but_a_lost_text_is_passed_on_to_fail(records, left_out):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    lost = {"role": "user", "content": [{"type": "text", "text": ""}]}
    found = records(json.dumps({"messages": [call, lost, None]}))
    assert [record.place for record in found] == ["in:1 (message 2)", "in:1 (message 3)"]
    assert left_out() == {"no_text": 1}


keys = st.sampled_from(
    ["messages", "role", "name", "content", "parts", "text", "type", "mapping", "message", "id", "time"]
)
shapes = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["", "text", "user"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(st.lists(st.dictionaries(keys, shapes), max_size=3))
def test_messages_of_any_shape_do_not_cost_the_sound_one_after_them(read, messages):
    found = read(json.dumps({"messages": [*messages, TURNS[0]]}))
    assert said(found[-1:]) == SAID[:1]


def test_what_an_assistant_never_showed_is_left_out_and_counted(read, left_out):
    hidden, for_tool = node("a", "user", "Be brief."), node("b", "assistant", "User keeps bees.")
    hidden["message"]["metadata"] = {"is_visually_hidden_from_conversation": True}
    for_tool["message"]["recipient"] = "bio"
    tree = {"a": node(None, *SAID[0]), "b": hidden, "c": for_tool, "d": node("c", *SAID[1])}
    assert said(read(json.dumps([{"mapping": tree}, {"title": "Unused", "id": "z", "create_time": 1}]))) == SAID
    assert left_out() == {"hidden": 2, "no_text": 1}

    parts = [{"text": "They may mean wasps.", "thought": True}, {"text": "How many?"}]
    [turn] = read(json.dumps({"contents": [{"role": "model", "parts": parts}, {"role": "model", "parts": parts[:1]}]}))
    assert (turn["content"], turn["role"]) == ("How many?", "assistant")
    assert left_out() == {"hidden": 2}


def test_a_role_is_kept_beside_a_name(read):
    messages = [{"role": "tool", "name": "search"}, {"role": "user", "name": "Ai"}, {"from": "gpt"}, {"from": "Ai"}]
    turns = read(json.dumps({"messages": [message | {"content": "Hi"} for message in messages]}))
    assert [Fragment.model_validate(turn).speaker_role for turn in turns] == ["tool", "user", "assistant", "user"]


def test_the_user_is_named_by_their_conversation_or_else_by_the_setting(read):
    chats = json.dumps([{"messages": TURNS}, {"speaker_id": "u7", "speaker": "Olaf", "messages": TURNS}])
    turns = read(chats, file_user="Ines")
    people = [(turn["speaker"], turn.get("speaker_id")) for turn in turns]
    assert people == [("Ines", "Ines"), ("assistant", None), ("Olaf", "u7"), ("assistant", None)]
    assert [turn["id"] for turn in turns] == [turn["id"] for turn in read(chats)]
