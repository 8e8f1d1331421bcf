"""Finds the time phrases in running text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache

from factmill.agents.temporal.chart import FILLER, Edge, Effort
from factmill.agents.temporal.grammar import GRAMMAR, LOOSE
from factmill.agents.temporal.periods import Setting, TimeSpan
from factmill.agents.temporal.resolve import MOST_TOKENS, known_language
from factmill.agents.temporal.tokens import Token, look_up, tokenize
from factmill.agents.temporal.vocabulary import likely_languages, vocabulary, word_list

# Whether words are a time does not depend on when they were said. A leap year has every date.
_ANY_TIME = Setting(datetime(2024, 6, 12, 12, tzinfo=UTC), date_order="DMY")
_PREPOSITIONS = frozenset({"IN", "AT", "SINCE", "UNTIL", "BEFORE", "AFTER", "ABOUT", "DATING"})
# A phrase needs one of these, which spares most of a text the parser.
TIME_SYMBOLS = frozenset(
    {"DIGITS", "FIGURES", "CLOCK", "UNIT", "MONTH", "WEEKDAY", "WEEKEND", "FEAST", "DAYPART", "SEASON", "DAY"}
    | {"DAY_AND_PART", "SHIFTED", "DECADE", "ORDINAL", "NUMBER", "NAMED_HOUR", "SPELT_YEAR", "UNDATABLE", "QUARTER"}
    | {"TO_DATE_UNIT", "HALF_YEAR", "ERA", "DOTTED", "DAY_THEN", "WEEKDAYS", "SEASONS", "WEEKENDS", "PORTION_OF_THIS"}
)
_ASCII_WORD = re.compile(r"[a-z]+|\S")
_SIGNS = frozenset("$€£¥#")
_USUAL_YEARS = range(1700, 2050)
# How many tokens back an open bracket is looked for.
_BRACKET_REACH = 30
_STREET_REACH = 5
_THOROUGH, _HASTY, _ALLOWANCE = 600, 25, 20_000
_LONGEST_HASTY_RUN = 16
_LONGEST_CACHED = 20_000


@dataclass(frozen=True, slots=True)
class TimePhrase:
    """`text` is the source's `[start:end]`, counted in code points."""

    start: int
    end: int
    text: str


def find_time_phrases(text: str, language: str | None = None, *, ranges: bool = True) -> list[TimePhrase]:
    """The time phrases of a text, in order, each without a preposition that it can do without.

    With `ranges` false, "from 2017 to 2021" gives its two dates instead of one phrase.
    """
    find = _remembered if len(text) < _LONGEST_CACHED else _find
    return list(find(text, language, ranges))


def _find(text: str, language: str | None, ranges: bool) -> tuple[TimePhrase, ...]:
    codes = known_language(language) if language else likely_languages(text)
    if text.isascii() and not any(_may_hold_a_time(text, code) for code in codes):
        return ()
    tokens = tokenize(text)
    found = [place for code in codes for place in _Finder(text, tokens, code, ranges).places()]
    phrases: list[TimePhrase] = []
    for start, end in sorted(found, key=lambda place: (place[0], -place[1])):
        if not phrases or start >= phrases[-1].end:
            phrases.append(TimePhrase(start, end, text[start:end]))
    return tuple(phrases)


def _may_hold_a_time(text: str, language: str) -> bool:
    """Whether ASCII text has a figure, or a word that some time phrase needs. Most sentences have neither."""
    words = _ASCII_WORD.findall(text.lower())
    return any(map(str.isdigit, words)) or not _time_words(language).isdisjoint(words)


@cache
def _time_words(language: str) -> frozenset[str]:
    meanings = vocabulary(language).meanings.items()
    return frozenset(max(key, key=len) for key, found in meanings if any(each[0] in TIME_SYMBOLS for each in found))


def symbols_in(words: str, source: str) -> set[str]:
    """All that the words may be to the grammar, in the language of the text that they come from."""
    tokens = tokenize(words)
    meanings = (edges for code in likely_languages(source) for edges in look_up(tokens, vocabulary(code)))
    return {edge.symbol for edges in meanings for edge in edges}


