"""Chooses the lines that go into a prompt. No line is ever cut, since its end may be what qualifies it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import NamedTuple

from factmill.agents.temporal.phrases import symbols_in
from factmill.agents.text.sentences import sentence_around
from factmill.agents.text.words import fold
from factmill.streams.messages.wording import date_text
from factmill.streams.stores.indexing import Range, said_at
from factmill.streams.stores.items import Item
from factmill.streams.stores.search.hits import cited_spans, is_exclamation, shown_parts
from factmill.streams.stores.search.lines import CHARACTERS_IN_A_TOKEN, fact_line, quote_line
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.results import Hit
from factmill.streams.stores.terms import terms_of

_QUOTES_HEADING = "Quotes, as said then:"
# The best instructions and facts are chosen first, up to these shares of the room. Others get what the quotes leave.
_SHARE_OF_INSTRUCTIONS, _SHARE_OF_FACTS = 0.2, 0.15
# So many of the nearest instructions are among the best, and any other that has this relevance.
_NEAREST_INSTRUCTIONS, _FITTING_INSTRUCTION = 2, 0.1
# Only a fact that scores within this of the best hit is chosen before the quotes.
_FACTS_FIRST = 2.0
# The chance that a quote is wanted grows with this power of its length, and its cost with all of its line's.
_WORTH_OF_LENGTH, _LINE_OVERHEAD = 0.7, 15


@dataclass(frozen=True)
class Fact:
    hit: Hit
    # The claim that stands in its place now. One is never shown without the other.
    successor: Hit | None = None


@dataclass(frozen=True)
class Passage:
    hit: Hit
    turn: Item
    span: Range
    # The claims that have replaced what it says.
    successors: tuple[Hit, ...] = ()

    @property
    def place(self) -> tuple[int, str, Range]:
        return self.turn.said_from, self.turn.place, self.span


class _Quote(NamedTuple):
    passage: Passage
    start: str
    words: str
    parts: list[Range]


class Context:
    def __init__(self, memory: Memory) -> None:
        on = memory.query.on
        self._memory = memory
        self._heading = f"Facts as of {date_text(on, 'day')}:" if on else "Facts:"
        self._room = memory.query.tokens * CHARACTERS_IN_A_TOKEN
        self._facts: dict[str, Hit] = {}
        self._days: dict[date, list[_Quote]] = {}
        # The words of each quote, with its speaker.
        self._said: set[tuple[str | None, str]] = set()
        # The last line needs no line break.
        self._size = -1
        self._has_left_out = False

    @property
    def facts(self) -> list[Hit]:
        return list(self._facts.values())

    @property
    def quotes(self) -> list[Hit]:
        return [quote.passage.hit for quotes in self._days.values() for quote in quotes]

    @property
    def text(self) -> str:
        return "\n".join([*self._fact_lines(), *self._quote_lines()])

    @classmethod
    def of(cls, memory: Memory, facts: list[Fact], passages: list[Passage], instructions: list[Hit]) -> "Context":
        """Each list has its best first. A fact takes more room than its quote, so all are shown only if all fits."""
        standing, hits = list(map(Fact, instructions)), [*(one.hit for one in facts), *(one.hit for one in passages)]
        # What is never left to a quote to say.
        kept = [*(one.hit for one in facts[:1]), *instructions, *(one.successor for one in facts if one.successor)]
        kept += [hit for passage in passages for hit in passage.successors]
        if sum(len(hit.text) for hit in hits) < 1.5 * memory.query.tokens * CHARACTERS_IN_A_TOKEN:
            roomy = cls(memory)
            roomy._add_facts([*facts, *standing], roomy._room)
            roomy._add_quotes(passages, kept)
            if not roomy._has_left_out:
                return roomy
        context, top = cls(memory), max((hit.score for hit in hits), default=0)
        leading = [fact for fact in facts if fact.hit.score >= top - _FACTS_FIRST]
        context._add_facts(leading[:1], context._room)
        context._add_facts(leading, round(context._room * _SHARE_OF_FACTS))
        fitting = standing[:_NEAREST_INSTRUCTIONS]
        fitting += [one for one in standing if one.hit.relevance >= _FITTING_INSTRUCTION]
        context._add_facts(fitting, context._size + round(context._room * _SHARE_OF_INSTRUCTIONS))
        context._add_quotes([*passages[:1], *sorted(passages[1:], key=_worth, reverse=True)], kept)
        context._add_facts((fact for fact in (*facts, *standing) if not context._is_quoted(fact.hit)), context._room)
        return context

    def _add_quotes(self, passages: list[Passage], kept: list[Hit]) -> None:
        """A quote that says a fact and more takes that fact's place."""
        needed = {hit.id for hit in kept}
        for passage in passages:
            if self._add_quote(passage):
                for line, hit in list(self._facts.items()):
                    if hit.id not in needed and self._is_quoted(hit):
                        del self._facts[line]
                        self._size -= _size([line] if self._facts else [line, self._heading])

    def _add_facts(self, facts: Iterable[Fact], room: int) -> None:
        for fact in facts:
            if not fact.successor and self._size + len(fact.hit.text) > room:
                self._has_left_out = True
                continue
            if self._repeats(fact.hit):
                continue
            hits = [one for one in (fact.successor, fact.hit) if one]
            if not self._add(hits, 0, min(room, self._room)) and fact.successor:
                self._add([fact.successor], 0, min(room, self._room))

    def _repeats(self, fact: Hit) -> bool:
        """Whether it is part of a fact that is shown and has its sources, as a relation and its sentence may be."""
        sources = self._memory.sources
        own = set(sources(f"claim:{fact.id}"))
        alike = (one for one in self._facts.values() if own.issubset(sources(f"claim:{one.id}")))
        return any(one.state == fact.state and set(terms_of(fact.text)) <= set(terms_of(one.text)) for one in alike)

    def _add(self, facts: Iterable[Hit], size: int, room: int) -> bool:
        """Adds the facts, if they fit together with so many characters more."""
        lines = {line: hit for hit in facts if (line := fact_line(hit, self._memory)) not in self._facts}
        size += _size([*lines, self._heading] if lines and not self._facts else lines)
        if fits := self._size + size <= room:
            self._facts |= lines
            self._size += size
        self._has_left_out |= not fits
        return fits

    def _add_quote(self, passage: Passage) -> bool:
        turn, day = passage.turn, said_at(passage.turn).date()
        words = turn.record["speaker"], fold(passage.hit.text)
        if words in self._said or not (parts := shown_parts(turn, passage.span, self._stated_in(turn, passage))):
            return False
        if parts != [passage.span] and all(is_exclamation(turn.record["content"][a:b]) for a, b in parts):
            return False
        before = self._days.get(day, [])
        quote = _Quote(passage, *quote_line(turn, parts, is_outdated=passage.hit.state == "outdated"), parts)
        after = sorted([*before, quote], key=lambda one: one.passage.place)
        size = _size(_day_lines(day, after)) - _size(_day_lines(day, before))
        size += 0 if self._days else _size([_QUOTES_HEADING])
        if fits := self._add(passage.successors, size, self._room):
            self._days[day] = after
            self._said.add(words)
        return fits

    def _stated_in(self, turn: Item, passage: Passage) -> list[Range]:
        """The turn's spans that say nothing but what the facts shown do."""
        content, stated = turn.record["content"], defaultdict[Range, list[Hit]](list)
        for hit in (*self._facts.values(), *passage.successors):
            for span in cited_spans(turn, hit.claim) if hit.claim and hit.group_id == turn.group_id else ():
                start, end = sentence_around(content, span[0], min(span[1], len(content)))
                stated[start, end].append(hit)
                # The first clause of a sentence can go too, and leave the rest its meaning.
                if not content[start : span[0]].strip() and span[1] < end and content[span[1]] in ",;":
                    stated[start, span[1] + 1].append(hit)
        return [span for span, hits in stated.items() if _says_no_more(turn, span, hits)]

    def _is_quoted(self, fact: Hit) -> bool:
        """A fact that is not current says more than its quote does."""
        assert fact.claim is not None
        sources = self._memory.sources(f"claim:{fact.id}")
        shown = (one for quotes in self._days.values() for one in quotes if one.passage.turn.key in sources)
        return fact.state == "current" and any(
            low <= start < high and one.passage.hit.state == "said"
            for one in shown
            for start, _ in cited_spans(one.passage.turn, fact.claim)
            for low, high in one.parts
        )

    def _fact_lines(self) -> list[str]:
        lines = sorted(self._facts, key=lambda line: (self._facts[line].state != "current", -self._facts[line].score))
        return [self._heading, *lines] if lines else []

    def _quote_lines(self) -> list[str]:
        lines = [line for day in sorted(self._days) for line in _day_lines(day, self._days[day])]
        return [_QUOTES_HEADING, *lines] if lines else []


