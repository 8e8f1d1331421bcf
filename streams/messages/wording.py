"""Dates and claims in words, the same in a terminal and on a page."""

from datetime import datetime

from factmill.schemas import Claim, format_utc

# A record has one precision for both of its dates, so each is shortened only where that hides nothing.
_FILLERS = {"year": ("-01-01", "-01"), "month": ("-01",)}


def date_text(moment: datetime | None, precision: str) -> str:
    if moment is None:
        return ""
    day, _, time = format_utc(moment).partition("T")
    if time != "00:00:00Z" and precision == "exact":
        return f"{day} {time[:5]}Z"
    shortened = next((day.removesuffix(end) for end in _FILLERS.get(precision, ()) if day.endswith(end)), day)
    return f"c. {shortened}" if precision == "approximate" else shortened


def predicate_text(claim: Claim) -> str:
    words = claim.predicate.replace("_", " ").lower() if claim.predicate.isupper() else claim.predicate
    doubt = " (planned)" if claim.modality == "planned" else " (perhaps)"
    return ("NOT " if claim.negated else "") + words + (doubt if claim.hedged else "")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
