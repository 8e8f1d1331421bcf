"""Stored items as hits: what a claim's state is, and which part of a turn is shown."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from factmill.schemas import Claim, ProvenanceEntry
from factmill.streams.stores.changes import sentence_of, turn_key
from factmill.streams.stores.items import Item
from factmill.streams.stores.search.rejections import visible
from factmill.streams.stores.search.results import Hit, Quote, State
from factmill.streams.stores.terms import fold, terms_of
from factmill.streams.stores.validity import Tense, awaits_a_plan, day_after, day_of, from_ms, validity

_LONGEST_EXCERPT = 600
# A sentence, or as many whole words of it as an excerpt can hold.
_SENTENCE = re.compile(r"\S.{0,298}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,298}(?=\s)|\S{1,300}", re.MULTILINE)


def tense_of(claim: Claim, on: datetime | None, now: datetime) -> Tense:
    if on:
        return validity(claim).tense(day_of(on))
    end = claim.invalid_at or claim.ended_by
    if end and end <= now:
        return "uncertain" if awaits_a_plan(claim) else "past"
    if claim.valid_at and claim.valid_at > now:
        return "future"
    # A producer's clock may be ahead of ours, so a claim with no start never counts as still to come.
    days = validity(claim)
    return days.tense(max(day_of(now), days.start))


def is_cancelled(claim: Claim) -> bool:
    return claim.modality == "planned" and claim.hedged and claim.status in ("ended", "superseded")


def source_key(claim: Claim, entry: ProvenanceEntry) -> str:
    return turn_key(claim.group_id, entry.conversation_id, entry.fragment_id)


def claim_hit(claim: Claim, tense: Tense, day: int, score: float, turns: Mapping[str, Item]) -> Hit:
    """`turns` supply the speakers that records of release 0.1 lack."""
    quotes, roles = [], set()
    for entry in claim.provenance:
        speaker, role = entry.speaker, entry.role
        if speaker is None and (turn := turns.get(source_key(claim, entry))):
            speaker, role = turn.record["speaker"], turn.record["role"]
        elif speaker is None and fold(entry.source_id) == "assistant":
            role = "assistant"
        roles.add(role)
        where = entry.model_dump(include={"fragment_id", "conversation_id", "source_id", "said_at"})
        quotes += [Quote(**where, speaker=speaker, role=role, **span.model_dump()) for span in entry.evidence]
    state = _state(claim, tense, day, is_assistants=roles == {"assistant"})
    return Hit(
        kind="claim",
        id=claim.id,
        text=sentence_of(claim),
        state=state,
        score=round(score, 4),
        evidence=quotes,
        claim=claim,
    )


def turn_hit(turn: Item, score: float, terms: Collection[str], *, is_outdated: bool) -> Hit | None:
    record = turn.record
    start, end = _excerpt(record["content"], terms)
    content = record["content"]
    parts = visible(content[start:end], start, record["hidden"]) if "hidden" in record else [(start, end)]
    if not parts:
        return None
    quotes = [
        Quote(
            **{name: record[name] for name in ("fragment_id", "conversation_id", "speaker", "role")},
            source_id=record["source_id"] or (record["document"] or {}).get("doc_id"),
            said_at=from_ms(turn.said_from),
            start=low,
            end=high,
            quote=content[low:high],
        )
        for low, high in parts
    ]
    text = f"{'…' * (parts[0][0] > 0)}{' … '.join(one.quote for one in quotes)}{'…' * (parts[-1][1] < len(content))}"
    state: State = "outdated" if is_outdated else "said"
    return Hit(kind="turn", id=record["fragment_id"], text=text, state=state, score=round(score, 4), evidence=quotes)


def has_ended_since(turn: Item, claims: Iterable[tuple[Claim, Tense]]) -> bool:
    """Whether the turn spoke of something as still so, which no longer is. "I left yesterday" is not outdated."""
    said_at = from_ms(turn.said_from).replace(microsecond=0)
    ends = (claim.invalid_at or claim.ended_by for claim, tense in claims if tense == "past")
    return any(end and end > said_at for end in ends)


def _state(claim: Claim, tense: Tense, day: int, *, is_assistants: bool) -> State:
    if claim.modality == "planned" and claim.status == "active" and not is_assistants:
        due = claim.valid_at or claim.invalid_at
        return "planned" if due is None or day < day_after(due, claim.precision) else "unconfirmed"
    if claim.hedged or claim.modality != "asserted" or is_assistants:
        return "unconfirmed"
    if tense == "past":
        return "past"
    if claim.status == "contested":
        return "disputed"
    if tense == "future":
        return "planned"
    if claim.negated:
        return "negated"
    return "uncertain" if tense == "uncertain" else "current"


def _excerpt(content: str, terms: Collection[str]) -> tuple[int, int]:
    """All of a short turn. Of a long one, the run of sentences that has the most of the query's terms."""
    if len(content) <= _LONGEST_EXCERPT:
        return 0, len(content)
    sentences = [(match.span(), set(terms_of(match[0])).intersection(terms)) for match in _SENTENCE.finditer(content)]
    best, most = (0, _LONGEST_EXCERPT), (-1, -1)
    for first, ((start, end), matched) in enumerate(sentences):
        found = set(matched)
        for following in range(first + 1, len(sentences)):
            (_, later_end), more = sentences[following]
            if later_end - start > _LONGEST_EXCERPT:
                break
            end, found = later_end, found | more
        if (len(found), len(matched)) > most:
            best, most = (start, end), (len(found), len(matched))
    return best
