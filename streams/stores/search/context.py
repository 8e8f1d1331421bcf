"""Hits as text for a prompt. Each is one line that starts with its state or its date, whatever its text holds."""

import re
from collections.abc import Iterable
from datetime import datetime

from factmill.schemas import Claim
from factmill.streams.messages.wording import date_text
from factmill.streams.stores.search.hits import is_cancelled
from factmill.streams.stores.search.results import Hit, Quote
from factmill.streams.stores.validity import awaits_a_plan

CHARACTERS_IN_A_TOKEN = 4

_QUOTES_HEADING = "Quotes (as said then; they may no longer hold):"
# Facts are chosen first, up to this share of the room. They also get whatever the quotes leave.
_SHARE_OF_FACTS = 0.3
# A hit that scores less than this share of the best of its kind is left out, even if there is room.
_LEAST_FACT, _LEAST_QUOTE = 0.3, 0.1
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_LONGEST_NAME = 60


def write_context(claims: list[Hit], turns: list[Hit], tokens: int, on: datetime | None) -> str:
    """At most four characters for each token. No line is ever cut, since its end may be what qualifies it."""
    room = tokens * CHARACTERS_IN_A_TOKEN
    facts = _Section(f"Facts as of {date_text(on, 'day')}:" if on else "Facts:")
    quotes = _Section(_QUOTES_HEADING)
    fact_lines = [(hit, fact_line(hit, is_dated=on is not None)) for hit in _relevant(claims, _LEAST_FACT)]
    facts.fill(fact_lines[:1], room)
    facts.fill(fact_lines, round(room * _SHARE_OF_FACTS))
    quotes.fill(((hit, quote_line(hit)) for hit in _relevant(turns, _LEAST_QUOTE)), room - facts.size)
    facts.fill(fact_lines, room - quotes.size)
    in_order = sorted(quotes.lines, key=lambda line: quotes.lines[line].evidence[0].said_at)
    current_first = sorted(
        facts.lines, key=lambda line: (facts.lines[line].state != "current", -facts.lines[line].score)
    )
    return "\n".join([*facts.headed(current_first), *quotes.headed(in_order)])


def fact_line(hit: Hit, *, is_dated: bool) -> str:
    assert hit.claim is not None
    claim, text = hit.claim, hit.text.rstrip(".")
    if claim.negated and claim.predicate.isupper():
        text = f"It is not so that {text}"
    tag: str = "true then" if is_dated and hit.state == "current" else hit.state
    if claim.modality != "asserted" and claim.modality != tag:
        tag += f", {'was planned' if claim.modality == 'planned' else claim.modality}"
    details = [f"{name}: {value}" for name, value in claim.properties.items() if claim.predicate.isupper()]
    details.append(_period(claim))
    if hit.evidence:
        quotes = [quote for quote in hit.evidence if quote.role != "assistant"] or hit.evidence
        # The last word on a fact that has ended is its ending. On one that has not, it shows how fresh the fact is.
        quote = quotes[0] if claim.invalid_at or claim.ended else quotes[-1]
        details.append(f"said {_said(quote, ' by ')}")
    note = "; ".join(filter(None, details))
    return _one_line(f"- [{tag}] {text} ({note})" if note else f"- [{tag}] {text}")


def quote_line(hit: Hit) -> str:
    quote = hit.evidence[0]
    tag = "[outdated] " if hit.state == "outdated" else "[unconfirmed] " if quote.role == "assistant" else ""
    return _one_line(f'- {tag}{_said(quote, " ")}: "{hit.text}"')


class _Section:
    def __init__(self, heading: str) -> None:
        self._heading = heading
        self.lines: dict[str, Hit] = {}
        self.size = 0

    def fill(self, candidates: Iterable[tuple[Hit, str]], room: int) -> None:
        for hit, line in candidates:
            size = (self.size or len(self._heading) + 1) + len(line) + 1
            if size <= room and line not in self.lines:
                self.lines[line], self.size = hit, size

    def headed(self, lines: list[str]) -> list[str]:
        return [self._heading, *lines] if lines else []


def _relevant(hits: list[Hit], least: float) -> list[Hit]:
    return [hit for hit in hits if hit.score >= least * hits[0].score]


def _period(claim: Claim) -> str:
    if is_cancelled(claim):
        return "cancelled"
    start = f"from {date_text(claim.valid_at, claim.precision)} " if claim.valid_at else ""
    if awaits_a_plan(claim):
        return f"{start}{'and ' * bool(start)}planned to change {date_text(claim.invalid_at, claim.precision)}"
    if claim.invalid_at:
        return f"{start}until {date_text(claim.invalid_at, claim.precision)}"
    if claim.ended_by:
        return f"{start}over by {date_text(claim.ended_by, 'day')}"
    return f"{start}{'ended' if claim.ended else ''}".strip()


def _said(quote: Quote, joint: str) -> str:
    name = (quote.speaker or "")[:_LONGEST_NAME]
    if quote.role != "user" and name.lower() != quote.role:
        name = f"{name} ({quote.role})" if name else quote.role
    return date_text(quote.said_at, "day") + (joint + name if name else "")


def _one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)
