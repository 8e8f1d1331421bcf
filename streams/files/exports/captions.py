"""WebVTT and SRT, as meeting tools write them. Cues are joined into the sentences that they cut up."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from factmill.streams.files.exports.labels import TERMINAL_CODES, label_of
from factmill.streams.files.exports.transcripts import elapsed, spoken_by
from factmill.streams.files.exports.turns import UNNAMED, LeftOut
from factmill.streams.files.notes import ends_sentence
from factmill.streams.files.rows import Row
from factmill.streams.files.source import InputFile, tidy

_TIMING = re.compile(r"(?P<start>\d{1,4}(?::\d\d?){1,2}(?:[.,]\d{1,7})?)\s*--?>\s*\d{1,4}:\d")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{0,100})?\s+([^<>]{1,200})>")
_TAG = re.compile(r"</?(?:[a-z]{1,5}(?:[.\s][^<>]{0,200})?|\d[\d:.]{1,14})>|\{\\[^{}]{1,60}\}", re.IGNORECASE)
_SOUND = re.compile(r"\[[^\[\]]{1,60}\]|^\([^()]{1,60}\)$|^[♪♫].*")
_NEW_SPEAKER = re.compile(r"(?:>>|[-–])\s*(?=\D)")
_BRACKETED_NAME = re.compile(
    r"\[(?P<name>[^\W\d][\w .'’-]{0,40})\]:\s*|\((?P<meet>[A-Z][a-z]+ [A-Z][\w .'’-]{1,40})\)$"
)
# Speech that was transcribed with no full stops is cut here.
_LONGEST_TURN = 1000


def is_captions(lines: list[str]) -> bool:
    texts = [text for line in lines[:20] if (text := tidy(line))]
    return bool(texts) and (texts[0].startswith("WEBVTT") or any(map(_TIMING.match, texts[:4])))


@dataclass(slots=True)
class _Speech:
    line: int
    start: str
    # None carries on with the last speaker.
    speaker: str | None
    words: str


def captions(source: InputFile, start: datetime | None, left_out: LeftOut) -> Iterator[Row]:
    """A turn's id is its place in the recording, and its timestamp is that long after `start`."""
    last_start, count = "", 0
    for speech in _turns(_speeches(source, left_out)):
        last_start, count = speech.start, count + 1 if speech.start == last_start else 1
        identifier = speech.start.replace(",", ".") + (f"-{count}" if count > 1 else "")
        timestamp = (start + elapsed(speech.start)).isoformat() if start else None
        fields = spoken_by(speech.speaker or UNNAMED, speech.words, id=identifier, timestamp=timestamp)
        yield Row(speech.line, fields, is_turn=True)


def _turns(speeches: Iterator[_Speech]) -> Iterator[_Speech]:
    held = None
    for speech in speeches:
        is_change = speech.speaker == UNNAMED
        speech.speaker = speech.speaker or (held.speaker if held else UNNAMED)
        goes_on = held and not ends_sentence(held.words) and len(held.words) < _LONGEST_TURN
        if held and goes_on and held.speaker == speech.speaker and not is_change:
            held.words += f" {speech.words}"
            continue
        if held:
            yield held
        held = speech
    if held:
        yield held


def _speeches(source: InputFile, left_out: LeftOut) -> Iterator[_Speech]:
    last_words, last_start, speaker = "", "", None
    for number, start, line in _cue_lines(source):
        for place, piece in enumerate(_VOICE.split(line)):
            if place % 2:
                speaker = " ".join(html.unescape(piece).split())
                continue
            words = " ".join(html.unescape(_TAG.sub("", piece)).split())
            if change := _NEW_SPEAKER.match(words):
                words, speaker = words[change.end() :], speaker or UNNAMED
            if named := _BRACKETED_NAME.match(words):
                words, speaker = words[named.end() :], named["name"] or named["meet"]
            elif speaker in (None, UNNAMED) and (label := label_of(words)) and not label.name[0].islower():
                words, speaker = label.words, label.name
            spoken = " ".join(_SOUND.sub("", words).split())
            left_out["no_text"] += bool(words and not spoken)
            # Rolling captions show each line again in the next cue.
            if spoken and (speaker or spoken != last_words or start == last_start):
                yield _Speech(number, start, speaker, spoken)
                last_words, last_start, speaker = spoken, start, None


def _cue_lines(source: InputFile) -> Iterator[tuple[int, str, str]]:
    """Each line of cue text, with its number and its cue's start. Raises SetupError for a broken timing."""
    start, is_comment, starts_block = None, False, True
    # Only the next line shows whether a line is the number or name of a cue, so each is held until then.
    held: tuple[int, str, str] | None = None
    may_name_cue = False
    for number, line in source.lines():
        text = tidy(TERMINAL_CODES.sub("", line))
        timing = _TIMING.match(text)
        if held and not text and may_name_cue and held[2].isdigit():
            # Line ends that were converted twice leave a blank line after each.
            continue
        if held and not (timing and may_name_cue):
            yield held
        held = None
        if timing:
            start, is_comment = timing["start"], False
        elif not text:
            is_comment = False
        elif is_comment or (starts_block and re.match(r"WEBVTT|(?:NOTE|STYLE|REGION)(?:\s|$)", text)):
            is_comment = True
        elif re.match(r"[^\s>]{0,20}\d\s*-->", text):
            raise source.fault(number, "this cue's times cannot be read; write them as 00:01:02.000 --> 00:01:05.000.")
        elif start is not None:
            held, may_name_cue = (number, start, text), starts_block or text.isdigit()
        starts_block = not text
    if held and not (may_name_cue and held[2].isdigit()):
        yield held
