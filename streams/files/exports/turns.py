"""What the readers of exports share."""

import re
from collections import Counter
from typing import Any, Literal

# Why a message was left out.
Reason = Literal["notices", "no_text", "forwarded", "hidden"]
LeftOut = Counter[Reason]

# Stands for whoever speaks in a file that names nobody. Like "user", it means someone else in the next conversation.
UNNAMED = "Speaker"

_QUOTED_LINE = re.compile(r"^> .*\n?", re.MULTILINE)
_QUOTED_REST = re.compile(r"^>>> .*", re.MULTILINE | re.DOTALL)


def turn(
    content: object,
    speaker: object,
    *,
    speaker_id: object = None,
    conversation_id: object = None,
    id: object = None,
    timestamp: object = None,
    is_bot: bool = False,
    **other: object,
) -> dict[str, Any]:
    """A fragment's fields. They are not checked here: a wrong one makes a dead letter that names it.

    Where an export has no ids for people, the name is the id, so that one name is one person in all such exports.
    """
    fields = {
        "id": id,
        "conversation_id": conversation_id,
        "speaker": speaker or speaker_id,
        "speaker_id": speaker_id or speaker,
        "role": "assistant" if is_bot else None,
        "timestamp": timestamp,
        "content": content,
    }
    return {name: value for name, value in (fields | other).items() if value is not None}


def own_words(text: str) -> str:
    """A chat message without the lines that it quotes, in the notation that Slack, Discord and WhatsApp share."""
    return _QUOTED_LINE.sub("", _QUOTED_REST.sub("", text)).strip() if "> " in text else text.strip()


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
