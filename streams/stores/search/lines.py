"""Hits as lines for a prompt. Each is one line, whatever its text holds, and its dates need no other to be read."""

import re
from datetime import datetime, timezone

from factmill.schemas import Claim
from factmill.streams.messages.wording import date_text
from factmill.streams.stores.days import Period
from factmill.streams.stores.indexing import Range, said_at
from factmill.streams.stores.items import Item
from factmill.streams.stores.search.hits import excerpt, is_cancelled
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.results import Hit
from factmill.streams.stores.validity import awaits_a_plan, day_of, is_a_date

CHARACTERS_IN_A_TOKEN = 4

_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_LONGEST_NAME = 60


def fact_line(hit: Hit, memory: Memory) -> str:
    assert hit.claim is not None
    claim, text = hit.claim, hit.text
    if claim.negated and claim.predicate.isupper():
        text = f"It is not so that {text}"
    tag: str = "true then" if memory.query.on and hit.state == "current" else hit.state
    if claim.modality != "asserted" and claim.modality != tag:
        tag += f", {'was planned' if claim.modality == 'planned' else claim.modality}"
    details = [f"{name}: {value}" for name, value in claim.properties.items() if claim.predicate.isupper()]
    sources = list(zip(claim.provenance, map(memory.zone, memory.sources(f"claim:{hit.id}")), strict=True))
    sources = [source for source in sources if source[0].role != "assistant"] or sources
    if sources:
        # The last word on a fact that has ended is its ending. On one that has not, it shows how fresh the fact is.
        entry, zone = sources[0] if claim.invalid_at or claim.ended else sources[-1]
        speaker = _speaker(entry.speaker, entry.role)
        is_subject = re.match(rf"{re.escape(speaker)}\b", text, re.IGNORECASE)
        by = f" by {speaker}" if speaker and not is_subject else ""
        details += [_period(claim, zone), f"said {entry.said_at.astimezone(zone).date()}{by}"]
    else:
        details.append(_period(claim, memory.zone("")))
    note = "; ".join(filter(None, details))
    return _one_line(f"- [{tag}] {text} ({note})" if note else f"- [{tag}] {text}")


def quote_line(turn: Item, parts: list[Range], *, is_outdated: bool) -> tuple[str, str]:
    """Its start, which names the speaker, and its words. It stands under the day on which it was said."""
    record, today = turn.record, Period.of(day_of(said_at(turn).date()))
    tag = "[outdated] " if is_outdated else "[unconfirmed] " if record["role"] == "assistant" else ""
    speaker = _speaker(record["speaker"], record["role"])
    dates = dict.fromkeys(
        f"{record['content'][start:end]} = {Period(first, over)}"
        for start, end, first, over, is_relative in record.get("periods", ())
        if is_relative and not today.overlaps(Period(first, over)) and any(a <= start and end <= b for a, b in parts)
    )
    note = f" ({'; '.join(dates)})" if dates else ""
    # So that no speaker's name can pass for a state.
    name = f"{speaker.lstrip('[')}: " if speaker else ""
    return _one_line(f"- {tag}{name}".rstrip()), _one_line(f'"{excerpt(turn, parts)}"{note}')


def _period(claim: Claim, zone: timezone) -> str:
    def text(moment: datetime, precision: str = claim.precision) -> str:
        if is_a_date(moment):
            return date_text(moment, precision)
        return moment.astimezone(zone).isoformat(" ", "minutes")[: 16 if precision == "exact" else 10]

    if is_cancelled(claim):
        return "cancelled"
    start = f"from {text(claim.valid_at)} " if claim.valid_at else ""
    if claim.invalid_at and awaits_a_plan(claim):
        return f"{start}{'and ' * bool(start)}planned to change {text(claim.invalid_at)}"
    if claim.invalid_at:
        return f"{start}until {text(claim.invalid_at)}"
    if claim.ended_by:
        return f"{start}over by {text(claim.ended_by, 'day')}"
    return f"{start}{'ended' if claim.ended else ''}".strip()


def _speaker(speaker: str | None, role: str) -> str:
    name = (speaker or "")[:_LONGEST_NAME]
    if role != "user" and name.lower() != role:
        return f"{name} ({role})" if name else role
    return name


def _one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)
