"""Tells a line that was wrapped from a line that its writer ended."""

import re

_LINES = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_LIST_MARK = re.compile(r"[-*+•▪–]\s|\(?(?:\d{1,3}|[a-z])[.)]\s")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]?$")
# Text is seldom wrapped narrower than this.
_FULL_LINE = 55


def is_wrapped(line: str, following: str) -> bool:
    line, following = line.strip(), following.strip()
    if not line or not following or _LIST_MARK.match(following):
        return False
    return following[0].islower() or (len(line) >= _FULL_LINE and not _SENTENCE_END.search(line[-2:]))


def unwrap(text: str) -> str:
    """Puts spaces where lines were wrapped. The length stays the same, so offsets hold."""
    lines = _LINES.findall(text)
    following = [line for line, _ in lines[1:]] + [""]
    return "".join(
        line + (" " * len(ending) if is_wrapped(line, after) else ending)
        for (line, ending), after in zip(lines, following, strict=True)
    )
