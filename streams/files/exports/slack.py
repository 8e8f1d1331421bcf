"""Slack's workspace export: a folder for each channel, with a JSON file of messages for each day."""

import re
from typing import Any, cast

from factmill.streams.files.exports.turns import LeftOut, mapping, objects, own_words, turn
from factmill.streams.files.json_values import parse
from factmill.streams.files.source import Location

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
# Every other subtype is written by Slack: joins, topics, pins, reminders, the log of edits.
_SPOKEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_MARKUP = re.compile(r"<(?P<target>[^<>|]{1,2000})(?:\|(?P<label>[^<>]{0,2000}))?>")
_LISTS = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json")


def is_slack_message(value: object) -> bool:
    if not isinstance(value, dict) or "ts" not in value:
        return False
    is_message = value.get("type") == "message" or "user_profile" in value or "client_msg_id" in value
    return is_message and value.keys().isdisjoint(("content", "speaker", "group_id", "conversation_id"))


class Workspace:
    """The names of members and channels, from the lists at the top of an export and from the messages seen so far."""

    def __init__(self) -> None:
        self._root = ""
        self._names: dict[str, str] = {}
        self._zones: dict[str, str] = {}
        self._channel_ids: dict[str, str] = {}
        self._bots: set[str] = set()

    def turn(self, message: dict[str, Any], path: Location | None, left_out: LeftOut) -> dict[str, Any] | None:
        channel = self._channel(path)
        user, subtype = str(message.get("user") or message.get("bot_id") or ""), message.get("subtype")
        profile = mapping(message.get("user_profile")) or mapping(message.get("bot_profile"))
        if name := _name(profile) or (message.get("username") if user not in self._names else None):
            self._names.setdefault(user, str(name))
        if subtype not in _SPOKEN or message.get("hidden") or user == "USLACKBOT":
            left_out["notices"] += 1
            return None
        text = message.get("text", "")
        if isinstance(text, str) and not (text := self._plain(text)):
            left_out["no_text"] += 1
            return None
        channel = message.get("channel") or channel
        thread = message.get("thread_ts")
        return turn(
            text,
            self._names.get(user, user) or None,
            speaker_id=f"slack:{user}" if user else None,
            conversation_id=f"slack:{channel}:{thread}" if thread else f"slack:{channel}",
            id=str(message["ts"]),
            timestamp=message["ts"],
            timezone=self._zones.get(user),
            is_bot=subtype == "bot_message" or user in self._bots or "bot_profile" in message,
        )

    def _plain(self, text: str) -> str:
        text = _MARKUP.sub(self._shown, text)
        return own_words(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))

    def _shown(self, markup: re.Match[str]) -> str:
        target, label = markup["target"], markup["label"]
        if target[0] == "@":
            return self._names.get(target[1:]) or label or target
        if target[0] == "#":
            return f"#{label or self._names.get(target[1:]) or target[1:]}"
        return label or (f"@{target[1:]}" if target[0] == "!" else target)

    def _channel(self, path: Location | None) -> str:
        if path is None:
            return "channel"
        if not _DAY_FILE.fullmatch(path.name):
            return path.stem
        folder = cast(Location, path.parent)
        if str(root := cast(Location, folder.parent)) != self._root:
            self._root = str(root)
            self._read_lists(root)
        return self._channel_ids.get(folder.name, folder.name)

    def _read_lists(self, root: Location) -> None:
        for name in _LISTS:
            listed = root / name
            for item in objects(parse(listed.read_bytes().decode("utf-8-sig", "replace")) if listed.exists() else None):
                identifier = str(item.get("id"))
                if shown := _name(mapping(item.get("profile"))) or _name(item):
                    self._names[identifier] = shown
                if "users" not in name:
                    self._channel_ids[str(item.get("name"))] = identifier
                if isinstance(zone := item.get("tz"), str) and zone:
                    self._zones[identifier] = zone
                if item.get("is_bot"):
                    self._bots.add(identifier)


def _name(profile: dict[str, Any]) -> str | None:
    return next((str(profile[key]) for key in ("real_name", "display_name", "name") if profile.get(key)), None)