def _day_lines(day: date, quotes: list[_Quote]) -> list[str]:
    """Quotes of one speaker that follow each other share a line."""
    runs = groupby(quotes, key=lambda quote: quote.start)
    return [f"{day}:", *(" ".join([start, *(one.words for one in run)]) for start, run in runs)] if quotes else []


def _size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _worth(passage: Passage) -> float:
    length = len(passage.hit.text)
    return passage.hit.score + _WORTH_OF_LENGTH * math.log(length) - math.log(length + _LINE_OVERHEAD)


def _says_no_more(turn: Item, span: Range, facts: list[Hit]) -> bool:
    if all(hit.claim and hit.claim.claim_type == "Instruction" for hit in facts):
        # The rest of such a sentence is "from now on" and "please".
        return True
    text = turn.record["content"][: span[1]]
    if any(hit.claim and (hit.claim.valid_at or hit.claim.invalid_at) for hit in facts):
        for start, end, *_ in turn.record.get("periods", ()):
            # With the word before it, which is mostly "since", "until" or the like.
            lead = text[:start].rstrip().rpartition(" ")[2]
            start -= len(lead) + 1 if symbols_in(lead, text) else 0
            text = text[:start] + " " * (end - start) + text[end:]
    terms = terms_of(text[span[0] :])
    # The name of a relation that began stands for the verb: "I moved to Bergen" says that Noor lives there. "I had
    # lunch with Uma" says more than that Noor knows her.
    has_verb = any(
        hit.claim.valid_at or set(terms_of(hit.claim.predicate)) <= set(terms)
        for hit in facts
        if hit.claim and hit.claim.predicate.isupper()
    )
    return set(terms[has_verb:]) <= {term for hit in facts for term in terms_of(hit.text)}
