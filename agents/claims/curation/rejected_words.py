"""Tells the stores which words of a turn are rejected, so that search does not offer them."""

from collections.abc import Sequence

from factmill.agents.claims.books.contributions import Contribution
from factmill.agents.core.contract import Step
from factmill.agents.core.state import Table
from factmill.schemas import Topic, digest
from factmill.schemas.rejections import Rejection, TurnSpan

# By fragment, a digest of the record that was last published.
_PUBLISHED = Table("rejection", str)


def publish(step: Step, fragment: str, revision: int, hidden: Sequence[Contribution]) -> None:
    """`hidden` are the fragment's rejected statements, and its requests to forget, which repeat what they name."""
    key = step.state.keyed(digest("rejection", step.delivery.group_id, fragment))
    spans = sorted({(evidence.start, evidence.end) for one in hidden for evidence in one.provenance.evidence})
    fingerprint = digest(revision, spans) if spans else None
    if fingerprint == _PUBLISHED.get(step.state, fragment):
        return
    if fingerprint is None:
        _PUBLISHED.delete(step.state, fragment)
        step.publish(Topic.REJECTIONS, key, None)
        return
    source = hidden[0].provenance
    rejection = Rejection(
        id=key,
        group_id=step.delivery.group_id,
        fragment_id=source.fragment_id,
        conversation_id=source.conversation_id,
        revision=revision,
        spans=[TurnSpan(start=start, end=end) for start, end in spans],
    )
    _PUBLISHED.put(step.state, fragment, fingerprint)
    step.publish(Topic.REJECTIONS, key, rejection)
