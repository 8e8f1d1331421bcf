"""Turns what a person asks for into a fragment's fields. Each function raises RecordError if it names nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from factmill.agents.claims.books.words import words
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.references import refer_to_claim, refer_to_entity, stems
from factmill.schemas import Claim, Entity, format_utc
from factmill.schemas.curation import ClaimRef, FragmentRef
from factmill.schemas.spelling import quoted
from factmill.streams.curation.snapshot import Snapshot, refusal, wording

# Starts the `source_id` of a curation.
CURATOR = "curator:"

When = datetime | date | str


@dataclass(frozen=True, slots=True)
class Draft:
    # What it does, for the person who asked. It is not stored.
    summary: str
    curation: dict[str, Any]
    fragment: dict[str, Any] = field(default_factory=dict)


def merge(memory: Snapshot, entity: str, into: str) -> Draft:
    source, target = memory.entity(entity), memory.entity(into, "into")
    if source.id == target.id:
        raise refusal(f"into: {quoted(entity)} and {quoted(into)} are already one entity, {quoted(target.name)}")
    if source.external_id and target.external_id and source.external_id != target.external_id:
        ids = f"{quoted(source.external_id)} and {quoted(target.external_id)}"
        raise refusal(f"into: entities with different external ids never merge, and these have {ids}")
    curation = {"action": "merge", "entity": refer_to_entity(source), "into": refer_to_entity(target)}
    return Draft(f"Merged {source.name} into {target.name}", curation)


def split(memory: Snapshot, entity: str, name: str | None, fragments: Sequence[str]) -> Draft:
    found = memory.entity(entity)
    if not (name or fragments):
        raise refusal("name: give one of the entity's names, or the fragments that mean someone else")
    spellings = {names.spelling_digest(text) for text in (found.name, *found.aliases)}
    if name and names.spelling_digest(name) not in spellings:
        known = ", ".join(found.aliases[:10]) or "none"
        raise refusal(f"name: {quoted(found.name)} is not called {quoted(name)}; its aliases are {known}")
    if name and not fragments and names.normal(name) == names.normal(found.name):
        raise refusal(f"name: {quoted(name)} is the entity's own name; give an alias, or the fragments to split off")
    curation = {
        "action": "split",
        "entity": refer_to_entity(found),
        "names": [names.spelling_digest(name)] if name else sorted(spellings),
        "fragments": [source for one in fragments for source in _sources(memory, found, one)],
    }
    what = f"the mentions in {', '.join(fragments)}" if fragments else name
    return Draft(f"Split {what} from {found.name}", curation)


def _sources(memory: Snapshot, entity: Entity, fragment_id: str) -> list[FragmentRef]:
    said = (entry for claim in memory.claims_about(entity) for entry in claim.provenance)
    conversations = dict.fromkeys(entry.conversation_id for entry in said if entry.fragment_id == fragment_id)
    if not conversations:
        raise refusal(f"fragments: no claim about {quoted(entity.name)} comes from {quoted(fragment_id)}")
    if len(conversations) > 1:
        raise refusal(f"fragments: {quoted(fragment_id)} is an id in {len(conversations)} conversations about it")
    return [FragmentRef(fragment_id=fragment_id, conversation_id=one) for one in conversations]


def reject(memory: Snapshot, claim: str) -> Draft:
    found = memory.claim(claim)
    return Draft(
        f"Rejected {wording(found)}", {"action": "reject", "claim": _refer(memory, found, covers_repeats=True)}
    )


def pin(memory: Snapshot, claim: str) -> Draft:
    found = memory.claim(claim)
    return Draft(f"Pinned {wording(found)}", {"action": "pin", "claim": _refer(memory, found, covers_repeats=False)})


def correct(memory: Snapshot, claim: str, changes: dict[str, When | None]) -> Draft:
    """The right statement takes the wrong one's place in time, so that later news still supersedes it."""
    found = memory.claim(claim)
    before = _triple(found)
    given = {name: value if isinstance(value, str) else value.isoformat() for name, value in changes.items() if value}
    if "object" in given and "predicate" not in given and not (found.predicate.isupper() or found.attribute):
        given["object"] = _whole_object(found, claim, given["object"])
    triple = before | given
    if triple == before:
        raise refusal("claim: give a subject, predicate, object, valid_at or invalid_at that differs from the claim's")
    if missing := [part for part in ("subject", "predicate", "object") if not triple[part]]:
        raise refusal(f"{missing[0]}: the claim has none, so the correction must give one")
    if given.keys() & {"valid_at", "invalid_at"}:
        del triple["precision"]
    if triple["predicate"] != before["predicate"]:
        triple |= {"exclusive": False, "properties": {}}
    entities = []
    for part, identifier in (("subject", found.subject_id), ("object", found.object_id)):
        kept = memory.entities.get(identifier or "") if triple[part] == before[part] else None
        called = [kept] if kept else memory.entities_called(triple[part])
        if len({one.type for one in called}) == 1 and (not kept or kept.name == triple[part]):
            triple[part] = called[0].name
            entities.append({"name": called[0].name, "type": called[0].type})
    is_reworded = any(triple[part] != before[part] for part in ("subject", "predicate", "object"))
    source = found.provenance[-1]
    fragment = {
        "asserted": {"entities": entities, "triples": [triple]},
        "timestamp": format_utc(source.said_at),
        "namespace": found.namespace,
        # It holds words about that speaker and conversation, so forgetting either of them takes it too.
        "conversation_id": source.conversation_id,
        "speaker_id": _speaker(memory, found),
    }
    shown = ", ".join(f"{name} {value}" for name, value in given.items())
    curation = {"action": "correct", "claim": _refer(memory, found, covers_repeats=is_reworded)}
    return Draft(f"Corrected {wording(found)} to {shown}", curation, fragment)


