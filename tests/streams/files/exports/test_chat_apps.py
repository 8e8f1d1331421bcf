import io
import json
import zipfile
from pathlib import Path

import pytest

from factmill.schemas import SetupError, Topic
from factmill.streams.files import read_records


def slack(user, ts, text, **fields):
    return {"type": "message", "user": user, "ts": f"17419861{ts}.000100", "text": text, **fields}


DAY = [
    slack("U1", 31, "<@U2> &amp; I use <https://example.com|Hivelog> in <#C1>", thread_ts="1741986131.000100"),
    slack("U2", 32, "&gt; I use Hivelog\nSo do I.", thread_ts="1741986131.000100", user_profile={"real_name": "Olaf"}),
    slack("U3", 33, "<@U3> has joined the channel", subtype="channel_join"),
    slack("U1", 34, "", files=[{}]),
    slack(None, 35, "Build passed.", subtype="bot_message", bot_id="B1", username="CI"),
]
WORKSPACE = {
    "users.json": [{"id": "U1", "name": "ines", "tz": "Asia/Tokyo", "profile": {"real_name": "Ines Roth"}}],
    "channels.json": [{"id": "C1", "name": "bees"}],
    "bees/2025-03-14.json": DAY,
    "__MACOSX/bees/._2025-03-14.json": "x",
}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, str) else json.dumps(value))
    return data.getvalue()


def test_a_slack_export_keeps_names_threads_zones_and_bots(turns):
    first, reply, bot = turns(zipped(WORKSPACE), "export.zip")
    assert (first.speaker, first.speaker_id) == ("Ines Roth", "slack:U1")
    assert first.content == "Olaf & I use Hivelog in #bees"
    assert first.timestamp.isoformat().startswith("2025-03-15T06:02:11")
    assert (reply.speaker, reply.content) == ("Olaf", "So do I.")
    assert first.conversation_id == reply.conversation_id != bot.conversation_id == "slack:C1"
    assert (bot.speaker, bot.speaker_role) == ("CI", "assistant")


def test_a_zip_its_folder_and_one_file_of_it_give_the_same_records(records):
    packed = records(zipped(WORKSPACE), "export.zip")
    assert packed[0].place == "export.zip/bees/2025-03-14.json:1 (item 1)"
    zipfile.ZipFile("export.zip").extractall("export")
    for path in ("export", "export/bees/2025-03-14.json"):
        assert [each.value for each in read_records(Path(path), Topic.FRAGMENTS)] == [each.value for each in packed]


def test_an_archive_that_is_no_export_or_is_damaged_says_so(records):
    with pytest.raises(SetupError, match="Excel"):
        records(zipped({"xl/workbook.xml": "<a/>"}))
    damaged = bytearray(zipped({"_chat.txt": "[14/03/2025, 21:02:11] Ines: Hi\n" * 50}))
    damaged[50] ^= 0xFF
    with pytest.raises(SetupError, match="cannot be read"):
        records(bytes(damaged))
    Path("empty").mkdir()
    with pytest.raises(SetupError, match="a folder with no chat export"):
        list(read_records(Path("empty"), Topic.FRAGMENTS))


def telegram(number, text, **fields):
    when = {"date": "2025-03-15T00:02:11", "date_unixtime": "1741986131"}
    return {"id": number, "type": "message", "from": "Ines", "from_id": "user1", "text": text} | when | fields


TELEGRAM = {
    "name": "Helper",
    "type": "bot_chat",
    "id": 42,
    "messages": [
        telegram(1, [{"type": "blockquote", "text": "Where?"}, "\nI moved to ", {"type": "bold", "text": "Graz"}, "."]),
        telegram(2, "I live in Lyon.", forwarded_from="Olaf"),
        telegram(3, "", photo="a.jpg"),
        telegram(4, "", type="service", action="phone_call"),
        telegram(5, "Noted.", from_id="user42", **{"from": None}),
    ],
}