# Each fact of a turn asks about the same text.
_remembered = lru_cache(32)(_find)


class _Finder:
    def __init__(self, text: str, tokens: Sequence[Token], language: str, ranges: bool) -> None:
        self._text = text
        self._tokens = tokens
        self._ranges = ranges
        self._language = language
        self._words = look_up(tokens, vocabulary(language))
        self._words = [self._plausible(position) for position in range(len(tokens))]

    def places(self) -> Iterator[tuple[int, int]]:
        effort = Effort(each=_THOROUGH, dearest=LOOSE - 1)
        for first, last in self._runs():
            # Prose never comes near the allowance. A text that does has only its simpler phrases found.
            is_over = effort.spent > _ALLOWANCE + self._tokens[first].start
            effort.each = _HASTY if is_over else _THOROUGH
            if effort.spent > _ALLOWANCE and last - first > (_LONGEST_HASTY_RUN if is_over else MOST_TOKENS - 1):
                # Nothing but time words, without a break: where one phrase ends and the next begins is a guess.
                continue
            words = [
                [e._replace(end=e.end - first) for e in edges if e.end <= last] for edges in self._words[first:last]
            ]
            chart = GRAMMAR.parse(words, _ANY_TIME, effort)
            position = 0
            while position < len(words):
                edge = self._longest(chart, position, first)
                if edge:
                    yield self._tokens[first + position].start, self._tokens[first + edge.end - 1].end
                position = edge.end if edge else position + 1

    def _runs(self) -> Iterator[tuple[int, int]]:
        """Stretches of known words on one line."""
        first = reach = 0
        for position in range(len(self._tokens) + 1):
            ended = position == len(self._tokens) or (position >= reach and not self._words[position])
            if ended or position - first >= MOST_TOKENS or (position and "\n" in self._gap(position)):
                if any(edge.symbol in TIME_SYMBOLS for edges in self._words[first:position] for edge in edges):
                    yield first, position
                first = position + ended
            if not ended:
                reach = max([reach, *(edge.end for edge in self._words[position])])

    def _longest(self, chart: list[dict[str, list[Edge]]], position: int, first: int) -> Edge | None:
        here = chart[position]
        edges = here.get("PHRASE", [])
        if not self._ranges:
            edges = [edge for edge in edges if not isinstance(edge.value, TimeSpan) or edge.value.kind != "range"]
        # A preposition is left out when what follows it names the same time.
        skipped = {edge.end for symbol in (*_PREPOSITIONS, FILLER, "FOR") for edge in here.get(symbol, ())}
        skipped -= {edge.end for edge in here.get("ABOUT", ()) if "LENGTH" in here}
        if "THEN" in here:
            # "The next day" is not "next day".
            skipped.clear()
        if "FOR" in here and any(isinstance(edge.value, TimeSpan) and edge.value.kind != "period" for edge in edges):
            # A duration needs its "for", unless a longer phrase follows: "for the last four months of 2021".
            beyond = max(edges, key=lambda edge: edge.end)
            beyond = beyond._replace(end=beyond.end + 1)
            skipped -= {edge.end for edge in here["FOR"] if not self._same(beyond, chart, edge.end)}
        for edge in sorted(edges, key=lambda edge: (-edge.end, edge.cost)):
            if any(self._same(edge, chart, start) for start in skipped if start < edge.end):
                return None
            if self._stands(edge, here, first + position, first + edge.end):
                return edge
        return None

    def _same(self, edge: Edge, chart: list[dict[str, list[Edge]]], start: int) -> bool:
        if any(self._same(edge, chart, filler.end) for filler in chart[start].get(FILLER, ())):
            return True
        return any(other.end >= edge.end for other in chart[start].get("PHRASE", ()))

    def _plausible(self, position: int) -> list[Edge]:
        """Drops the month from "this may be", and the weekday from "we sat"."""
        token, edges = self._tokens[position], self._words[position]
        if token.text in self._listed("doubtful") and not self._raw(position).istitle():
            beside_figures = any(self._word(position + side)[:1].isdigit() for side in (-1, 1))
            if not beside_figures and self._word(position - 1) not in self._listed("before_doubtful"):
                return [edge for edge in edges if edge.symbol not in ("MONTH", "WEEKDAY") or edge.end > position + 2]
        if any(edge.symbol == "UNIT_SUFFIX" for edge in edges) and self._is_no_unit(position):
            return [edge for edge in edges if edge.symbol != "UNIT_SUFFIX"]
        if self._gap(position) and token.text in self._listed("suffixes"):
            return [edge for edge in edges if not edge.symbol.endswith(("_SUFFIX", "TIME_MARK"))]
        return edges

    def _is_no_unit(self, position: int) -> bool:
        """As in "a 60W bulb", "seat 12D", or "drawn in 3d"."""
        dimensions = self._word(position - 1) + self._word(position) in ("2d", "3d", "4d")
        counted = any(
            edge.symbol in ("AGO", "LATER", "HENCE")
            for edges in self._words[position + 1 : position + 2]
            for edge in edges
        )
        return not counted and (dimensions or self._raw(position).isupper())

    def _stands(self, edge: Edge, here: dict[str, list[Edge]], start: int, end: int) -> bool:
        """Whether words that the grammar can read are meant as a time here."""
        alone = {symbol for symbol, edges in here.items() if any(other.end == edge.end for other in edges)}
        before, after = self._word(start - 1), self._word(end)
        lead = start - 1 - (before in self._listed("articles"))
        led = lead >= 0 and any(word.symbol in _PREPOSITIONS for word in self._words[lead])
        if before in self._listed("habitual") or before in self._listed("labels") or before in _SIGNS:
            return False
        if (
            "DIGITS" in alone
            or "LARGE" in alone
            or (isinstance(edge.value, TimeSpan) and self._word(end - 1).isdigit())
        ):
            # A card or account number is written in groups.
            is_grouped = any(word.isdigit() and len(word) > 2 for word in (before, after))
            if after in self._listed("counted") or after == "%" or is_grouped:
                return False
            if "YEAR" in alone:
                return self._is_year(edge.value.start.year, start, end, led)
        if self._is_in_a_code(start, end) or self._is_rate_or_habit(start, end):
            return False
        # "Coming on 18 July" has a verb.
        if "SHIFT" in here and end - start > 2 and any(one.symbol in _PREPOSITIONS for one in self._words[start + 1]):
            return False
        # "My last day", "the last week of school", "at the last minute".
        ordinal = "FINAL" in here or "SHIFT" in here or "THEN" in here
        with_article = {before, self._word(start)} & self._listed("articles")
        if ordinal and with_article and (after == "of" or self._word(end - 1) == "minute"):
            return False
        if self._cut_short(end) or (ordinal and before in self._listed("possessives")):
            return False
        if "NOW" in alone or "DAYPART" in alone:
            return False
        if "PART" in alone and isinstance(edge.value, TimeSpan) and edge.value.grain in ("instant", "daypart"):
            return self._language != "zh" or end - start > 2
        if alone & {"ORDINAL", "CLOCK", "HOUR"} or (
            end - start == 3 and self._word(start + 1) == "/" and "DATE" in alone
        ):
            return led and self._closes(end) and self._word(start)[:1].isdigit() and "CLOCK" not in alone
        if alone & {"MONTH", "SEASON", "WEEKEND", "DECADE"} and self._language not in ("zh", "ja"):
            return led
        if alone & {"WEEKDAY", "FEAST"}:
            # "Easter Island", "the Sunday Times".
            named = self._raw(end).istitle() and len(after) > 1 and self._language != "de"
            return not named and (led or len(self._word(start)) > 3 or self._language in ("zh", "ja"))
        return True

    def _is_in_a_code(self, start: int, end: int) -> bool:
        """As "2Q" is in the booking reference "XK7P2Q"."""
        sides = (self._raw(at - 1)[-1:] + self._raw(at)[:1] for at in (start, end) if not self._gap(at))
        return any(side.isascii() and side.isalnum() for side in sides)

    def _is_rate_or_habit(self, start: int, end: int) -> bool:
        """As in "30 hours a week starting today", and "on Friday evenings"."""
        articles = [at for at in (start - 1, start) if at > 0 and any(one.symbol == "SOME" for one in self._words[at])]
        is_counted = any(self._word(at - back)[:1].isdigit() for at in articles for back in (1, 2))
        has_start = any(edge.symbol == "STARTING" for edges in self._words[start:end] for edge in edges)
        is_plural = any(edge.symbol == "WEEKDAYS" and edge.end > end for edge in self._words[end - 1])
        return (is_counted and has_start) or is_plural

    def _cut_short(self, end: int) -> bool:
        """Whether the last word belongs with what follows: "a year after his death", "before the 18th hole"."""
        last = {edge.symbol for edge in self._words[end - 1]}
        if "SIDE" in last and "THEN_AFTER" in last:
            return self._word(end).isalnum() and self._word(end) not in ("and", "but", "so")
        dated = any(edge.symbol == "MONTH" for edges in self._words[max(end - 5, 0) : end] for edge in edges)
        return (
            bool(last & {"ORDINAL", "ORDINAL_SUFFIX"}) and self._language == "en" and not (dated or self._closes(end))
        )

    def _is_year(self, year: int, start: int, end: int, led: bool) -> bool:
        before, after = self._raw(start - 1), self._raw(end)
        if (not self._gap(start) and before.isalnum()) or (not self._gap(end) and after.isascii() and after.isalpha()):
            return False
        if before == "-" and not self._gap(start) and not self._gap(start - 1) and len(self._word(start - 2)) == 3:
            # A telephone number, or "RFC-2019".
            return False
        if led and self._word(start - 1) in self._listed("sure_leads"):
            return True
        if self._is_house_number(start, end) or (not led and self._is_count(start, end)):
            return False
        # "Windows 2000", "1500 sheep".
        named = before[:1].isupper() and start > 1 and not led and self._language != "de"
        plural = after.islower() and after.endswith("s") and not self._closes(end)
        # "The siege (1277)" has a year, and "(1277 in one group)" has not.
        bracketed = before == "(" and not after.isalpha() and year < _USUAL_YEARS.stop
        return not named and not plural and (year in _USUAL_YEARS or bracketed)

    def _is_house_number(self, start: int, end: int) -> bool:
        """As in "1999 Elm Street", "2010 5th Ave", or "at 1850 Lakeshore"."""
        for position in range(end, end + _STREET_REACH):
            word = self._word(position)
            if word in self._listed("streets") and (position > end or word == "broadway"):
                return self._raw(position).istitle() or self._word(start - 1) == "at"
            if not word.isalnum() or word in self._listed("common"):
                break
        return self._word(start - 1) == "at" and self._raw(end).istitle() and len(self._word(end)) > 1

    def _is_count(self, start: int, end: int) -> bool:
        """As in "n = 1982", "1850 were enrolled", or the shares of a total: "3900 (1950 in each arm)"."""
        before, after = self._word(start - 1), self._word(end)
        if before == "=" or after in self._listed("plural_verbs"):
            return True
        opened = next((at for at in range(start - 1, start - _BRACKET_REACH, -1) if self._word(at) in ("(", ")")), None)
        if opened is None or self._word(opened) != "(" or not after.isalpha():
            return False
        totals = (self._word(opened - back).replace(",", "") for back in (1, 2))
        return any(total.isdecimal() and len(total) < 10 and int(total) >= _USUAL_YEARS.stop for total in totals)

    def _closes(self, position: int) -> bool:
        """Whether no noun can follow the phrase that ends here."""
        word = self._word(position)
        return not word.isalpha() or word in self._listed("common")

    def _listed(self, name: str) -> frozenset[str]:
        return word_list(self._language, name)

    def _word(self, position: int) -> str:
        return self._tokens[position].text if 0 <= position < len(self._tokens) else ""

    def _raw(self, position: int) -> str:
        if not 0 <= position < len(self._tokens):
            return ""
        return self._text[self._tokens[position].start : self._tokens[position].end]

    def _gap(self, position: int) -> str:
        """The white space before a token."""
        if not 0 < position < len(self._tokens):
            return " "
        return self._text[self._tokens[position - 1].end : self._tokens[position].start]
