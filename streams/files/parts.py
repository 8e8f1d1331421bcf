"""A message's own words, out of content that comes in parts: texts, pictures, thoughts, calls and results."""

import re
from typing import Any

from factmill.schemas.spelling import canonical
from factmill.streams.files.exports.turns import mapping

# The folded keys that hold a message's content, best first.
_HOLDERS = ("content", "parts", "blocks", "contents", "items", "text", "value")
# What a chat API keeps beside a message's words.
_MECHANICS = frozenset(
    {"toolcalls", "toolcallid", "toolinvocations", "functioncall", "refusal", "annotations", "audio"}
)
# A part of such a kind may have a text, but its speaker did not say it.
_UNSPOKEN_KIND = re.compile("think|thought|reason|tool|function|result|file|document|source|summary|system|retry")
_TEXT_KINDS = ("text", "userprompt")
_UNSPOKEN_FLAGS = ("thought", "synthetic", "ignored")
# An agent's harness adds blocks such as <system-reminder> to the user's turn. No HTML tag has such a name.
_BLOCK = re.compile(
    r"^(?:# [^\n]{1,300}\n+(?=<[A-Z]))?[ \t]*<(?P<tag>[a-z]+(?:[-_ ][a-z]+)+|[A-Z_]{7,}|task|feedback)(?: [^<>\n]*)?>"
    r"(?P<inside>.*?)(?:</(?P=tag)>|(?P<unclosed>\Z))",
    re.MULTILINE | re.DOTALL,
)
# Some put the user's own words in one.
_USERS_BLOCKS = ("userquery", "usermessage", "userinput", "userrequest", "task", "feedback")
_INTERRUPTION = re.compile(r"\[Request interrupted[^\]\n]*\]")


def spoken(message: dict[str, Any], *, is_logged: bool = False) -> dict[str, Any] | None:
    """A message with its words as one text, and without the API's mechanics. None if it rightly has no words."""
    keys = {canonical(key): key for key in message}
    fields = {key: value for key, value in message.items() if canonical(key) not in _MECHANICS}
    if "name" in keys and not fields[keys["name"]]:
        del fields[keys["name"]]
    if "uuid" in keys and "id" not in keys:
        fields["id"] = fields.pop(keys["uuid"])
    holder = holder_of(message)
    content = fields.pop(holder) if holder else None
    may_be_silent = (is_logged and fields.get("role") != "user") or any(
        message.get(keys.get(name, "")) for name in _MECHANICS
    )
    if isinstance(content, dict) and is_logged:
        content = content.get("parts", [content])
    if isinstance(content, str) and is_logged:
        content = [content]
    if isinstance(content, list) and (texts := _texts(content)) is not None:
        # Exports that give parts also give them flattened, with placeholders for those that are not text.
        flattened = fields.pop(keys.get("text", "text"), None)
        own = [_without_additions(text) for text in texts] if fields.get("role") == "user" else texts
        may_be_silent = may_be_silent or len(texts) < len(content) or own != texts
        content = "\n".join(text for text in own if text.strip()) if content else flattened
    if may_be_silent and not content and not fields.get(keys.get("text", "")):
        return None
    return fields | {"content": content} if holder else fields


def holder_of(message: dict[str, Any]) -> str | None:
    """The key of the message's content."""
    keys = {canonical(key): key for key in message}
    if not message.get(keys.get("content", "")) and isinstance(message.get(keys.get("parts", "")), list):
        return keys["parts"]
    # These other names may as well hold something else beside a `text`.
    names = _HOLDERS if "text" not in keys else ("content", "parts", "text")
    return next((keys[name] for name in names if name in keys), None)


def _texts(parts: list[Any]) -> list[str] | None:
    """None if the list is not one of parts."""
    texts: list[str] = []
    for part in parts:
        words = _words(part) if isinstance(part, dict) else part
        if isinstance(words, list) and isinstance(part, dict):
            texts += [one for one in words if isinstance(one, str)]
        elif isinstance(words, str):
            texts.append(words)
        else:
            return None
    return texts


def _words(part: dict[str, Any]) -> object:
    given = {canonical(key): value for key, value in part.items()}
    kind = canonical(" ".join(str(value) for key, value in given.items() if key.endswith(("type", "kind"))))
    if _UNSPOKEN_KIND.search(kind) or any(given.get(flag) is True for flag in _UNSPOKEN_FLAGS):
        return []
    if "text" in given:
        return mapping(given["text"]).get("value", given["text"])
    return given.get("content", given.get("value", "")) if kind.endswith(_TEXT_KINDS) else []


def _without_additions(text: str) -> str:
    def kept(block: re.Match[str]) -> str:
        if block["unclosed"] is not None:
            return block[0]
        return block["inside"] if canonical(block["tag"]) in _USERS_BLOCKS else ""

    if _INTERRUPTION.fullmatch(text):
        return ""
    own = _BLOCK.sub(kept, text)
    return text if own == text else own.strip()
