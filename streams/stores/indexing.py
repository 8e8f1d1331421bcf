"""What an item is found by. All of it comes from the item's record, so a store can make it again by itself."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

from semantic_text_splitter import TextSplitter

from factmill.schemas import Claim
from factmill.schemas.fragments import Scalar
from factmill.streams.stores.days import Period, labels_of, periods_in
from factmill.streams.stores.items import Item
from factmill.streams.stores.terms import label, terms_of, weighted_terms
from factmill.streams.stores.validity import day_after, day_of, from_ms

Range = tuple[int, int]

# A longer turn is searched and quoted by passages, each about as much as an embedder reads.
_LONGEST_TURN = 600
_SPLITTER = TextSplitter(500)
_EMBEDDED_CHARACTERS = 2000
_MOST_METADATA = 100


def sentence_of(claim: Claim) -> str:
    """A relation as its three parts, and any other claim in its own words."""
    if claim.predicate.isupper() and claim.subject and claim.object:
        return f"{claim.subject} {claim.predicate.replace('_', ' ').lower()} {claim.object}"
    return claim.raw_expression or f"{claim.subject} {claim.predicate} {claim.object}"


def indexed_claim(item: Item, claim: Claim) -> Item:
    text = sentence_of(claim)
    quotes = [evidence.quote for entry in claim.provenance[-1:] for evidence in entry.evidence]
    # "Marta works at Norvik" is also found by the words in which it was said: "I joined Norvik".
    other_words = " ".join([claim.raw_expression, claim.subject, claim.attribute or "", *quotes])
    terms = {term: weight / 2 for term, weight in weighted_terms(other_words).items()}
    terms |= dict.fromkeys(terms_of(" ".join(_kinds(claim))), 1.0) | weighted_terms(text)
    labels = labels_of(dated_periods(claim)) | set(_profile_labels(claim))
    labels |= {conversation_label(entry.conversation_id) for entry in claim.provenance if entry.conversation_id}
    return replace(item, text=text[:_EMBEDDED_CHARACTERS], terms=terms, labels=labels.union(item.labels))


def indexed_turn(item: Item) -> list[Item]:
    """The turn, and then its passages if it is long."""
    record, said = dict(item.record), said_at(item)
    content, today = record["content"], day_of(said.date())
    # The dates in an assistant's advice are not those of anything that happened.
    if named := periods_in(content, said) if record["role"] != "assistant" else []:
        record["periods"] = [[one.start, one.end, *one.period, one.is_relative] for one in named]
    labels = {metadata_label(*pair) for pair in list(record.get("metadata", {}).items())[:_MOST_METADATA]}
    labels |= {conversation_label(record["conversation_id"])} if record["conversation_id"] else set()
    labels |= {*item.labels, *labels_of([Period.of(today)])}
    if len(content) > _LONGEST_TURN:
        record["passages"] = [list(span) for span in passages_of(item)]

    def part(start: int, end: int) -> Item:
        days = labels_of(one.period for one in named if start <= one.start < end)
        text = content[start:end]
        return replace(item, text=text, terms=weighted_terms(text), labels=labels | days, held_from=today)

    passages = [
        replace(part(*span), key=passage_key(item.key, number), kind="passage", record={}, thread="", place="")
        for number, span in enumerate(record.get("passages", ()))
    ]
    if record["role"] == "assistant":
        # Vectors would be most of a long reply's cost. The rest is found by its words, and by the question before it.
        passages[1:] = [replace(passage, text="") for passage in passages[1:]]
    whole = replace(part(0, len(content)), record=record)
    return [replace(whole, text="") if passages else whole, *passages]


def passages_of(turn: Item) -> list[Range]:
    content = turn.record["content"]
    if "passages" in turn.record:
        return [(start, end) for start, end in turn.record["passages"]]
    if len(content) <= _LONGEST_TURN:
        return [(0, len(content))]
    return [(start, start + len(text)) for start, text in _SPLITTER.chunk_indices(content)] or [(0, 0)]


def passage_key(turn_key: str, number: int) -> str:
    return f"passage:{turn_key.removeprefix('turn:')}:{number}"


def place_of(key: str) -> tuple[str, int]:
    """The key of a passage's turn, and its number in that turn."""
    _, turn, number = key.split(":")
    return f"turn:{turn}", int(number)


def passage_keys(turn: Item) -> list[str]:
    return [passage_key(turn.key, number) for number in range(len(turn.record.get("passages", ())))]


def said_at(turn: Item) -> datetime:
    """On the speaker's clock."""
    return from_ms(turn.said_from).astimezone(zone_of(turn.record))


def zone_of(turn: Mapping[str, Any]) -> timezone:
    return timezone(timedelta(minutes=turn.get("utc_offset", 0)))


def dated_periods(claim: Claim) -> list[Period]:
    """The day, month or year in which it began, and that in which it ended."""
    dates = filter(None, (claim.valid_at, claim.invalid_at))
    return [Period(day_of(one), day_after(one, claim.precision)) for one in dates if 1 < one.year < 9998]


def conversation_label(conversation_id: str) -> str:
    return label("conversation", conversation_id)


def metadata_label(key: str, value: Scalar) -> str:
    """A number or a boolean is the same as its text, which is all that a command line can give."""
    return label("metadata", f"{len(key)} {key}{str(value).lower() if isinstance(value, bool) else value}")


def _kinds(claim: Claim) -> Iterator[str]:
    """So that "my plans" and "my decisions" find claims that have neither word."""
    if claim.status == "active" and claim.modality in ("planned", "wished"):
        yield claim.modality
    if claim.claim_type not in (None, "Fact", "Event"):
        yield str(claim.claim_type)


def _profile_labels(claim: Claim) -> Iterator[str]:
    """The kinds of standing claim that a profile is made of."""
    if claim.status != "active":
        return
    if claim.pinned:
        yield "profile_pinned"
    if claim.claim_type == "Instruction":
        yield "profile_instruction"
    if claim.modality == "planned":
        yield "profile_plan"
    elif claim.predicate.isupper() or claim.attribute:
        yield "profile_property"