def _whole_object(claim: Claim, named_by: str, new: str) -> str:
    """The object of "is allergic to peanuts" is all but "is", and who corrects "peanuts" means only that word."""
    parts, named, said = claim.object.split(), set(words(named_by)) - set(words(claim.subject)), set(words(new))
    places = [at for at, part in enumerate(parts) if named.intersection(words(part))]
    before, after = (parts[: places[0]], parts[places[-1] + 1 :]) if places else ([], [])
    if before or after:
        is_whole = said.intersection(words(" ".join(before + after)))
        return new if is_whole else " ".join([*before, new, *after])
    if len(parts) > len(new.split()) and not stems(claim.predicate) and said.isdisjoint(words(claim.object)):
        raise refusal(
            f"object: {quoted(new)} could replace all of {quoted(claim.object)}, or a part. For a part, name the claim "
            f"by those words, as in {quoted(f'{claim.subject} {parts[-1]}')}; for all, give the predicate too"
        )
    return new


def _refer(memory: Snapshot, claim: Claim, *, covers_repeats: bool) -> ClaimRef:
    return refer_to_claim(claim, memory.entities.get(claim.subject_id or ""), covers_repeats=covers_repeats)


def _speaker(memory: Snapshot, claim: Claim) -> str | None:
    """The id or name by which the speaker of the claim's latest source would be forgotten."""
    source = claim.provenance[-1]
    if source.source_id.startswith(CURATOR):
        # An earlier correction does not show whom it corrected. People mostly speak of themselves.
        subject = memory.entities.get(claim.subject_id or "")
        return (subject.external_id or subject.name) if subject else None
    has_id = any(entity.external_id == source.source_id for entity in memory.entities.values())
    return source.source_id if has_id or not source.speaker else source.speaker


def _triple(claim: Claim) -> dict[str, Any]:
    # A successor's start is not the claim's own end, and is worked out again.
    end = None if claim.status == "superseded" else claim.invalid_at
    return {
        "subject": claim.subject,
        "predicate": claim.attribute or claim.predicate,
        "object": claim.object,
        "exclusive": claim.attribute is not None,
        "negated": claim.negated,
        "valid_at": claim.valid_at and format_utc(claim.valid_at),
        "invalid_at": end and format_utc(end),
        "ended": claim.status == "ended",
        "precision": claim.precision,
        "properties": claim.properties,
    }
