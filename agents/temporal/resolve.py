"""From a time phrase to the calendar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from factmill.agents.temporal.chart import Edge, Effort, past_fillers
from factmill.agents.temporal.grammar import GRAMMAR, LOOSE
from factmill.agents.temporal.periods import DateOrder, Kind, Length, Setting, Tense, TimeSpan, in_utc
from factmill.agents.temporal.tokens import Token, look_up, tokenize
from factmill.agents.temporal.vocabulary import CJK, LANGUAGES, LATIN_LANGUAGES, vocabulary
from factmill.schemas import Precision

MOST_TOKENS = 40
_LONGEST = 800

_PRECISIONS: dict[str, Precision] = {"instant": "exact", "daypart": "day", "day": "day", "month": "month"}
_PRECISIONS |= {"year": "year"}


@dataclass(frozen=True, slots=True)
class ResolvedTime:
    """Both times are in UTC. A date with no time of day is that date at 00:00:00Z.

    A period ("May") ends where the next begins. A range ("2017 to 2021") ends at the start of its second date.
    "Since May" has no end.
    """

    start: datetime
    end: datetime | None
    precision: Precision
    kind: Kind = "period"
    # True for "two years later", which counts from a time just mentioned: give that as the reference.
    anaphoric: bool = False
    # Of a duration.
    length: Length | None = None


def resolve_time(
    phrase: str,
    reference: datetime,
    language: str | None = None,
    *,
    tense: Tense | None = None,
    date_order: DateOrder | None = None,
) -> ResolvedTime | None:
    """The time that the whole phrase names, or None when it names none or could name several.

    `reference` is when the phrase was written, in the writer's zone; a naive one is taken as UTC.
    `language` is a code such as "de" or "pt-BR"; without it, each known language is tried.
    `tense` chooses the occurrence of "Friday" or "in May"; without it, the nearest is taken.
    `date_order` says how to read "03/04/2021".
    """
    tokens = tokenize(_unwrapped(phrase)) if len(phrase) <= _LONGEST else []
    if not 0 < len(tokens) <= MOST_TOKENS:
        return None
    setting = Setting(reference if reference.tzinfo else reference.replace(tzinfo=UTC), tense, date_order)
    loose: list[Edge] = []
    for code in known_language(language) if language else _candidates(phrase):
        readings = _readings(tokens, code, setting)
        if any(edge.cost < LOOSE for edge in readings):
            return _agreed(readings)
        loose = loose or readings
    return _agreed(loose) if loose else None


def known_language(language: str) -> tuple[str, ...]:
    """The language without its region, or nothing when we have no words for it."""
    code = re.split("[-_]", language.lower())[0]
    return (code,) if code in LANGUAGES else ()


def _unwrapped(phrase: str) -> str:
    phrase = phrase.strip().strip('"“”«»[]!?;:。')
    return phrase[1:-1] if phrase.startswith("(") and phrase.endswith(")") else phrase


def _candidates(phrase: str) -> Sequence[str]:
    if re.search(f"[{CJK}]", phrase):
        return ("zh", "ja")
    # Figures alone have no language, and "out" or "so" alone is not Portuguese October or German Sunday.
    foreign = re.search(r"[^\W\d_]", phrase) and (len(phrase.strip()) > 3 or phrase.strip().lower() == "hoy")
    return LATIN_LANGUAGES if foreign else ("en",)


def _readings(tokens: Sequence[Token], language: str, setting: Setting) -> list[Edge]:
    words = look_up(tokens, vocabulary(language))
    stop = len(tokens) - (tokens[-1].text == ".")
    covered = {position for start, edges in enumerate(words) for edge in edges for position in range(start, edge.end)}
    if not covered.issuperset(range(stop)):
        return []
    chart = GRAMMAR.parse(words, setting, Effort(each=2000))
    return [
        edge
        for start in past_fillers(0, chart)
        for edge in chart[start].get("PHRASE", ())
        # A number alone is no hour and no day of the month.
        if max(past_fillers(edge.end, chart)) >= stop and not _bare_number(edge, chart[start])
    ]


def _bare_number(edge: Edge, here: dict[str, list[Edge]]) -> bool:
    return any(other.end == edge.end and other.value < 1000 for other in here.get("COUNT", ()))


def _agreed(readings: Sequence[Edge]) -> ResolvedTime | None:
    """The likeliest reading, unless another as likely starts elsewhere."""
    least = min(edge.cost for edge in readings)
    spans = [edge.value for edge in readings if edge.cost == least]
    if not all(isinstance(span, TimeSpan) for span in spans) or len({span.start.date() for span in spans}) > 1:
        return None
    try:
        return _in_utc(max(spans, key=lambda span: (span.grain == "instant", span.kind != "period", span.start)))
    except OverflowError:
        return None


def _in_utc(span: TimeSpan) -> ResolvedTime:
    start, end = in_utc(span.start, span.zone), in_utc(span.end, span.zone)
    precision = "approximate" if span.approximate else _PRECISIONS.get(span.grain, "approximate")
    return ResolvedTime(
        start, None if span.kind == "since" else max(start, end), precision, span.kind, span.anaphoric, span.length
    )
