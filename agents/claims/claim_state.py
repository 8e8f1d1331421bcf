"""What is stored of a claim, and the record that is published from it. All text is read from contributions."""

from typing import Literal

from pydantic import BaseModel

from factmill.agents.claims import confidence
from factmill.agents.claims.contributions import CONTRIBUTIONS, Observation
from factmill.agents.claims.intervals import moment
from factmill.agents.core.contract import Step
from factmill.agents.core.state import Table
from factmill.schemas import Claim, Precision, Tier, Topic, digest

MOST_SHOWN = 50


Status = Literal["active", "ended", "superseded", "contested"]


class Course(BaseModel):
    """The part of a claim that only its whole timeline can tell."""

    # The contribution whose words the claim shows.
    voice: str
    status: Status
    negated: bool
    hedged: bool
    start: int | None
    end: int | None
    precision: Precision
    ended: bool
    ended_by: int | None
    superseded_by: str | None
    contradicts: list[str]
    reliability: str
    contradicted_by: str | None
    requested_tier: Tier


class ClaimState(BaseModel):
    timeline: str
    course: Course
    # How many independent sources give each confidence.
    sources: dict[int, int]
    # The rank and the key of its latest contributions, oldest first.
    latest: list[tuple[str, str]]
    # The fragment whose receipt says "created".
    founder: str
    # A digest of the record that was last published.
    published: str | None = None
    # The status of that record, while it differs from the status in `course`.
    published_status: Status | None = None


CLAIM_STATES = Table("claim", ClaimState)
# timeline/contribution.
OBSERVATIONS = Table("mark", Observation)


def publish(step: Step, claim_id: str, newcomer: str | None) -> None:
    """Publishes a claim if it has changed. `newcomer` is the fragment that is being applied for the first time."""
    state = step.state
    if (stored := CLAIM_STATES.get(state, claim_id)) is None:
        return
    mark = OBSERVATIONS.get(state, f"{stored.timeline}/{stored.course.voice}")
    if mark is None or mark.claim != claim_id:
        CLAIM_STATES.delete(state, claim_id)
        if stored.published:
            step.publish(Topic.CLAIMS, claim_id, None)
        return
    claim = _claim(step, claim_id, stored)
    if (fingerprint := digest(claim.model_dump_json())) == stored.published:
        return
    if stored.published is None:
        claim.change = "created"
    elif newcomer and _is_backed_by(step, claim_id, stored, newcomer):
        claim.change = "corroborated"
    claim.event = claim.change
    if stored.published and stored.published_status:
        claim.event = "restored" if claim.status == "active" else claim.status
    claim.changed_at = step.delivery.envelope.origin.time
    step.publish(Topic.CLAIMS, claim_id, claim)
    stored.published, stored.published_status = fingerprint, None
    CLAIM_STATES.put(state, claim_id, stored)


def _is_backed_by(step: Step, claim_id: str, stored: ClaimState, fragment: str) -> bool:
    if stored.founder == fragment:
        return False
    return any(mark.claim == claim_id for _, mark in OBSERVATIONS.scan(step.state, f"{stored.timeline}/{fragment}/"))


def _claim(step: Step, claim_id: str, stored: ClaimState) -> Claim:
    course = stored.course
    keys = dict.fromkeys([course.voice, *(key for _, key in stored.latest)])
    found = {key: contribution for key in keys if (contribution := CONTRIBUTIONS.get(step.state, key))}
    voice = found[course.voice]
    if (placed := voice.placed) is None:
        raise KeyError("a claim rests on a contribution that has no place")
    bounds, count = confidence.interval(stored.sources), sum(stored.sources.values())
    valid_at, invalid_at, ended_by = (
        None if at is None else moment(at) for at in (course.start, course.end, course.ended_by)
    )
    return Claim(
        id=claim_id,
        group_id=step.delivery.group_id,
        namespace=voice.namespace,
        tier=confidence.earned_tier(course.requested_tier, bounds.lower),
        change="updated",
        status=course.status,
        subject=placed.subject,
        predicate=placed.predicate,
        object=placed.object,
        raw_expression=voice.raw_expression,
        negated=course.negated,
        hedged=course.hedged,
        valid_at=valid_at,
        invalid_at=invalid_at,
        precision=course.precision,
        ended=course.ended,
        ended_by=ended_by,
        confidence=bounds,
        nato=confidence.nato(course.reliability, count, course.contradicted_by),
        provenance=[found[key].provenance for _, key in stored.latest],
        source_count=count,
        subject_id=placed.subject_id,
        object_id=placed.object_id,
        superseded_by=course.superseded_by,
        contradicts=course.contradicts,
        entity_ids=list(dict.fromkeys(filter(None, (placed.subject_id, placed.object_id, *placed.other_ids)))),
        properties={name: value for one in found.values() for name, value in (one.properties or {}).items()},
    )
