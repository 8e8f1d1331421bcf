"""A small chart parser. It knows nothing of time."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeVar

Action = TypeVar("Action", bound=Callable[..., Any])

# A word with this symbol may be passed over between any two symbols of a rule.
FILLER = "FILLER"


class Edge(NamedTuple):
    """A reading of the tokens from some position up to `end`. Of two readings, the cheaper is likelier."""

    symbol: str
    end: int
    value: Any
    cost: int = 0


class _Rule(NamedTuple):
    result: str
    symbols: tuple[str, ...]
    tight: tuple[bool, ...]
    action: Callable[..., Any]
    cost: int


@dataclass
class Effort:
    """Bounds the work on a long run of numbers and time words, whose readings multiply."""

    # Rules that may still be tried at each position.
    each: int
    # No reading may cost more.
    dearest: float = math.inf
    spent: int = 0


class Grammar:
    def __init__(self) -> None:
        self._rules: dict[str, list[_Rule]] = defaultdict(list)

    def rule(self, result: str, *patterns: str, cost: int = 0) -> Callable[[Action], Action]:
        """Registers an action, which returns the result's value, or None to refuse.

        A pattern is symbols in order, `A|B` for either. The action gets the context, then the values of the
        symbols in upper case. `~` before a pattern hands the values over in reverse, and `+` before a symbol
        allows no filler in front of it.
        """

        def register(action: Action) -> Action:
            for pattern in patterns:
                call = _reversed(action) if pattern.startswith("~") else action
                places = pattern.lstrip("~").split()
                tight = tuple(place.startswith("+") for place in places)
                for symbols in product(*(place.lstrip("+").split("|") for place in places)):
                    self._rules[symbols[0].upper()].append(_Rule(result, symbols, tight, call, cost))
            return action

        return register

    def parse(self, words: Sequence[Sequence[Edge]], context: object, effort: Effort) -> list[dict[str, list[Edge]]]:
        """Every reading that starts at each position, by symbol. `words` holds the dictionary's."""
        chart: list[dict[str, list[Edge]]] = [{} for _ in range(len(words) + 1)]
        # From the right, so that all but the first symbol of a rule are already known.
        for start in reversed(range(len(words))):
            agenda, limit = deque(words[start]), effort.spent + effort.each
            best: dict[tuple[str, int, Any], Edge] = {}
            while agenda:
                edge = agenda.popleft()
                if (known := best.get(edge[:3])) is None or edge.cost < known.cost:
                    best[edge[:3]] = edge
                    agenda += self._extend(edge, chart, context, effort) if effort.spent < limit else ()
            for edge in best.values():
                chart[start].setdefault(edge.symbol, []).append(edge)
        return chart

    def _extend(
        self, first: Edge, chart: list[dict[str, list[Edge]]], context: object, effort: Effort
    ) -> Iterator[Edge]:
        effort.spent += 1
        for rule in self._rules.get(first.symbol, ()):
            for edges in _matches((first,), rule, chart):
                effort.spent += 1
                if (cost := rule.cost + sum(edge.cost for edge in edges)) > effort.dearest:
                    continue
                values = (edge.value for edge, symbol in zip(edges, rule.symbols, strict=True) if symbol.isupper())
                try:
                    value = rule.action(context, *values)
                except (ValueError, OverflowError):
                    # 30 February, or a year that the calendar does not have.
                    continue
                if value is not None:
                    yield Edge(rule.result, edges[-1].end, value, cost)


def past_fillers(position: int, chart: Sequence[dict[str, list[Edge]]]) -> list[int]:
    """The position, and each that fillers alone lead to from it."""
    reached = [position]
    for place in reached:
        reached += [edge.end for edge in chart[place].get(FILLER, ()) if edge.end not in reached]
    return reached


def _matches(found: tuple[Edge, ...], rule: _Rule, chart: list[dict[str, list[Edge]]]) -> Iterator[tuple[Edge, ...]]:
    if len(found) == len(rule.symbols):
        yield found
        return
    wanted, end = rule.symbols[len(found)].upper(), found[-1].end
    for position in [end] if rule.tight[len(found)] else past_fillers(end, chart):
        for edge in chart[position].get(wanted, ()):
            yield from _matches((*found, edge), rule, chart)


def _reversed(action: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, *values: action(context, *reversed(values))
