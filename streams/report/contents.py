"""What the page shows, as plain data. Its script does no reasoning about dates or offsets."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import Any

from factmill.schemas import BlockRef, Claim, DeadLetter, Entity, ErrorCode, Evidence, Extraction, digest
from factmill.streams.files.rows import place_of
from factmill.streams.messages.current import Current
from factmill.streams.messages.wording import date_text, predicate_text
from factmill.streams.report.entities import EntityIndex
from factmill.streams.stores.validity import awaits_a_plan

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


def contents(current: Current, flags: str | None = "") -> Json:
    """`flags` are those that a command needs to reach this pipeline. None if it has gone, as after `run`."""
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
    numbers = {claim.id: number for number, claim in enumerate(claims)}
    return {
        "claims": [_claim(claim, entities, sources) | _rivals(claim, numbers) for claim in claims],
        "entities": entities.listed,
        "sources": [_source(one, highlights[_fragment_name(one)], entities) for one in extractions],
        "letters": [_letter(letter, flags) for letter in current.dead_letters],
        "totals": {
            "claims": current.count(Claim),
            "entities": by_group.total(),
            "sources": current.count(Extraction),
            "letters": current.count(DeadLetter),
        },
        "entitiesByGroup": list(by_group.items()),
    }


def periods(claim: Claim, zone: tzinfo = UTC) -> tuple[Days | None, Days]:
    """The days on which a claim is known to have held, and those on which it may have."""
    start, end = (_day(_on_clock(moment, zone)) for moment in (claim.valid_at, claim.invalid_at))
    first_said = min((_day(entry.said_at.astimezone(zone)) or 0 for entry in claim.provenance), default=None)
    over = end if end is not None else _day(_on_clock(claim.ended_by, zone))
    if start is not None and over is not None:
        # What began and ended on one day held on that day.
        over = max(over, start + 1)
    possible = start, None if awaits_a_plan(claim) else over
    if claim.hedged or claim.status == "contested" or claim.modality == "planned":
        return None, possible
    if (claim.ended or claim.status != "active") and end is None:
        return None if start is None else (start, start + 1), possible
    if start is not None or over is None:
        return (first_said if start is None else start, over), possible
    return (over - 1 if first_said is None else min(first_said, over - 1), over), possible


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
    return None if moment is None else (moment.date() - _EPOCH.date()).days


def _on_clock(moment: datetime | None, zone: tzinfo) -> datetime | None:
    """A bare date is stored as midnight in UTC, and is the same date everywhere."""
    return moment.astimezone(zone) if moment and moment.time() != time.min else moment


def _zone(extraction: Extraction | None) -> tzinfo:
    """The speaker's."""
    return timezone(timedelta(minutes=extraction.utc_offset if extraction else 0))


def _written(moment: datetime | None, precision: str, zone: tzinfo) -> str:
    if (local := _on_clock(moment, zone)) is None:
        return ""
    if precision == "exact" and moment and moment.time() != time.min:
        return f"{local:%Y-%m-%d %H:%M %Z}"
    return date_text(local.replace(tzinfo=UTC), precision)


def _said(moment: datetime, extraction: Extraction | None) -> str:
    """A document has a day, but no time of day."""
    form = "%Y-%m-%d" if extraction and extraction.document else "%Y-%m-%d %H:%M %Z"
    return format(moment.astimezone(_zone(extraction)), form)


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
                    "said": _said(entry.said_at, extraction),
                    "source": number,
                }


def _place(block: BlockRef) -> str:
    return " · ".join(filter(None, (block.doc_id, f"page {block.page}" if block.page else None, block.section)))


def _claim(claim: Claim, entities: EntityIndex, sources: _Sources) -> Json:
    names = ((claim.group_id, entry.conversation_id, entry.fragment_id) for entry in claim.provenance)
    zone = _zone(next((sources[name][1] for name in names if name in sources), None))
    held, possible = periods(claim, zone)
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
        "target": entities.object_of(claim) if whole and claim.subject_id else None,
        "predicate": predicate_text(claim) if whole else "",
        "object": claim.object if whole else claim.raw_expression,
        "negated": claim.negated,
        "status": claim.status,
        "from": _written(claim.valid_at, claim.precision, zone),
        "until": _written(claim.invalid_at, claim.precision, zone),
        "ended": claim.ended or claim.status in ("ended", "superseded"),
        "awaitsPlan": awaits_a_plan(claim),
        "by": _written(claim.ended_by, "day", zone),
        "held": held,
        "possible": possible,
        "days": [_day(_on_clock(one, zone)) for one in (claim.valid_at, claim.invalid_at, claim.ended_by) if one]
        + [_day(entry.said_at.astimezone(zone)) for entry in claim.provenance[:1] + claim.provenance[-1:]],
        "confidence": [round(claim.confidence.lower, 2), round(claim.confidence.upper, 2)],
        "nato": f"{claim.nato}: {_RELIABILITY.get(claim.nato[:1], '?')}, {_CREDIBILITY.get(claim.nato[1:], '?')}",
        "modality": claim.modality,
        "properties": [
            [name, value if isinstance(value, str) else json.dumps(value)] for name, value in claim.properties.items()
        ],
        "sources": claim.source_count,
        "quotes": list(_quotes(claim, sources)),
    }


def _rivals(claim: Claim, numbers: dict[str, int]) -> Json:
    """What closed it and why, and what contests it. A claim that is not on the page has no number."""
    # Earlier releases gave no verdict.
    verdict = claim.verdict or ("ends" if claim.status == "ended" else "replaces")
    return {
        "closedBy": numbers.get(claim.superseded_by or ""),
        "verdict": verdict if claim.superseded_by else None,
        "contestedBy": [numbers[one] for one in claim.contradicts if one in numbers and claim.status == "contested"],
    }


def _source(extraction: Extraction, highlights: list[tuple[Evidence, int]], entities: EntityIndex) -> Json:
    block = extraction.document
    names = [evidence for entity in extraction.entities for evidence in entity.evidence]
    return {
        "group": extraction.group_id,
        "key": digest(*_fragment_name(extraction))[:12],
        "id": extraction.fragment_id,
        "by": _place(block) if block else extraction.speaker or "",
        "said": _said(extraction.said_at, extraction) if extraction.said_at else "",
        "entities": entities.in_turn(extraction),
        "pieces": segments(extraction.content, highlights, names),
        "warnings": extraction.warnings,
    }


def _letter(letter: DeadLetter, flags: str | None) -> Json:
    show, redrive = f"factmill dlq show {letter.id}{flags}", f"factmill dlq redrive {letter.id}{flags}"
    commands = [("To see it whole", show), ("To try it again", redrive)]
    # Sent again as it is, a record that is itself at fault would fail again.
    if letter.error.error_code in _RECORDS_FAULT:
        commands = [
            ("To save it", f"{show} --raw > corrected.json"),
            ("Mend that file, then", f"{redrive} --payload corrected.json"),
        ]
    value = (letter.original and letter.original.value) or b""
    return {
        "group": letter.group_id,
        "id": letter.id,
        "code": letter.error.error_code,
        "message": letter.error.message,
        "source": place_of(letter),
        "commands": [] if flags is None else commands,
        "record": value[:_PREVIEW_BYTES].decode(errors="replace") + ("…" if len(value) > _PREVIEW_BYTES else ""),
    }
