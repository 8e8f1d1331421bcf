"""The JSON exports of Telegram, Discord and Messenger, in each of which one object holds a chat."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from factmill.schemas import digest
from factmill.schemas.spelling import canonical
from factmill.streams.files.exports.slack import Workspace, is_slack_message
from factmill.streams.files.exports.turns import LeftOut, Reason, mapping, objects, own_words, turn
from factmill.streams.files.rows import Row
from factmill.streams.files.source import Location

Fields = dict[str, Any]
# Each message by its number in the file: a fragment, or the reason that it is none.
Messages = Iterator[tuple[int, Fields | Reason]]

_TELEGRAM_CHATS = re.compile(r"saved_messages|replies|verification_codes|\w+_(?:chat|group|supergroup|channel)")
_DISCORD_SPOKEN = ("default", "reply", "0", "19", "20", "23")
_DISCORD_MARKUP = re.compile(r"<@!?(?P<user>\d+)>|<a?(?P<emoji>:\w+:)\d+>")
# Messenger files these under the person who caused them, as if they had written them.
_MESSENGER_NOTICE = re.compile(
    r"(?:sent (?:an?|\d+) (?:attachment|photo|video|sticker|link|voice message|GIF|live location)s?"
    r"|[Rr]eacted \S{1,12} to your message|[Ll]iked a message|unsent a message|left the group|named the group .*"
    r"|(?:added|removed) .{1,200} (?:to|from) the group|changed the (?:group photo|theme|chat theme).*"
    r"|set (?:the|your|his|her|their) (?:own )?(?:nickname|emoji|quick reaction) .*"
    r"|(?:started|joined|missed) (?:an?|the|your) (?:video |audio )?(?:call|chat)(?: from .*)?|pinned a message"
    r"|are now connected on Messenger)\.? ?"
)


class ChatApps:
    """Reads one file's JSON values, in order."""

    def __init__(self, path: Location | None, workspace: Workspace, left_out: LeftOut) -> None:
        self._path = path
        self._workspace = workspace
        self._left_out = left_out

    def rows(self, row: Row) -> Iterator[Row] | None:
        """None for a value that no chat app wrote."""
        value = row.value
        if not isinstance(value, dict):
            return None
        if is_slack_message(value):
            fields = self._workspace.turn(value, self._path, self._left_out)
            return iter([Row(row.line, fields, within=row.within)] if fields else [])
        if "chats" in value or "left_chats" in value:
            chats = [chat for key in ("chats", "left_chats") for chat in objects(mapping(value.get(key)).get("list"))]
            return self._whole_account(row, chats) if chats else None
        read = self._reader(value)
        return self._kept(row, read(value), "") if read else None

    def _reader(self, chat: Fields) -> Callable[[Fields], Messages] | None:
        if not isinstance(messages := chat.get("messages"), list):
            return None
        first = mapping(messages[0]) if messages else {}
        if "guild" in chat and "channel" in chat:
            return _discord
        if "participants" in chat and ("sender_name" in first or "senderName" in first):
            return _messenger
        has_telegram_fields = "date" in first and not first.keys().isdisjoint(("from_id", "actor_id", "date_unixtime"))
        if has_telegram_fields or (
            _TELEGRAM_CHATS.fullmatch(str(chat.get("type"))) and first.get("type") in ("message", "service")
        ):
            return _telegram
        return self._slack_history if is_slack_message(first) else None

    def _slack_history(self, page: Fields) -> Messages:
        """A page of the API's `conversations.history`, which has the newest first."""
        numbered = sorted(enumerate(page["messages"], 1), key=lambda pair: str(mapping(pair[1]).get("ts")))
        for number, message in numbered:
            if not is_slack_message(message):
                yield number, "notices"
            elif fields := self._workspace.turn(message, self._path, self._left_out):
                yield number, fields

    def _whole_account(self, row: Row, chats: list[Fields]) -> Iterator[Row]:
        for number, chat in enumerate(chats, 1):
            yield from self._kept(row, _telegram(chat), f"chat {number}, ")

    def _kept(self, row: Row, messages: Messages, within: str) -> Iterator[Row]:
        wrapper = mapping(row.value)
        shared = {name: wrapper[name] for name in ("group_id", "namespace", "timezone", "tier") if name in wrapper}
        for number, fields in messages:
            if isinstance(fields, str):
                self._left_out[fields] += 1
            else:
                yield Row(row.line, fields | shared, within=f"{within}message {number}")


def _numbered(chat: Fields) -> Iterator[tuple[int, Fields]]:
    messages = chat.get("messages")
    return enumerate(map(mapping, messages if isinstance(messages, list) else []), 1)


