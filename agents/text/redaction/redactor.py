"""Finds what the settings ask for, and masks it in a text, a record or a delivery."""

import base64
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import overload

from factmill.agents.core.records import Delivery, Headers
from factmill.agents.text.redaction.json_text import JsonValueAt, unescaped, values_to_mask
from factmill.agents.text.redaction.keys import find_keys, find_random
from factmill.agents.text.redaction.labelled import asks_for_a_secret, find_answer, find_labelled, names_a_secret
from factmill.agents.text.redaction.numbers import find_cards, find_emails, find_ibans, find_phones
from factmill.agents.text.redaction.options import RedactionOptions
from factmill.agents.text.redaction.patterns import Detector, Span, pattern_detector
from factmill.agents.text.redaction.vocabulary import is_called_an_identifier
from factmill.schemas import RecordError
from factmill.schemas.decoding import decode, split_frame
from factmill.schemas.limits import SURROGATE
from factmill.schemas.spelling import canonical

MASK = "*"

# A secret is also masked where its record repeats it with no label, if it could not be an ordinary word or year.
_WORTH_REPEATING = re.compile(r"(?=.*[\W\d_])\S{6,200}|\S{12,200}")
_MOST_REPEATED = 50
_LONGEST_ANSWER = 200
_BY_SHAPE = (find_random, find_cards)
_NOT_LINE_END = re.compile(r"[^\r\n]")


