"""What relations and claims share: confidence, flags and dates."""

import math
import re
from typing import Any

from factmill.agents.core.calibration import Calibrated, calibrate
from factmill.agents.extraction.offers import OfferedClaim, OfferedStatement
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.temporal.dating import ClaimedDates, Dating, Question, check_dates
from factmill.agents.temporal.mentions import Episode
from factmill.agents.temporal.options import DateOptions
from factmill.agents.temporal.standing_alone import as_date, with_date
from factmill.schemas import Precision, TemporalInfo

_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_PRECISIONS: dict[int, Precision] = {4: "year", 7: "month", 10: "day"}
_NO_HINT = TemporalInfo()


def certainty(offer: OfferedStatement, *, quoted: bool) -> dict[str, Any]:
    """A statement's fields that say how far it holds. Without a quote, no confidence earns more than the low tier."""
    confidence = _confidence(offer.confidence) if quoted else calibrate()
    return {
        "confidence": confidence.score,
        "confidence_tier": confidence.tier,
        "negated": offer.negated,
        "hedged": offer.hedged or offer.modality not in ("asserted", "planned"),
        "modality": offer.modality,
    }


def date(
    offer: OfferedStatement,
    passage: Passage,
    source: SearchableText,
    focus: tuple[int, int] | None,
    options: DateOptions,
) -> Dating:
    hint = offer.temporal_info or _NO_HINT
    start, end = offer.valid_at or hint.occurred_at or "", offer.invalid_at or hint.occurred_until or ""
    if not (offer.began or offer.stopped or start or end):
        return Dating(ended=offer.ended)
    claimed = ClaimedDates(
        began=_as_written(offer.began, source),
        stopped=_as_written(offer.stopped, source),
        valid_at=_in_full(start),
        invalid_at=_in_full(end),
        ended=offer.ended,
        precision=_PRECISIONS.get(len((start or end).strip()), "approximate"),
        tense="future" if offer.modality == "planned" else None if offer.stopped else "past",
    )
    return check_dates(Question("", passage.turn, passage.context, focus, passage.group_id), claimed, options)


def settle_times(sentence: str, passage: Passage, dating: Dating, options: DateOptions) -> tuple[str, str]:
    """The sentence with a date for each "yesterday"; and without the dates that the model rightly worked out."""
    if not (own := Episode(sentence, passage.turn.local_time, None, options.date_order).mentions):
        return sentence, sentence
    source = Question("", passage.turn).sources(options)[0]
    said = {mention.text.casefold(): mention for mention in source.mentions}
    days = [day for day in (dating.valid_at, dating.invalid_at, source.reference) if day]
    days += [mention.time.start for mention in said.values() if mention.time]
    standing, unchecked = sentence, sentence
    for mention in own:
        if (original := said.get(mention.text.casefold())) and (day := as_date(original)):
            # Only the phrase that dates the fact is known to be no habit or value.
            is_dating = any(mention.text.casefold() in used.quote.casefold() for used in dating.evidence)
            standing = with_date(standing, mention.text, day) if is_dating else standing
        elif (time := mention.time) and any(time.start <= day < (time.end or day) or time.start == day for day in days):
            unchecked = unchecked.replace(mention.text, " ")
    return standing, unchecked


def temporal_info(dating: Dating) -> TemporalInfo | None:
    if not (dating.valid_at or dating.invalid_at):
        return None
    dates = dating.model_dump(mode="json", include={"valid_at", "invalid_at"})
    return TemporalInfo(occurred_at=dates["valid_at"], occurred_until=dates["invalid_at"], precision=dating.precision)


def triple(offer: OfferedClaim, said: str) -> tuple[str, str, str]:
    """The model's triple, or for a bare sentence the nearest that its names allow."""
    if offer.subject and (offer.predicate or offer.cited):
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


def _in_full(day: str) -> str:
    if parts := _DATE.fullmatch(day := day.strip()):
        return f"{parts[1]}-{parts[2] or '01'}-{parts[3] or '01'}T00:00:00Z"
    return day
