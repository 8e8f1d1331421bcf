"""Gets the JSON out of a reply that also has fences, prose or reasoning.

Not with json-repair, which finds the answer in 3 of our 9 wrapped replies, and passes a cut-off "takes 40" for whole.
"""

import json
import re

from pydantic_core import from_json

from factmill.agents.llm.errors import CutOff

_TAGS = "think|thinking|thought|reasoning|reflection|analysis|scratchpad"
_LANDMARK = re.compile(rf"<(?P<opens>{_TAGS})>|</(?P<closes>{_TAGS})>|\{{\s*(?:[\"}}]|$)|\[\s*\{{", re.IGNORECASE)
_STRING = r'"(?:[^"\\]|\\.)*+"'
_BRACKET = re.compile(rf'{_STRING}|["{{}}\[\]]', re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,\s*(?=[}}\]])", re.DOTALL)
_REASONING_END = re.compile(rf"</(?:{_TAGS})>", re.IGNORECASE)


def recover_json(reply: str) -> str:
    """The reply's JSON value, as text.

    Raises CutOff if the reply stops inside that value or inside its reasoning, and ValueError if it has none.
    A part of a broken value is never taken for the whole.
    """
    if _is_json(reply := reply.strip()):
        return reply
    values: list[str] = []
    at = 0
    while landmark := _LANDMARK.search(reply, at):
        if landmark["opens"]:
            if not (closing := re.compile(f"</{landmark['opens']}>", re.IGNORECASE).search(reply, landmark.end())):
                raise CutOff("the reply stops inside its reasoning")
            at = closing.end()
        elif landmark["closes"]:
            # Some chat templates open the block themselves: all so far was reasoning.
            values, at = [], landmark.end()
        elif end := _end_of_value(reply, landmark.start()):
            values.append(reply[landmark.start() : end])
            at = end
        elif closing := _REASONING_END.search(reply, landmark.end()):
            values, at = [], closing.end()
        else:
            raise CutOff("the reply stops inside its JSON")
    if not values:
        raise ValueError("the reply holds no JSON object")
    # Prose around an answer may quote a scrap of JSON, or the schema; the answer is the most substantial of the rest.
    value = max(
        reversed(values), key=lambda value: ('"properties"' not in value or '"object"' not in value, len(value))
    )
    return value if _is_json(value) else _mend(value)


def close_json(partial: str) -> str | None:
    """The JSON that a cut-off reply had begun, closed where it stops. An unfinished string is left out."""
    answer = _REASONING_END.split(partial)[-1]
    if not (landmark := _LANDMARK.search(answer)) or landmark["opens"]:
        return None
    try:
        return json.dumps(from_json(answer[landmark.start() :], allow_partial=True, allow_inf_nan=False))
    except ValueError:
        return None


def _is_json(text: str) -> bool:
    try:
        return isinstance(from_json(text.encode(), allow_inf_nan=False), dict | list)
    except ValueError:
        return False


def _end_of_value(text: str, start: int) -> int | None:
    depth = 0
    for token in _BRACKET.finditer(text, start):
        if token[0] == '"':
            break
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return token.end()
    return None


def _mend(value: str) -> str:
    """Only slips that cannot change the meaning: a trailing comma, or a raw line break in a string."""
    try:
        parsed = json.loads(_TRAILING_COMMA.sub(lambda match: match[1] or "", value), strict=False)
        mended = json.dumps(parsed, allow_nan=False)
        from_json(mended)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the reply is not valid JSON: {error}") from None
    return mended
