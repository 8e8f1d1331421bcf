"""What is stored of a claim, and the record that is published from it. All text is read from contributions."""

from typing import Literal, NamedTuple

import structlog

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution, Observation, Thread
from factmill.agents.claims.books.tables import CompactTable, Stored, encode
from factmill.agents.claims.timelines import confidence
from factmill.agents.claims.timelines.intervals import moment
from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.schemas import Claim, ErrorCode, Precision, RecordError, Tier, Topic, digest
from factmill.schemas.claims import Closing

log = structlog.get_logger()

MOST_SHOWN = 50
# What a record holds besides its words, properties and provenance, in bytes.
_FIXED_SIZE = 1200
# A claim's words are limited in length, and always fit in a record of this size.
_ROOMY = 500_000

Status = Literal["active", "ended", "superseded", "contested"]


class Course(Stored):
    """The part of a claim that only its whole timeline can tell."""

    # The contribution whose words the claim shows.
    voice: str
    status: Status = "active"
    negated: bool = False
    hedged: bool = False
    # It is a plan that has not come true.
    planned: bool = False
    start: int | None = None
    end: int | None = None
    precision: Precision = "unknown"
    ended: bool = False
    ended_by: int | None = None
    superseded_by: str | None = None
    verdict: Closing | None = None
    # The statement that closed it by a ruling.
    ruled_by: str | None = None
    contradicts: tuple[str, ...] = ()
    reliability: str = "F"
    contradicted_by: str | None = None
    requested_tier: Tier = "persistent"
    pinned: bool = False

    @property
    def is_open(self) -> bool:
        return not self.ended


class Filing(NamedTuple):
    """How a claim was last filed for the judge. `sentence` and `standing` are digests."""

    pool: str
    sentence: str
    standing: str
    is_ruled: bool


class ClaimState(Stored):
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
    filed: Filing | None = None


CLAIM_STATES = CompactTable("claim", ClaimState)
# timeline/contribution.
OBSERVATIONS = CompactTable("mark", Observation)


class Standing(NamedTuple):
    """Where a statement is now."""

    timeline: str
    observation: Observation
    claim: ClaimState | None

    @property
    def thread(self) -> Thread:
        position = self.observation.position
        return Thread(self.timeline, position.thread, position.exclusive, position.occasion)


def standing_of(state: State, key: str) -> Standing | None:
    """Its parts are views, and so must not be changed."""
    if (found := _placed(state, key)) is None:
        return None
    timeline, observation = found
    return Standing(timeline, observation, CLAIM_STATES.view(state, observation.claim) if observation.claim else None)


def claim_of(state: State, key: str) -> str | None:
    return found[1].claim if (found := _placed(state, key)) else None


def _placed(state: State, key: str) -> tuple[str, Observation] | None:
    placed = contribution.placed if (contribution := CONTRIBUTIONS.view(state, key)) else None
    observation = OBSERVATIONS.view(state, f"{placed.timeline}/{key}") if placed else None
    return (placed.timeline, observation) if placed and observation else None


def is_supported(state: State, claim_id: str, stored: ClaimState) -> bool:
    observation = OBSERVATIONS.view(state, f"{stored.timeline}/{stored.course.voice}")
    return observation is not None and observation.claim == claim_id


def check_size(step: Step, contribution: Contribution) -> None:
    """Refuses a statement that could not be published even as a claim's only support."""
    limit = step.size_limit(Topic.CLAIMS)
    if limit >= _ROOMY and not (contribution.properties or contribution.provenance.document):
        return
    shown = ("subject", "predicate", "object", "raw_expression", "attribute", "properties")
    size = len(encode({name: getattr(contribution, name) for name in shown})) + _FIXED_SIZE
    size += len(contribution.provenance.entry.model_dump_json().encode())
    if size > limit:
        raise RecordError(
            ErrorCode.TOO_LARGE,
            f"one of its claims needs about {size:,} bytes, and {Topic.CLAIMS} takes {limit:,}; "
            "send it in parts, or raise max_message_bytes and the topics' max.message.bytes",
        )


def publish(step: Step, claim_id: str, newcomer: str | None) -> None:
    """Publishes a claim if it has changed. `newcomer` is the fragment that is being applied for the first time."""
    state = step.state
    if (stored := CLAIM_STATES.get(state, claim_id)) is None:
        return
    if not is_supported(state, claim_id, stored):
        CLAIM_STATES.delete(state, claim_id)
        if stored.published:
            step.publish(Topic.CLAIMS, claim_id, None)
        return
    claim = record_of(step, claim_id, stored)
    # Fingerprints of versions 1 and 2 were made without these fields.
    unset = {name for name in ("verdict", "claim_type") if getattr(claim, name) is None}
    if (fingerprint := digest(claim.model_dump_json(exclude=unset))) == stored.published:
        return
    if stored.published is None:
        claim.change = "created"
    elif newcomer and _is_backed_by(step, claim_id, stored, newcomer):
        claim.change = "corroborated"
    claim.event = claim.change
    if stored.published and stored.published_status:
        claim.event = "restored" if claim.status == "active" else claim.status
    claim.changed_at = step.delivery.envelope.origin.time
    if not _publish_within_limit(step, claim) and stored.published is None and newcomer is None:
        # Left in the queue by a fragment that has failed. It must not fail the records after it too.
        step.outputs.pop()
        log.warning("a claim is too large to publish", claim=claim_id)
        return
    stored.published, stored.published_status = fingerprint, None
    CLAIM_STATES.put(state, claim_id, stored)


def _publish_within_limit(step: Step, claim: Claim) -> bool:
    """Shows fewer provenance entries if it must. False if the record is too large even so."""
    while True:
        step.publish(Topic.CLAIMS, claim.id, claim)
        if step.outputs[-1].size <= step.size_limit(Topic.CLAIMS):
            return True
        if len(claim.provenance) == 1:
            return False
        step.outputs.pop()
        del claim.provenance[: len(claim.provenance) // 2]


def _is_backed_by(step: Step, claim_id: str, stored: ClaimState, fragment: str) -> bool:
    if stored.founder == fragment:
        return False
    own = OBSERVATIONS.scan(step.state, f"{stored.timeline}/{fragment}/")
    return any(observation.claim == claim_id for _, observation in own)


def record_of(step: Step, claim_id: str, stored: ClaimState) -> Claim:
    course = stored.course
    keys = dict.fromkeys([course.voice, *(key for _, key in stored.latest)])
    found = {key: contribution for key in keys if (contribution := CONTRIBUTIONS.view(step.state, key))}
    voice, latest = found[course.voice], [found[key] for _, key in stored.latest]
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
        tier="persistent" if course.pinned else confidence.earned_tier(course.requested_tier, bounds.lower),
        change="updated",
        status=course.status,
        subject=placed.subject or voice.subject,
        predicate=placed.predicate or voice.predicate,
        object=placed.object or voice.object,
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
        provenance=[one.provenance.entry for one in latest],
        source_count=count,
        subject_id=placed.subject_id,
        object_id=placed.object_id,
        superseded_by=course.superseded_by,
        verdict=course.verdict,
        contradicts=list(course.contradicts),
        modality="asserted" if voice.observation.position.is_plan and not course.planned else voice.modality,
        claim_type=voice.claim_type or None,
        attribute=voice.attribute,
        entity_ids=list(dict.fromkeys(filter(None, (placed.subject_id, placed.object_id, *placed.other_ids)))),
        properties={name: value for one in (voice, *latest) for name, value in (one.properties or {}).items()},
        pinned=course.pinned,
    )
