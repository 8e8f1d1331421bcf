"""What the page shows, as plain data. Its script does no reasoning about dates or offsets."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from factmill.schemas import Claim, DeadLetter, Entity, Evidence, Extraction, format_utc
from factmill.streams.messages.current import Current
from factmill.streams.messages.wording import date_text, predicate_text

Json = dict[str, Any]
# A stretch of days since 1970, its end left out. None is no limit.
Days = tuple[int | None, int | None]
_FragmentName = tuple[str, str | None, str]

_MOST_QUOTES = 5
_PREVIEW_BYTES = 600
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Entities:
    """Numbers the entities that claims name, following merges."""

    def __init__(self, known: list[Entity]) -> None:
        self._known = {entity.id: entity for entity in known}
        self._numbers: dict[tuple[str, ...], int] = {}
        self.listed: list[Json] = []

    def number(self, group_id: str, identifier: str | None, name: str) -> int:
        entity, seen = self._known.get(identifier or ""), set()
        while entity and entity.merged_into in self._known and entity.id not in seen:
            seen.add(entity.id)
            entity = self._known[entity.merged_into]
        key = (group_id, entity.id if entity else identifier or name.casefold())
        if key not in self._numbers:
            self._numbers[key] = len(self.listed)
            described = {"name": entity.name, "type": entity.type, "aliases": entity.aliases} if entity else {}
            self.listed.append({"group": group_id, "name": name, "type": "", "aliases": []} | described)
        return self._numbers[key]


def contents(current: Current) -> Json:
    claims = current.claims
    extractions = sorted(current.all(Extraction), key=_reading_order)
    known = current.all(Entity)
    entities = _Entities(known)
    marks: dict[_FragmentName, list[tuple[Evidence, int]]] = defaultdict(list)
    for number, claim in enumerate(claims):
        for entry in claim.provenance:
            marks[claim.group_id, entry.conversation_id, entry.fragment_id] += [(e, number) for e in entry.evidence]
    texts = {_fragment_name(extraction): extraction.content for extraction in extractions}
    return {
        "claims": [_claim(claim, entities, texts) for claim in claims],
        "entities": entities.listed,
        "sources": [_source(extraction, marks[_fragment_name(extraction)]) for extraction in extractions],
        "letters": [_letter(letter) for letter in current.dead_letters],
        "totals": {
            "claims": current.count(Claim),
            "entities": sum(not entity.merged_into for entity in known),
            "sources": current.count(Extraction),
            "letters": current.count(DeadLetter),
        },
    }


def periods(claim: Claim) -> tuple[Days | None, Days]:
    """The days on which a claim is known to have held, and those on which it may have."""
    start, end = _day(claim.valid_at), _day(claim.invalid_at)
    first_said = min(((entry.said_at - _EPOCH).days for entry in claim.provenance), default=None)
    over = end if end is not None else _day(claim.ended_by)
    if start is not None and over is not None:
        # What began and ended on one day held on that day.
        over = max(over, start + 1)
    if claim.ended and end is None:
        return None if start is None else (start, start + 1), (start, over)
    if start is not None or over is None:
        return (first_said if start is None else start, over), (start, over)
    return (over - 1 if first_said is None else min(first_said, over - 1), over), (None, over)


def segments(text: str, marks: list[tuple[Evidence, int]], names: list[Evidence]) -> list[tuple[str, list[int], bool]]:
    """The text in pieces, each with the claims that it is evidence for and whether it is part of a name."""
    opening: dict[int, list[int]] = defaultdict(list)
    spans = [(e, number) for e, number in (*marks, *((e, -1) for e in names)) if text[e.start : e.end] == e.quote != ""]
    for index, (evidence, _) in enumerate(spans):
        opening[evidence.start].append(index)
    pieces, inside = [], list[int]()
    for start, end in pairwise(sorted({0, len(text), *opening, *(evidence.end for evidence, _ in spans)})):
        inside = [index for index in inside if spans[index][0].end > start] + opening.get(start, [])
        numbers = {spans[index][1] for index in inside}
        pieces.append((text[start:end], sorted(numbers - {-1}), -1 in numbers))
    return pieces


def _day(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH).days


def _fragment_name(extraction: Extraction) -> _FragmentName:
    return extraction.group_id, extraction.conversation_id, extraction.fragment_id


def _reading_order(extraction: Extraction) -> tuple[Any, ...]:
    within = (_EPOCH, extraction.document.start) if extraction.document else (extraction.said_at or _EPOCH, 0)
    return extraction.group_id, extraction.conversation_id or "", *within, extraction.origin.rank


def _claim(claim: Claim, entities: _Entities, texts: dict[_FragmentName, str]) -> Json:
    held, possible = periods(claim)
    quotes = [
        {"text": evidence.quote, "said": format_utc(entry.said_at)[:10]}
        for entry in claim.provenance
        for evidence in entry.evidence
        # An edit reaches the extractions before it reaches the claims.
        if evidence.quote in texts.get((claim.group_id, entry.conversation_id, entry.fragment_id), evidence.quote)
    ]
    whole = bool(claim.subject and claim.predicate)
    return {
        "group": claim.group_id,
        "subject": entities.number(claim.group_id, claim.subject_id, claim.subject or "Other claims"),
        "target": entities.number(claim.group_id, claim.object_id, claim.object) if claim.object_id else None,
        "predicate": predicate_text(claim) if whole else "",
        "object": claim.object if whole else claim.raw_expression,
        "negated": claim.negated,
        "status": claim.status,
        "from": date_text(claim.valid_at, claim.precision),
        "until": date_text(claim.invalid_at, claim.precision),
        "ended": claim.ended,
        "by": date_text(claim.ended_by, "day"),
        "held": held,
        "possible": possible,
        "days": [_day(moment) for moment in (claim.valid_at, claim.invalid_at, claim.ended_by) if moment]
        + [_day(entry.said_at) for entry in claim.provenance[:1] + claim.provenance[-1:]],
        "confidence": [round(claim.confidence.lower, 2), round(claim.confidence.upper, 2)],
        "nato": claim.nato,
        "sources": claim.source_count,
        "quotes": quotes[-_MOST_QUOTES:],
    }


def _source(extraction: Extraction, marks: list[tuple[Evidence, int]]) -> Json:
    block = extraction.document
    names = [evidence for entity in extraction.entities for evidence in entity.evidence]
    return {
        "group": extraction.group_id,
        "id": extraction.fragment_id,
        "by": " · ".join(filter(None, (block.doc_id, block.section))) if block else extraction.speaker or "",
        "said": format_utc(extraction.said_at)[:16].replace("T", " ") if extraction.said_at else "",
        "pieces": segments(extraction.content, marks, names),
        "warnings": extraction.warnings,
    }


def _letter(letter: DeadLetter) -> Json:
    value = (letter.original and letter.original.value) or b""
    return {
        "group": letter.group_id,
        "id": letter.id,
        "code": letter.error.error_code,
        "message": letter.error.message,
        "source": str(letter.source),
        "record": value[:_PREVIEW_BYTES].decode(errors="replace") + ("…" if len(value) > _PREVIEW_BYTES else ""),
    }
