"""Reads a reply as it arrives, whether or not the server streams it."""

import re
from abc import ABC, abstractmethod
from typing import Any

from pydantic_core import from_json

from factmill.agents.llm.adapter import report_progress
from factmill.agents.llm.errors import CutOff, Repeating
from factmill.agents.llm.providers.repetition import LoopDetector

_LARGEST_BODY = 4_000_000
# An event of a few hundred bytes often carries one token.
_LARGEST_STREAM = 50_000_000
_EVENT_STARTS = (b"data:", b"event:", b":")
_EVENT = re.compile(rb"^(?:data: *)?(\{.*)", re.MULTILINE)
_DONE = re.compile(rb"^data: *\[DONE\]", re.MULTILINE)


class Transcript(ABC):
    """Puts one protocol's events together into the answer that the server would have given without streaming."""

    def __init__(self) -> None:
        self.text = LoopDetector()
        self.reasoning = LoopDetector()
        self.is_complete = False

    @abstractmethod
    def add(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def answer(self) -> dict[str, Any]: ...

    @property
    def length(self) -> int:
        return self.text.length + self.reasoning.length


class ReplyReader:
    """Takes server-sent events, JSON lines, or one JSON value. Raises ValueError or the like for anything else."""

    def __init__(self, transcript: Transcript, content_type: str) -> None:
        self._transcript = transcript
        self._is_stream = "event-stream" in content_type or "ndjson" in content_type
        self._size = 0
        self._events = 0
        self._error: dict[str, Any] | None = None
        self.unread = bytearray()

    def feed(self, chunk: bytes) -> None:
        transcript, before = self._transcript, self._transcript.length
        if not self._size and chunk.lstrip().startswith(_EVENT_STARTS):
            self._is_stream = True
        self._size += len(chunk)
        self.unread += chunk
        if self._is_stream and b"\n" in chunk:
            lines, _, self.unread = self.unread.rpartition(b"\n")
            self._read_lines(lines)
        if len(self.unread) > _LARGEST_BODY or self._size > _LARGEST_STREAM:
            raise CutOff(f"the response runs past {_LARGEST_BODY:,} bytes", partial=str(transcript.text))
        report_progress(transcript.length - before)
        if not transcript.is_complete and (transcript.text.is_looping() or transcript.reasoning.is_looping()):
            raise Repeating("the reply kept repeating itself", partial=transcript.text.without_loop())

    def finish(self) -> Any:
        """The whole answer, or the error that the stream gave; None if the stream broke off."""
        if not self._events:
            try:
                return from_json(self.unread)
            except ValueError:
                # Some servers label JSON lines as plain JSON.
                if self.unread.strip().count(b"\n{") == 0 and not self._is_stream:
                    raise
        try:
            self._read_lines(self.unread)
        except ValueError:
            # The connection closed in the middle of a line.
            return None
        return self._error or (self._transcript.answer() if self._transcript.is_complete else None)

    def _read_lines(self, lines: bytearray) -> None:
        # One search and one parse for all the events, since there is one for each token.
        events = from_json(b"[%b]" % b",".join(_EVENT.findall(lines)))
        self._events += len(events)
        for event in events:
            if event.get("error"):
                self._error = event
            else:
                self._transcript.add(event)
        if b"[DONE]" in lines and _DONE.search(lines):
            self._transcript.is_complete = True
