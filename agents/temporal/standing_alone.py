"""Gives "yesterday" and "next week" as dates, so that a sentence reads the same on any day."""

from factmill.agents.temporal.mentions import TimeMention
from factmill.agents.temporal.phrases import symbols_in

# A date such as "3 May" is clear without its year, unless a word such as "last" goes with it.
_COUNTS_FROM_NOW = frozenset({"DAY", "DAY_AND_PART", "SHIFT", "SHIFTED", "FINAL", "AGO", "LATER", "HENCE"})
_DAYS = frozenset({"WEEKDAY", "WEEKEND", "UNIT"})
_LENGTHS = {"year": 4, "month": 7}
_WEEKS = 28


def as_date(mention: TimeMention) -> str | None:
    """The day, month or year that a phrase names, in ISO form. None unless it depends on when it was said."""
    time, symbols = mention.time, symbols_in(mention.text, mention.source.text)
    if time is None or time.kind not in ("period", "since") or mention.absolute:
        return None
    if not symbols & _COUNTS_FROM_NOW and (symbols & {"MONTH", "FIGURES"} or not symbols & _DAYS):
        return None
    reference = mention.source.reference
    start = time.start.astimezone(reference.tzinfo) if reference and time.precision == "exact" else time.start
    is_long = time.end is not None and (time.end - time.start).days >= _WEEKS
    return start.isoformat()[: _LENGTHS.get(time.precision, 7 if is_long else 10)]


def with_date(sentence: str, phrase: str, date: str) -> str:
    """The sentence with the date, in brackets, for the phrase. That reads in any language."""
    at = sentence.casefold().find(phrase.casefold())
    if at < 0 or len(sentence.casefold()) != len(sentence):
        return sentence
    before, after = sentence[:at], sentence[at + len(phrase) :]
    if before.strip():
        return f"{before}({date}){after}"
    rest = after.lstrip(" ,、，")
    return f"{rest[:1].upper()}{rest[1:].rstrip('.')} ({date})"