class Redactor:
    """Masking keeps every text's length in code points, so offsets into the original stay true.

    With nothing to mask in its options, each method returns what it was given.
    """

    def __init__(self, options: RedactionOptions) -> None:
        classes: dict[str, list[Detector]] = {
            "secrets": [find_keys, find_labelled, *_BY_SHAPE],
            "email": [find_emails],
            "phone": [partial(find_phones, region=options.redact_region)],
            "iban": [find_ibans],
        }
        self._detectors = [detector for name in options.redact for detector in classes.get(name, ())]
        self._detectors += map(pattern_detector, options.redact_patterns)
        self._reads_names = "secrets" in options.redact

    def text(self, text: str) -> str:
        if not self._detectors:
            return text
        spans = self._find(text)
        return _masked(text, [*spans, *_repeats(text, {text[start:end] for start, end in spans})])

    @overload
    def record(self, value: bytes) -> bytes: ...
    @overload
    def record(self, value: None) -> None: ...
    def record(self, value: bytes | None) -> bytes | None:
        """Masks every value of a JSON record but its ids, and changes no other byte. Broken JSON is masked as text."""
        if not self._detectors or not value:
            return value
        frame, body = split_frame(value)
        encoding = json.detect_encoding(body)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
        try:
            text = body.decode(encoding, errors)
        except UnicodeError:
            # UTF-16 or UTF-32 that was cut short. The record is invalid, and must stay so.
            text = body.decode(encoding, "replace")
            masked = self._broken_json(text)
            return value if masked == text else frame + masked.encode(encoding) + b"\0"
        masked = self._json(text) if _is_json(text) else self._broken_json(text)
        return value if masked == text else frame + masked.encode(encoding, errors)

    def asks(self, turn: str) -> bool:
        """Whether the next turn is to be masked with `answer`."""
        return self._reads_names and asks_for_a_secret(turn)

    def answer_text(self, text: str) -> str:
        """Masks what is a secret only as the answer to a request for one, such as "hunter2" alone."""
        is_short = self._reads_names and len(text) <= _LONGEST_ANSWER
        return _masked(text, list(find_answer(text))) if is_short else text

    def answer(self, value: bytes | None) -> bytes | None:
        """The same for a fragment as a record. One that changes is written anew."""
        with suppress(RecordError):
            fields = decode(value)
            masked = {
                name: self.answer_text(text)
                for name, text in fields.items()
                if canonical(name) in ("content", "text") and isinstance(text, str)
            }
            if fields | masked != fields:
                return json.dumps(fields | masked).encode()
        return value

    def headers(self, headers: Headers) -> list[tuple[str, bytes | None]]:
        if not self._detectors:
            return list(headers)
        return [(name, value and self._header(name, value)) for name, value in headers]

    def delivery(self, delivery: Delivery) -> Delivery:
        """Masks the value, and the producer's headers, which a dead letter would show."""
        if not self._detectors:
            return delivery
        envelope, sent = delivery.envelope, delivery.envelope.sent
        if (headers := self.headers(sent.headers)) != sent.headers:
            envelope = envelope.model_copy(update={"sent": sent.model_copy(update={"headers": headers})})
        return replace(delivery, value=self.record(delivery.value), envelope=envelope)

    def resent(self, delivery: Delivery) -> Delivery:
        """Masks a replay or a redrive. Those go past intake, from a command whose settings may not be the worker's."""
        envelope = delivery.envelope
        return self.delivery(delivery) if envelope.redrive or (envelope.replay and not envelope.part) else delivery

    def _find(self, text: str, field: str = "") -> list[Span]:
        if self._reads_names and field and text and names_a_secret(field, text):
            return [(0, len(text))]
        if not text.isascii():
            # RE2 reads UTF-8, which cannot hold half of a character.
            text = SURROGATE.sub("\ufffd", text)
        # A field's name can call its value an id, as the words before it do in a sentence.
        is_id = text.isalnum() and is_called_an_identifier(field, len(field))
        return [span for find in self._detectors if not (is_id and find in _BY_SHAPE) for span in find(text)]

    def _header(self, name: str, value: bytes) -> bytes:
        if name in ("traceparent", "tracestate"):
            return value
        text = value.decode(errors="surrogateescape")
        return _masked(text, self._find(text, name)).encode(errors="surrogateescape")

    def _json(self, text: str, within: str = "") -> str:
        found = [(value, self._find(value.text, value.field)) for value in values_to_mask(text, within)]
        secrets = {value.text[start:end] for value, spans in found for start, end in spans}
        secrets = set(sorted(filter(_WORTH_REPEATING.fullmatch, secrets))[:_MOST_REPEATED])
        pieces, reached = [], 0
        for value, spans in found:
            masked = None if within else self._nested(value)
            masked = masked or _masked(value.text, [*spans, *_repeats(value.text, secrets)])
            if masked != value.text:
                escaped = json.dumps(masked, ensure_ascii=text[value.start : value.end].isascii())
                pieces += [text[reached : value.start], SURROGATE.sub(_keep_half, escaped)]
                reached = value.end
        return "".join([*pieces, text[reached:]])

    def _nested(self, value: JsonValueAt) -> str | None:
        """A value that holds JSON is masked as JSON, so that it still is. None for any other value."""
        if value.text.startswith("{") and value.field in ("content", "text") and _is_json(value.text):
            return self._json(value.text, "content")
        if value.field == "data_base64" and value.depth == 1:
            # A CloudEvent's record.
            with suppress(ValueError):
                return base64.b64encode(self.record(base64.b64decode(value.text, validate=True))).decode()
        return None

    def _broken_json(self, text: str) -> str:
        """Nothing says which quotes belong to the syntax, so it is read both as it stands and with escapes undone."""
        plain, places, shifts = unescaped(text)

        def in_text(at: int) -> int:
            return at + shifts[bisect_right(places, at) - 1]

        spans = [(in_text(start), in_text(end)) for start, end in self._find(plain)] if plain != text else []
        return _masked(self.text(text), spans)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _keep_half(match: re.Match[str]) -> str:
    """A damaged byte goes back as it came, and any other half of a character as an escape."""
    return match[0] if "\udc80" <= match[0] <= "\udcff" else f"\\u{ord(match[0]):04x}"


def _repeats(text: str, secrets: Iterable[str]) -> Iterator[Span]:
    for secret in sorted(filter(_WORTH_REPEATING.fullmatch, secrets))[:_MOST_REPEATED]:
        at = text.find(secret)
        while at >= 0:
            yield at, at + len(secret)
            at = text.find(secret, at + len(secret))


def _masked(text: str, spans: list[Span]) -> str:
    pieces, reached = [], 0
    for start, end in sorted(spans):
        if end > max(start, reached):
            start = max(start, reached)
            pieces += [text[reached:start], _NOT_LINE_END.sub(MASK, text[start:end])]
            reached = end
    return "".join([*pieces, text[reached:]]) if pieces else text
