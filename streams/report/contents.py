"""What the page shows, as plain data. Its script does no reasoning about dates or offsets."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from factmill.schemas import BlockRef, Claim, DeadLetter, Entity, ErrorCode, Evidence, Extraction, digest, format_utc
from factmill.streams.files.rows import PLACE_HEADER
from factmill.streams.messages.current import Current
from factmill.streams.messages.wording import date_text, predicate_text
from factmill.streams.report.entities import EntityIndex

Json = dict[str, Any]
# A range of days since 1970, its end left out. None is no limit.
Days = tuple[int | None, int | None]
_FragmentName = tuple[str, str | None, str]
# Each fragment with its number on the page.
_Sources = dict[_FragmentName, tuple[int, Extraction]]

# The two scales of a NATO code, as factmill gives them.
_RELIABILITY = {
    "A": "completely reliable source",
    "B": "usually reliable source",
    "C": "fairly reliable source",
    "D": "not usually reliable source",
    "E": "unreliable source",
    "F": "source of unknown reliability",
}
_CREDIBILITY = {
    "1": "said by three or more sources",
    "2": "said by two sources",
    "3": "not confirmed by another",
    "4": "contradicted",
    "5": "contradicted by a more reliable one",
}
_RECORDS_FAULT = (ErrorCode.INVALID_ARGUMENT, ErrorCode.TOO_LARGE)
_PREVIEW_BYTES = 600
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def contents(current: Current, flags: str = "") -> Json:
    """`flags` are those that a command needs to reach this pipeline."""
    claims = current.claims
    extractions = sorted(current.all(Extraction), key=_reading_order)
    known = current.all(Entity)
    entities = EntityIndex(known)
    highlights: dict[_FragmentName, list[tuple[Evidence, int]]] = defaultdict(list)
    for number, claim in enumerate(claims):
        for entry in claim.provenance:
            highlights[claim.group_id, entry.conversation_id, entry.fragment_id] += [
                (e, number) for e in entry.evidence
            ]
    sources = {_fragment_name(extraction): (number, extraction) for number, extraction in enumerate(extractions)}
    by_group = Counter(entity.group_id for entity in known if not entity.merged_into)
    return {
        "claims": [_claim(claim, entities, sources) for claim in claims],
        "entities": entities.listed,
        "sources": [_source(extraction, highlights[_fragment_name(extraction)]) for extraction in extractions],
        "letters": [_letter(letter, flags) for letter in current.dead_letters],
        "totals": {
            "claims": current.count(Claim),
            "entities": by_group.total(),
            "sources": current.count(Extraction),
            "letters": current.count(DeadLetter),
        },
        "entitiesByGroup": list(by_group.items()),
    }


def periods(claim: Claim) -> tuple[Days | None, Days]:
    """The days on which a claim is known to have held, and those on which it may have."""
    start, end = _day(claim.valid_at), _day(claim.invalid_at)
    first_said = min(((entry.said_at - _EPOCH).days for entry in claim.provenance), default=None)
    over = end if end is not None else _day(claim.ended_by)
    if start is not None and over is not None:
        # What began and ended on one day held on that day.
        over = max(over, start + 1)
    if claim.hedged or claim.status == "contested":
        return None, (start, over)
    if claim.ended and end is None:
        return None if start is None else (start, start + 1), (start, over)
    if start is not None or over is None:
        return (first_said if start is None else start, over), (start, over)
    return (over - 1 if first_said is None else min(first_said, over - 1), over), (None, over)


def segments(
    text: str, highlights: list[tuple[Evidence, int]], names: list[Evidence]
) -> list[tuple[str, list[int], bool]]:
    """The text in pieces, each with the claims that it is evidence for and whether it is part of a name."""
    opening: dict[int, list[int]] = defaultdict(list)
    spans = [
        (e, number) for e, number in (*highlights, *((e, -1) for e in names)) if text[e.start : e.end] == e.quote != ""
    ]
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


def _quotes(claim: Claim, sources: _Sources) -> Iterator[Json]:
    for entry in claim.provenance:
        number, extraction = sources.get((claim.group_id, entry.conversation_id, entry.fragment_id), (None, None))
        # Version 1 did not name the speaker in the claim.
        speaker = entry.speaker or (extraction and extraction.speaker)
        for evidence in entry.evidence:
            # An edit reaches the extractions before it reaches the claims.
            if extraction is None or evidence.quote in extraction.content:
                yield {
                    "text": evidence.quote,
                    "by": _place(entry.document) if entry.document else speaker or "",
                    "said": format_utc(entry.said_at)[:10],
                    "source": number,
                }


def _place(block: BlockRef) -> str:
    return " · ".join(filter(None, (block.doc_id, block.section)))


def _claim(claim: Claim, entities: EntityIndex, sources: _Sources) -> Json:
    held, possible = periods(claim)
    subject = entities.number(claim.group_id, claim.subject_id, claim.subject or "Other claims")
    # "Gina's favourite memory" is no entity, and is listed under Gina.
    in_subject = [] if claim.subject_id else entities.named_in(claim.group_id, claim.subject)
    whole = bool(claim.subject and claim.predicate)
    return {
        "id": claim.id,
        "group": claim.group_id,
        "subject": subject,
        "owner": in_subject[0] if in_subject else subject,
        "involved": entities.involved_in(claim),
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
        "nato": f"{claim.nato}: {_RELIABILITY.get(claim.nato[:1], '?')}, {_CREDIBILITY.get(claim.nato[1:], '?')}",
        "modality": claim.modality,
        "properties": [
            [name, value if isinstance(value, str) else json.dumps(value)] for name, value in claim.properties.items()
        ],
        "sources": claim.source_count,
        "quotes": list(_quotes(claim, sources)),
    }


def _source(extraction: Extraction, highlights: list[tuple[Evidence, int]]) -> Json:
    block = extraction.document
    names = [evidence for entity in extraction.entities for evidence in entity.evidence]
    return {
        "group": extraction.group_id,
        "key": digest(*_fragment_name(extraction))[:12],
        "id": extraction.fragment_id,
        "by": _place(block) if block else extraction.speaker or "",
        "said": format_utc(extraction.said_at)[:16].replace("T", " ") if extraction.said_at else "",
        "pieces": segments(extraction.content, highlights, names),
        "warnings": extraction.warnings,
    }


def _letter(letter: DeadLetter, flags: str) -> Json:
    place = letter.original and dict(letter.original.headers).get(PLACE_HEADER)
    # Sent again as it is, a record that is itself at fault would fail again.
    correction = " --payload corrected.json" if letter.error.error_code in _RECORDS_FAULT else ""
    value = (letter.original and letter.original.value) or b""
    return {
        "group": letter.group_id,
        "id": letter.id,
        "code": letter.error.error_code,
        "message": letter.error.message,
        "source": place.decode(errors="replace") if place else str(letter.source),
        "commands": [f"factmill dlq show {letter.id}{flags}", f"factmill dlq redrive {letter.id}{correction}{flags}"],
        "record": value[:_PREVIEW_BYTES].decode(errors="replace") + ("…" if len(value) > _PREVIEW_BYTES else ""),
    }