@pytest.mark.parametrize("export", [TELEGRAM, {"about": "", "chats": {"about": "", "list": [TELEGRAM]}}])
def test_telegram_gives_the_senders_own_words_on_their_own_clock(turns, export, left_out):
    first, bot = turns(json.dumps(export, indent=1))
    assert (first.speaker, first.speaker_id, first.content) == ("Ines", "telegram:user1", "I moved to Graz.")
    assert first.timestamp.isoformat() == "2025-03-15T00:02:11+03:00"
    assert (bot.speaker_role, bot.conversation_id) == ("assistant", "42")
    assert left_out() == {"forwarded": 1, "no_text": 1, "notices": 1}


def test_discord_names_authors_and_those_they_mention(turns):
    ines, olaf = {"id": "7", "name": "ines_r", "nickname": "Ines"}, {"id": "8", "name": "olaf", "isBot": True}
    base = {"timestamp": "2025-03-14T21:02:11.5+01:00", "author": ines}
    messages = [
        base | {"id": "1", "type": "Reply", "content": "> Who?\n<@!8> keeps bees <:bee:99>", "mentions": [olaf]},
        base | {"id": "2", "type": "ChannelPinnedMessage", "content": "Pinned a message."},
        base | {"id": "3", "type": "Default", "content": "Beep.", "author": olaf},
    ]
    first, bot = turns(json.dumps({"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": messages}))
    assert (first.speaker, first.speaker_id, first.content) == ("Ines", "discord:7", "olaf keeps bees :bee:")
    assert (first.conversation_id, bot.speaker_role) == ("discord:2", "assistant")


def messenger(*texts, start):
    messages = [
        {"sender_name": "ZoÃ« Roth", "timestamp_ms": start + n, "content": text} for n, text in enumerate(texts)
    ]
    return {"participants": [{"name": "ZoÃ« Roth"}], "thread_path": "inbox/zoe_1", "messages": messages[::-1]}


def test_messenger_is_read_oldest_first_with_its_letters_mended(said):
    older = messenger("I moved to ZÃ¼rich.", "ZoÃ« sent an attachment.", "It is nice.", start=1741986131000)
    newer = messenger("Reacted â\x9d¤ to your message ", "I left the group last year.", start=1741996131000)
    assert said(zipped({"inbox/zoe_1/message_1.json": newer, "inbox/zoe_1/message_2.json": older})) == [
        ("Zoë Roth", text) for text in ("I moved to Zürich.", "It is nice.", "I left the group last year.")
    ]


def test_messengers_encrypted_chats_have_other_keys(said):
    message = {"senderName": "Zoë", "text": "Grüezi", "timestamp": 1741986131000, "type": "text"}
    chat = {"participants": ["Zoë"], "threadName": "Zoë_1", "messages": [message, message | {"isUnsent": True}]}
    assert said(json.dumps(chat)) == [("Zoë", "Grüezi")]


@pytest.mark.parametrize("wrong", [None, 7, "", "x", [], [7], {}, {"a": []}], ids=repr)
def test_a_message_of_any_shape_does_not_cost_the_one_after_it(read, wrong):
    sample = TELEGRAM["messages"][0] | DAY[1] | {"sender_name": "a", "author": {}, "mentions": [], "timestamp_ms": 1}
    sound = sample | {"text": "Sound.", "content": "Sound.", "timestamp_ms": 9}
    for key in sample.keys() - {"type", "ts"}:
        broken = sample | {key: wrong}
        for chat in (TELEGRAM, {"participants": [wrong]}):
            assert read(json.dumps(chat | {"messages": [broken, sound]}))[-1]["content"] == "Sound."
        discord = {"guild": wrong, "channel": wrong, "messages": [m | {"type": "Default"} for m in (broken, sound)]}
        assert read(json.dumps(discord))[-1]["content"] == "Sound."
        assert read(json.dumps([broken, DAY[-1]]))[-1]["content"] == "Build passed."
