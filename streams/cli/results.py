"""A run's outputs as tables that a person can read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from factmill.agents.core.records import EDIT_HEADER, ORIGIN_HEADER
from factmill.schemas import (
    Claim,
    DeadLetter,
    DocumentIR,
    Entity,
    Extraction,
    FactAnswer,
    FactRequest,
    RecordError,
    Relationships,
    Topic,
    format_utc,
)
from factmill.schemas.decoding import decode, validate
from factmill.streams.cli.terminal import out, show_table
from factmill.streams.files.rows import place_of
from factmill.streams.messages.current import Current
from factmill.streams.messages.records import Published
from factmill.streams.messages.wording import counted, date_text, predicate_text

Row = tuple[object, ...]

_MOST_NAMES = 12
_MOST_WARNINGS = 20
_OUTCOMES = {"cancels": " (cancelled)", "fulfils": " (fulfilled)"}


class Results:
    """Takes the outputs, and the records of `facts`, since an answer does not repeat its fact."""

    def __init__(self) -> None:
        self.current = Current()
        self._fact_requests: dict[bytes, bytes | None] = {}
        # The origins of the records that replaced an earlier one, that got a receipt, and that were extracted.
        self._edits: set[bytes | None] = set()
        self._answered: set[bytes | None] = set()
        self._extracted: set[bytes | None] = set()

    def count(self, published: Published) -> None:
        """Takes every output, kept or not."""
        origin = published.record.header(ORIGIN_HEADER)
        if EDIT_HEADER in published.record.headers:
            self._edits.add(origin)
        if published.topic is Topic.EXTRACTIONS:
            self._extracted.add(origin)
        elif published.topic is Topic.RECEIPTS and published.value["status"] == "OK":
            self._answered.add(origin)

    @property
    def edits(self) -> str | None:
        return (
            f"{counted(len(self._edits), 'record')} replaced an earlier one with the same id." if self._edits else None
        )

    def add(self, published: Published) -> None:
        if published.topic is Topic.FACTS:
            self._fact_requests[str(published.record.origin).encode()] = published.record.value
        else:
            self.current.add(published)

    @property
    def dead_letters(self) -> list[DeadLetter]:
        return self.current.dead_letters

    def show(self) -> None:
        current = self.current
        claims, extractions, links = current.claims, current.all(Extraction), current.all(Relationships)
        entities = [entity for entity in current.all(Entity) if not entity.merged_into]
        documents, answers, letters = current.all(DocumentIR), self._answers(), self.dead_letters

        show_table(
            "Documents", ("Document", "Source", "Date", "Blocks", "Tables", "Title"), [*map(_document, documents)]
        )
        _show_claims(claims, {entity.id: entity.name for entity in entities})
        show_table("Entities", ("Type", "Count", "Names"), _entity_rows(entities, claims))
        dated = [_answer(fact, answer) for fact, answer in answers]
        show_table("Fact dates", ("Fact", "From", "Until", "Because"), dated)
        show_table("Links", ("From", "Kind", "To", "Confidence", "Because"), list(_link_rows(links)))
        warnings = [(extraction.fragment_id, extraction.warnings) for extraction in extractions]
        warnings += [(document.doc_id, document.warnings) for document in documents]
        warnings += [(item.request_id, item.warnings) for item in links]
        warnings += [(answer.request_id, answer.warnings) for _, answer in answers]
        show_table("Warnings", ("In", "Warning"), _warning_rows(warnings))
        failures = [(place_of(letter), letter.error.error_code, letter.error.message) for letter in letters]
        show_table("Dead letters", ("From", "Code", "Cause"), failures)

        summary = []
        if extractions:
            found = f"{counted(len(claims), 'claim')} and {counted(len(entities), 'entity', 'entities')}"
            summary.append(
                f"Found {found if claims or entities else 'nothing'} in {counted(len(extractions), 'fragment')}."
            )
        if answers:
            count = sum(any(row[1:3]) for row in dated)
            summary.append(f"Dated {count:,} of {counted(len(answers), 'fact')}.")
        if links:
            count = sum(len(item.relationships) for item in links)
            summary.append(f"Found {counted(count, 'link')} for {counted(len(links), 'request')}.")
        if self.edits:
            summary.append(self.edits)
        if repeats := len(self._answered - self._extracted):
            summary.append(f"{counted(repeats, 'record')} added nothing, being known already.")
        if letters:
            summary.append(f"{counted(len(letters), 'record')} could not be processed.")
        if summary or not documents:
            out.print(" ".join(summary) or "There are no results: the input was empty, or all of it was retracted.")

    def _answers(self) -> list[tuple[str, FactAnswer]]:
        """Each with its fact. A failed request is shown among the dead letters."""
        latest = {}
        for published in self.current.records(Topic.FACT_DATES):
            if (answer := FactAnswer.model_validate(published.value)).output:
                asked = self._fact_requests.get(published.record.header(ORIGIN_HEADER) or b"")
                try:
                    request = validate(FactRequest, decode(asked))
                except RecordError:
                    latest[answer.group_id, answer.id] = answer.request_id, answer
                else:
                    latest[answer.group_id, request.id or answer.id] = request.input.edge_fact, answer
        return list(latest.values())


def _show_claims(claims: list[Claim], names: dict[str, str]) -> None:
    def subject(claim: Claim) -> str:
        return names.get(claim.subject_id or "", claim.subject)

    def order(claim: Claim) -> tuple[str, str, str]:
        moment = claim.valid_at or claim.invalid_at
        return claim.group_id, subject(claim).casefold(), format_utc(moment) if moment else "undated"

    groups = [(name, list(own)) for name, own in groupby(sorted(claims, key=order), lambda claim: claim.group_id)]
    for group_id, own in groups:
        rows = [
            (subject(claim), _words(claim), *_period(claim), claim.status + _OUTCOMES.get(claim.verdict or "", ""))
            for claim in own
        ]
        title = "Claims" if len(groups) == 1 else f"Claims of {group_id}"
        show_table(title, ("Subject", "Claim", "From", "Until", "Status"), rows)


def _words(claim: Claim) -> str:
    is_triple = claim.predicate.isupper() or (claim.predicate and not (claim.negated or claim.modality == "planned"))
    return f"{predicate_text(claim)} {claim.object}" if is_triple else claim.raw_expression


def _period(claim: Claim) -> tuple[str, str]:
    # With two dates, `precision` is the coarser one's, and "April" could hide "yesterday, the 1st".
    precision = "day" if claim.valid_at and claim.invalid_at and claim.precision == "month" else claim.precision
    until = date_text(claim.invalid_at, precision) or (f"by {claim.ended_by.date()}" if claim.ended_by else "")
    return date_text(claim.valid_at, precision), until


def _entity_rows(entities: list[Entity], claims: list[Claim]) -> list[Row]:
    mentions = Counter(identifier for claim in claims for identifier in (claim.subject_id, claim.object_id))
    by_type = defaultdict(list)
    for entity in sorted(entities, key=lambda entity: -mentions[entity.id]):
        by_type[entity.type].append(entity.name)
    return [(kind, len(names), _some(names, _MOST_NAMES)) for kind, names in by_type.items()]


def _some(names: list[str], most: int) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _answer(fact: str, answer: FactAnswer) -> Row:
    start, end = (answer.output.valid_at, answer.output.invalid_at) if answer.output else (None, None)
    until = date_text(end, answer.precision) or ("ended" if answer.ended else "")
    because = ", ".join(f'"{evidence.quote}"' for evidence in answer.evidence)
    return fact, date_text(start, answer.precision), until, because or ("" if start or end else "no time is given")


def _document(document: DocumentIR) -> Row:
    title = next((block.text for block in document.blocks if block.type == "title"), document.metadata.get("title"))
    sizes = len(document.blocks), len(document.tables)
    return document.doc_id, document.source, date_text(document.date, "day"), *sizes, title or ""


def _link_rows(answers: list[Relationships]) -> Iterator[Row]:
    for link in (link for answer in answers for link in answer.relationships):
        confidence = f"{link.confidence:.2f} {link.confidence_tier}"
        yield link.source_id, link.relationship, link.target_id, confidence, link.rationale or ""


def _warning_rows(warned: list[tuple[str, list[str]]]) -> list[Row]:
    places = defaultdict(list)
    for name, warnings in warned:
        for warning in warnings:
            places[warning].append(name)
    commonest = sorted(places.items(), key=lambda item: -len(item[1]))
    rows: list[Row] = [(_some(names, 2), warning) for warning, names in commonest[:_MOST_WARNINGS]]
    if len(commonest) > _MOST_WARNINGS:
        rows.append(("", f"and {len(commonest) - _MOST_WARNINGS:,} more; --json prints them all"))
    return rows
