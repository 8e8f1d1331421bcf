"""Reads from a statement's flags and words whether it affirms, denies, ends, plans or cancels."""

import re

from factmill.agents.claims import phrasing, ranks
from factmill.agents.claims.contributions import Position
from factmill.schemas import Extraction, Statement

# How many characters before the evidence are searched for a cue, since the evidence may be the clause alone.
_LEAD_IN = 60
_CORRECTS = re.compile(r"\b(?:correction|I meant|(?:was|got \w+) wrong|my mistake|I misspoke)\b", re.IGNORECASE)
_REVISES = re.compile(r"\b(?:now|nowadays|these days|actually|instead|currently|current|new|sorry|changed)\b", re.I)
_CALLED_OFF = re.compile(r"\b(?:after all|fell through|called off|cancell?ed)\b", re.IGNORECASE)


def position_of(
    item: Statement, extraction: Extraction, sentence: str, raw: str, negated: bool, occasion: bool, is_triple: bool
) -> Position:
    """`is_triple` is true for relations and attributes, whose words do not show that they are only planned."""
    said, timed = int(ranks.said_at(extraction).timestamp()), ranks.is_timed(extraction)
    start, end = (int(date.timestamp()) if date else None for date in (item.valid_at, item.invalid_at))
    context = _context(item, extraction.content, raw)
    planned = item.modality == "planned"
    if negated and item.modality == "asserted":
        planned = bool(_CALLED_OFF.search(context) and not occasion and (start is None or start > said))
    # "No longer works there" ends the claim that she did, and contradicts nothing.
    stopped = negated and not planned and (item.ended or phrasing.says_it_stopped(sentence))
    ended = item.ended or stopped
    if end is None and (stopped or (planned and ended)):
        start, end = None, start
    is_unreal = item.modality not in ("asserted", "planned")
    is_open_plan = planned and not negated and start is None and end is None and (is_triple or ended)
    corrects = bool(_CORRECTS.search(context))
    return Position(
        negated=negated and not stopped,
        hedged=item.hedged or is_unreal or is_open_plan,
        planned=planned,
        start=start,
        end=end,
        precision=item.precision,
        ended=ended and not (planned and (negated or (end is not None and end > said))),
        occasion=occasion,
        corrects=corrects and (start, end) != (None, None),
        timed=timed,
        revises=timed and (corrects or bool(_REVISES.search(context))),
        reliability=(extraction.source_confidence or "F")[0].upper(),
        tier=extraction.tier,
    )


def _context(item: Statement, content: str, raw: str) -> str:
    if not item.evidence:
        return raw
    first = item.evidence[0]
    return f"{content[max(0, first.start - _LEAD_IN) : first.start]}{first.quote[:1000]} {raw}"
