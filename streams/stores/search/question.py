"""What a query asks: its words, the identifiers in it, whom it names, and when."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cached_property

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.temporal.phrases import symbols_in
from factmill.agents.temporal.tokens import look_up, tokenize
from factmill.agents.temporal.vocabulary import likely_languages, vocabulary
from factmill.streams.stores.days import NamedPeriod, Period, periods_in
from factmill.streams.stores.search.foreign_time import Translation
from factmill.streams.stores.search.intents import Intent
from factmill.streams.stores.terms import identifiers_of, terms_of
from factmill.streams.stores.validity import date_of, day_of

_MOST_TERMS, _MOST_BROAD_TERMS = 48, 2
_MOST_PERIODS = 4
_ROLES = ("user", "assistant", "system", "tool")
_FIRST_DAY = -300_000
_DAYS_AHEAD = 730
_SPACE_BEFORE_A_NUMBER = re.compile(r"(?<=\w) (?=\d)")


@dataclass(frozen=True)
class Question:
    # Without its time phrases, which code has read, and which a model would match with any other "yesterday".
    text: str
    # The same, as the speakers that it names would ask it of themselves, since turns are in the first person.
    in_first_person: str
    terms: list[str]
    identifiers: frozenset[str]
    # The identifiers that it would have without a space before a number.
    joined: list[str]
    speakers: frozenset[str]
    periods: list[Period]
    # "What did I cook last week?" rules out other times. "What shall I cook tonight?" does not.
    rules_out_other_times: bool
    wants_latest: bool
    wants_plans: bool = False
    # Its time phrase, if only the embedder could read that.
    translation: Translation | None = None

    @cached_property
    def is_english(self) -> bool:
        """The cross-encoder takes any two texts in another language for a match."""
        return is_english(self.text)

    @property
    def may_have_foreign_time(self) -> bool:
        """A short question passes for English in many languages, but few of its words are then stop words."""
        words = len(self.text.split())
        return not self.periods and (not self.is_english or (words > 2 and 4 * len(terms_of(self.text)) > 3 * words))

    @property
    def is_broad(self) -> bool:
        """Whether it says so little that it may name only the kind of its answer, as "List my hobbies" does."""
        is_narrowed = self.periods or self.identifiers
        return 0 < len(self.terms) <= _MOST_BROAD_TERMS and not is_narrowed and self.is_english

    def asking_for(self, intent: Intent | None, now: datetime) -> "Question":
        if intent is Intent.ANYTHING and self.periods:
            return replace(self, terms=[], rules_out_other_times=True)
        if intent is Intent.PLANS:
            tomorrow = day_of(now.date()) + 1
            return replace(self, wants_plans=True, periods=self.periods or [Period(tomorrow, tomorrow + _DAYS_AHEAD)])
        return self

    @classmethod
    def read(
        cls, query: str, now: datetime, speakers: Collection[str], translation: Translation | None = None
    ) -> "Question":
        named = translation.periods_in(query, now) if translation else _periods(query, now)
        today = day_of(now.date())
        periods = [_opened(one, query, today) for one in named]
        text = _without(query, [(one.start, one.end) for one in named])
        latest = _latest_words(text)
        text = " ".join(_without(text, latest).split())
        asked = {name: terms_of(name) for name in speakers if name.lower() not in _ROLES}
        terms = list(dict.fromkeys(terms_of(text)))
        meant = {name for name, own in asked.items() if own and (own[0] in terms if len(own[0]) > 1 else name in text)}
        names = {term for name in meant for term in asked[name]}
        topic = [term for term in terms if term not in names]
        identifiers = frozenset(identifiers_of(text)[:_MOST_TERMS])
        return cls(
            text=text,
            in_first_person=_in_first_person(text, meant) if topic else text,
            terms=[*identifiers, *(topic if topic or periods else terms)][:_MOST_TERMS],
            identifiers=identifiers,
            joined=identifiers_of(_SPACE_BEFORE_A_NUMBER.sub("-", text))[:_MOST_TERMS],
            speakers=frozenset(meant),
            periods=periods,
            rules_out_other_times=bool(periods) and (not topic or any(one.first < today for one in periods)),
            wants_latest=bool(latest),
            translation=translation,
        )


def _periods(query: str, now: datetime) -> list[NamedPeriod]:
    """In "the week before 23 January" or "last Friday, as of 3 May", the date stands for now."""
    named = periods_in(query, now)
    anchor = next((one.period for one in named if not one.is_relative and one.period.length == 1), None)
    if anchor and any(one.is_relative for one in named):
        then = datetime.combine(date_of(anchor.first), time(12), now.tzinfo)
        named += [one for one in periods_in(query, then) if one.is_relative]
    return named[:_MOST_PERIODS]


def _opened(named: NamedPeriod, query: str, today: int) -> Period:
    """With the open end that "since" or "before" gives it."""
    before = symbols_in(" ".join(query[: named.start].split()[-1:]), query)
    after = symbols_in(query[named.end : named.end + 2], query)
    first, end = named.period
    if "EVER_SINCE" in before or "SINCE_AFTER" in after or "AFTER" in before:
        return Period(first, max(end, today + 1))
    if "BEFORE" in before:
        return Period(_FIRST_DAY, first + 1 if named.period.length == 1 else first)
    if "UNTIL" in before or "UNTIL_AFTER" in after or query[: named.start].lower().endswith("as of "):
        return Period(_FIRST_DAY, end)
    # What happened on a date is often told the day after, or after midnight, without saying so.
    return Period(first, end + (named.period.length == 1 and not named.is_relative))


def _latest_words(text: str) -> list[tuple[int, int]]:
    tokens = tokenize(text)
    return [
        (token.start, tokens[edge.end - 1].end)
        for language in likely_languages(text)
        for token, edges in zip(tokens, look_up(tokens, vocabulary(language)), strict=True)
        for edge in edges
        if edge.symbol == "LATEST"
    ]


def _without(text: str, spans: Collection[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _in_first_person(text: str, speakers: Collection[str]) -> str:
    for name in sorted(speakers):
        either = "|".join(map(re.escape, (name, name.split()[0])))
        text = re.sub(rf"\b(?:{either})\b(['’]s)?", lambda found: "my" if found[1] else "I", text, flags=re.IGNORECASE)
    return text
