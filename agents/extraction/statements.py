"""What relations and claims share: confidence, negation, hedges and dates."""

import math
import re
from typing import Any

from factmill.agents.core.calibration import Calibrated, calibrate
from factmill.agents.extraction.offers import OfferedClaim, OfferedRelation, OfferedStatement
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.status import HEDGE, NEGATION
from factmill.agents.temporal.dating import ClaimedDates, Dating, Question, check_dates
from factmill.agents.temporal.options import DateOptions
from factmill.agents.text.framing import Frame
from factmill.schemas import TemporalInfo

_CONTRAST = re.compile(r"\bbut\b|;")
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_NO_DATES, _UNDATED = ClaimedDates(), Dating()
_NO_HINT = TemporalInfo()


def certainty(
    offer: OfferedRelation | OfferedClaim, words: str, frame: Frame | None, *, quoted: bool
) -> dict[str, Any]:
    """A statement's fields that say how far it holds. `words` are those that state it, and `frame` is around them.

    Without a quote, no confidence earns more than the low tier.
    """
    modality = frame.modality if frame else offer.modality
    confidence = _confidence(offer.confidence) if quoted else calibrate()
    if offer.flags is not None:
        negated, hedged = "negated" in offer.flags, "hedged" in offer.flags
    else:
        negated, hedged = _reads_negated(offer, words), bool(HEDGE.search(words))
    return {
        "confidence": confidence.score,
        "confidence_tier": confidence.tier,
        "negated": negated if offer.negated is None else offer.negated,
        "hedged": modality not in ("asserted", "planned") or (hedged if offer.hedged is None else offer.hedged),
        "modality": modality,
    }


def date(
    offer: OfferedStatement,
    fact: str,
    passage: Passage,
    source: SearchableText,
    focus: tuple[int, int] | None,
    options: DateOptions,
) -> Dating:
    hint = offer.temporal_info or _NO_HINT
    start, _, end = offer.dates.partition("/")
    claimed = ClaimedDates(
        began=_as_written(offer.began, source),
        stopped=_as_written(offer.stopped, source),
        valid_at=_in_full(start or offer.valid_at or hint.occurred_at),
        invalid_at=_in_full(end or offer.invalid_at or hint.occurred_until),
        ended=offer.ended or "ended" in (offer.flags or ()),
    )
    if claimed == _NO_DATES:
        return _UNDATED
    return check_dates(Question(fact, passage.turn, passage.context, focus, passage.group_id), claimed, options)


def temporal_info(dating: Dating) -> TemporalInfo | None:
    if not (dating.valid_at or dating.invalid_at):
        return None
    dates = dating.model_dump(mode="json", include={"valid_at", "invalid_at"})
    return TemporalInfo(occurred_at=dates["valid_at"], occurred_until=dates["invalid_at"], precision=dating.precision)


def triple(offer: OfferedClaim, said: str) -> tuple[str, str, str]:
    """The model's triple, or for a bare sentence the nearest that its names allow."""
    if offer.subject and offer.predicate:
        return offer.subject, offer.predicate, offer.object
    sentence, names = SearchableText(said.rstrip(".。")), offer.involved_entities
    found = sorted(filter(None, map(sentence.name, names)), key=lambda name: name.start)
    if found and found[0].start == 0:
        subject, rest = found[0].quote, sentence.text[found[0].end :]
        if len(found) > 1 and (between := sentence.text[found[0].end : found[1].start].strip()):
            return subject, between, sentence.text[found[1].start :]
        predicate, _, target = rest.strip().partition(" ")
        if predicate and target:
            return subject, predicate, target
    return offer.subject or next(iter(names), ""), "states", sentence.text


def _reads_negated(offer: OfferedRelation | OfferedClaim, words: str) -> bool:
    """Whether a "not" stands in the clause before the second of the statement's two ends."""
    if not NEGATION.search(words):
        return False
    if isinstance(offer, OfferedRelation):
        ends = (offer.from_entity, offer.to_entity)
    elif NEGATION.search(f"{offer.predicate} {offer.object}"):
        # The triple holds the "not" itself, and must not be negated twice.
        return False
    else:
        ends = (offer.subject, offer.object)
    starts = sorted(found.start for found in map(SearchableText(words).name, ends) if found)
    between = words[starts[0] : starts[1]] if len(starts) == 2 else words
    return bool(NEGATION.search(_CONTRAST.split(between)[-1]))


def _confidence(given: float | str | None) -> Calibrated:
    if given is None:
        return calibrate()
    try:
        number = float(given)
    except ValueError:
        return calibrate(label=str(given))
    return calibrate(number if math.isfinite(number) else None)


def _as_written(phrase: str, source: SearchableText) -> str:
    found = source.quote(phrase) if phrase else None
    return found.quote if found else phrase


def _in_full(day: str | None) -> str:
    day = (day or "").strip()
    if parts := _DATE.fullmatch(day):
        return f"{parts[1]}-{parts[2] or '01'}-{parts[3] or '01'}T00:00:00Z"
    return day
