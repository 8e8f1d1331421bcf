"""Stored items as hits: what a claim's state is, and which words of a turn are shown."""

from collections.abc import Collection, Iterable
from datetime import datetime

from factmill.agents.text.sentences import sentence_spans
from factmill.agents.text.words import fold
from factmill.schemas import Claim
from factmill.streams.stores.indexing import Range, said_at, sentence_of
from factmill.streams.stores.items import Item
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.rejections import visible
from factmill.streams.stores.search.results import Hit, Quote, State
from factmill.streams.stores.terms import weight_in, weighted_terms
from factmill.streams.stores.validity import Tense, day_after, from_ms

_LONGEST_GREETING = 25


def is_cancelled(claim: Claim) -> bool:
    return claim.modality == "planned" and claim.hedged and claim.status in ("ended", "superseded")


def claim_hit(memory: Memory, key: str, score: float = 1, relevance: float = 1) -> Hit:
    """Its turns must have been loaded. They have the speaker's zone and the metadata, and release 0.1's speakers."""
    claim, quotes, roles = memory.claim(key), [], set()
    for entry, source in zip(claim.provenance, memory.sources(key), strict=True):
        speaker, role, turn = entry.speaker, entry.role, memory.items.get(source)
        if speaker is None and turn:
            speaker, role = turn.record["speaker"], turn.record["role"]
        elif speaker is None and fold(entry.source_id) == "assistant":
            role = "assistant"
        roles.add(role)
        where = entry.model_dump(include={"fragment_id", "conversation_id", "source_id", "said_at"})
        where["said_on"] = entry.said_at.astimezone(memory.zone(source)).date()
        where["metadata"] = turn.record.get("metadata", {}) if turn else {}
        quotes += [Quote(**where, speaker=speaker, role=role, **span.model_dump()) for span in entry.evidence]
    return Hit(
        kind="claim",
        id=claim.id,
        group_id=claim.group_id,
        text=sentence_of(claim),
        state=_state(claim, memory.tense(key), memory.day, is_assistants=roles == {"assistant"}),
        score=round(score, 4),
        relevance=round(relevance, 3),
        evidence=quotes,
        claim=claim,
    )


def turn_hit(turn: Item, span: Range, score: float, relevance: float, *, is_outdated: bool) -> Hit:
    record, content = turn.record, turn.record["content"]
    parts = shown_parts(turn, span)
    quotes = [
        Quote(
            **{name: record[name] for name in ("fragment_id", "conversation_id", "speaker", "role")},
            source_id=record["source_id"] or (record["document"] or {}).get("doc_id"),
            said_at=from_ms(turn.said_from),
            said_on=said_at(turn).date(),
            metadata=record.get("metadata", {}),
            start=start,
            end=end,
            quote=content[start:end],
        )
        for start, end in parts
    ]
    return Hit(
        kind="turn",
        id=record["fragment_id"],
        group_id=turn.group_id,
        text=excerpt(turn, parts),
        state="outdated" if is_outdated else "said",
        score=round(score, 4),
        relevance=round(relevance, 3),
        evidence=quotes,
    )


def trimmed(turn: Item, span: Range, terms: Collection[str], *, is_reply: bool) -> Range:
    """Without the questions that it ends on, and the greeting that it opens with, unless they have the query's words.

    "Wow, that's great! I took up pottery. What about you?" says all that it says in a third of the room.
    A reply to what the query asks keeps its opening, which may be the answer: "Pepperoni, of course!"
    """
    content = turn.record["content"]
    sentences = [(span[0] + start, span[0] + end) for start, end in sentence_spans(content[slice(*span)])]

    def is_spare(sentence: Range) -> bool:
        text = content[sentence[0] : sentence[1]]
        own = weighted_terms(text)
        return not any(weight_in(own, term) for term in terms) and not any(map(str.isdigit, text))

    def has_statement(rest: list[Range]) -> bool:
        return any(content[end - 1] not in "?？" and end - start > _LONGEST_GREETING for start, end in rest)

    while has_statement(sentences[:-1]) and content[sentences[-1][1] - 1] in "?？" and is_spare(sentences[-1]):
        sentences.pop()
    while (
        not is_reply
        and has_statement(sentences[1:])
        and _is_greeting(content[slice(*sentences[0])])
        and is_spare(sentences[0])
    ):
        del sentences[0]
    if not sentences:
        return span
    start, end = sentences[0][0], sentences[-1][1]
    # "I have set aside $120 for books, can you suggest some?"
    comma = content.rfind(", ", sentences[-1][0], end)
    is_request = content[end - 1] == "?" and comma - start > 2 * _LONGEST_GREETING
    return start, comma if is_request and is_spare((comma, end)) else end


def is_exclamation(sentence: str) -> bool:
    return sentence.endswith("!") and len(sentence) <= _LONGEST_GREETING


def _is_greeting(sentence: str) -> bool:
    """It has several words. One word, such as "No!" or "Portugal!", may well be an answer."""
    return is_exclamation(sentence) and " " in sentence


def shown_parts(turn: Item, span: Range, left_out: Iterable[Range] = ()) -> list[Range]:
    """What is left of a passage without its rejected words, and these."""
    text = turn.record["content"][span[0] : span[1]]
    if hidden := [*turn.record.get("hidden", ()), *left_out]:
        return visible(text, span[0], hidden)
    return [span] if text.strip() else []


def excerpt(turn: Item, parts: list[Range]) -> str:
    content = turn.record["content"]
    opening = "…" * (parts[0][0] > 0)
    closing = "…" * bool(content[parts[-1][1] :].strip(" .\n"))
    return opening + " … ".join(content[start:end] for start, end in parts) + closing


def has_ended_since(turn: Item, span: Range, claim: Claim) -> bool:
    """Whether the passage spoke of a past claim as still so. "I left yesterday" is not outdated."""
    said: datetime = from_ms(turn.said_from).replace(microsecond=0)
    end = claim.invalid_at or claim.ended_by
    cited = cited_spans(turn, claim)
    return bool(end and end > said) and (not cited or any(low < span[1] and span[0] < high for low, high in cited))


def cited_spans(turn: Item, claim: Claim) -> list[Range]:
    name = turn.record["conversation_id"], turn.record["fragment_id"]
    entries = (entry for entry in claim.provenance if (entry.conversation_id, entry.fragment_id) == name)
    return [(span.start, span.end) for entry in entries for span in entry.evidence]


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