def _telegram(chat: Fields) -> Messages:
    for number, message in _numbered(chat):
        text = message.get("text") or ""
        if isinstance(text, list):
            # Formatting cuts a text into pieces, with the spaces kept in them.
            pieces = (piece if isinstance(piece, dict) else {"text": piece} for piece in text)
            text = "".join(str(piece.get("text", "")) for piece in pieces if piece.get("type") != "blockquote")
        sender = message.get("from_id")
        if message.get("type") == "service":
            yield number, "notices"
        elif "forwarded_from" in message:
            yield number, "forwarded"
        elif isinstance(text, str) and not (text := text.strip()):
            yield number, "no_text"
        else:
            fields = turn(
                text,
                message.get("from"),
                # Older exports give a person's id as a bare number.
                speaker_id=sender and f"telegram:{'user' * isinstance(sender, int)}{sender}",
                conversation_id=chat.get("id") or chat.get("name") or chat.get("type"),
                id=message.get("id"),
                timestamp=_telegram_time(message),
                is_bot=chat.get("type") == "bot_chat" and str(sender).removeprefix("user") == str(chat.get("id")),
            )
            yield number, fields


def _telegram_time(message: Fields) -> object:
    """`date` is on the exporter's clock and has no zone. Its distance from `date_unixtime` is that zone's offset."""
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        moment = datetime.fromtimestamp(int(message["date_unixtime"]), UTC)
        offset = datetime.fromisoformat(message["date"]).replace(tzinfo=UTC) - moment
        return moment.astimezone(timezone(timedelta(minutes=round(offset.total_seconds() / 60)))).isoformat()
    return message.get("date_unixtime") or message.get("date")


def _discord(chat: Fields) -> Messages:
    """As DiscordChatExporter writes it. A thread is a channel of its own."""
    for number, message in _numbered(chat):
        author, text = mapping(message.get("author")), message.get("content") or ""
        if canonical(str(message.get("type") or "default")) not in _DISCORD_SPOKEN:
            yield number, "notices"
        elif isinstance(text, str) and not (text := _discord_text(text, objects(message.get("mentions")))):
            yield number, "no_text"
        else:
            fields = turn(
                text,
                _discord_name(author),
                speaker_id=author.get("id") and f"discord:{author['id']}",
                conversation_id=f"discord:{mapping(chat['channel']).get('id')}",
                id=message.get("id"),
                timestamp=message.get("timestamp"),
                is_bot=bool(author.get("isBot")),
            )
            yield number, fields


def _discord_name(user: Fields) -> Any:
    return user.get("nickname") or user.get("name")


def _discord_text(text: str, mentions: list[Fields]) -> str:
    names = {str(user.get("id")): str(_discord_name(user)) for user in mentions}
    return own_words(_DISCORD_MARKUP.sub(lambda found: found["emoji"] or names.get(found["user"], found[0]), text))


def _messenger(chat: Fields) -> Messages:
    """Facebook's and Instagram's download, and Messenger's own of encrypted chats, whose keys are in camel case."""
    people = sorted(str(_repaired(mapping(person).get("name", person))) for person in chat["participants"] or ())
    # The path starts with the folder, which changes when the chat is archived.
    thread = str(chat.get("thread_path") or chat.get("threadName") or "").rpartition("/")[2]
    conversation = f"messenger:{thread or digest(people, chat.get('title'))[:16]}"
    seen: Counter[str] = Counter()
    for number, message in sorted(_numbered(chat), key=_oldest_first):
        speaker = _repaired(message.get("sender_name") or message.get("senderName"))
        text, time = _repaired(message.get("content") or message.get("text") or ""), _sent_at(message)
        seen[moment := f"{time}-{digest(str(speaker))[:6]}"] += 1
        if _is_messenger_notice(message, str(text), str(speaker)):
            yield number, "notices"
        elif isinstance(text, str) and not (text := text.strip()):
            yield number, "no_text"
        else:
            identifier = moment if seen[moment] == 1 else f"{moment}-{seen[moment]}"
            yield number, turn(text, speaker, conversation_id=conversation, id=identifier, timestamp=time)


def _sent_at(message: Fields) -> Any:
    return message.get("timestamp_ms", message.get("timestamp"))


def _oldest_first(numbered: tuple[int, Fields]) -> tuple[float, int]:
    time = _sent_at(numbered[1])
    return time if isinstance(time, int | float) else 0, -numbered[0]


def _is_messenger_notice(message: Fields, text: str, speaker: str) -> bool:
    if message.get("is_unsent") or message.get("isUnsent") or "call_duration" in message or "users" in message:
        return True
    if message.get("type") in ("Call", "Subscribe", "Unsubscribe", "placeholder"):
        return True
    for start in (f"{speaker} ", f"{speaker.partition(' ')[0]} ", "You "):
        if text.startswith(start) and _MESSENGER_NOTICE.fullmatch(text, len(start)):
            return True
    return text.startswith(("Reacted ", "Liked ")) and _MESSENGER_NOTICE.fullmatch(text) is not None


def _repaired(text: Any) -> Any:
    """Facebook escapes each byte of UTF-8 as if it were a character, so that "é" arrives as "Ã©"."""
    if isinstance(text, str) and not text.isascii():
        with suppress(UnicodeError):
            return text.encode("latin-1").decode()
    return text
