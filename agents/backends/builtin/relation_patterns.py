"""Matches an ontology's relation types with the patterns of `relation_patterns.toml`, which explains its notation."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from factmill.schemas import RelationType

_LITTLE_WORD = (
    r"(?:have|has|had|is|was|are|were|am|be|been|being|do|does|did|will|not|never|no|longer|also|just|still|now|then|"
    r"later|first|once|both|all|already|always|together|even|\w+ly|might|may|maybe|perhaps|got|used to|going to|"
    r"back|here|home|full-time|part-time|the|a|an|one of|(?:in |on |since )?T|\"|,(?! [PAB])|and P|\([^()]*\))"
)
_GAPS = {"tight": rf"(?:{_LITTLE_WORD} ){{0,8}}", "loose": r"(?:\S+ ){0,30}?"}
_MORE_WORDS = r"(?:(?!(?:and|but|of|to|in|at|by|with|for|from|is|was|who) )[a-zJNOT][^ ]* ){0,3}"
_END = r"(?![\w-])(?! 's(?! (?:\S+ )?(?:office|branch|team|headquarters|campus)))"
_IGNORED = re.compile(r"\{from\}(?:'s)?|\{to\}(?:'s)?|\b(?:an?|the|is|was|are|were|has|had|have|been)\b|[.!]")


@dataclass(frozen=True, slots=True)
class Phrasing:
    tight: re.Pattern[str]
    loose: re.Pattern[str]
    a: tuple[str, ...]
    b: tuple[str, ...]
    ask: str | None
    unless: re.Pattern[str] | None
    named: re.Pattern[str] | None
    not_named: re.Pattern[str] | None
    least: float | None
    ends: bool
    # "(1896-1970)", which could as well be a term of office.
    lifespan: bool

    def suits(self, name: str, shape: str) -> bool:
        is_barred = (self.not_named and self.not_named.search(name)) or (self.unless and self.unless.search(shape))
        return not is_barred and (not self.named or bool(self.named.search(name)))


@dataclass(frozen=True, slots=True)
class RelationPattern:
    name: str
    means: re.Pattern[str]
    inverse: re.Pattern[str] | None
    single: bool
    wordings: tuple[Phrasing, ...]


def patterns_text() -> str:
    return files(__package__).joinpath("relation_patterns.toml").read_text(encoding="utf-8")


def patterns_of(relation: RelationType) -> list[tuple[RelationPattern, bool]]:
    """The patterns that fit the relation, each with whether `from` is its B."""
    phrase = relation.sentence("{from}", "{to}")
    words = " ".join(_IGNORED.sub(" ", phrase).lower().split())
    # "{to} employs {from}" reads backwards, and "{from} is {to}'s father" means "father of".
    backwards = phrase.find("{to}") < phrase.find("{from}")
    if re.search(r"\} \w+ \{\w+\}'s", phrase):
        words += " of"
    found = []
    for pattern in _patterns():
        if pattern.means.fullmatch(words):
            found.append((pattern, backwards))
        elif pattern.inverse and pattern.inverse.fullmatch(words):
            found.append((pattern, not backwards))
    return found


@cache
def _patterns() -> list[RelationPattern]:
    table = tomllib.loads(patterns_text())
    words = table.pop("words")
    return [
        RelationPattern(
            name,
            re.compile(entry["means"]),
            re.compile(entry["inverse"]) if "inverse" in entry else None,
            entry.get("single", False),
            tuple(_wording(entry | wording, words) for wording in entry["wordings"]),
        )
        for name, entry in table.items()
    ]


def _wording(entry: dict[str, Any], words: dict[str, str]) -> Phrasing:
    def spelt_out(pattern: str) -> str:
        return re.sub(r"<(\w+)>", lambda name: words[name[1]], pattern).replace("__ ", _MORE_WORDS)

    def optional(key: str) -> re.Pattern[str] | None:
        if key not in entry:
            return None
        pattern = spelt_out(entry[key])
        return re.compile(pattern.replace("(?i)", ""), re.IGNORECASE if "(?i)" in pattern else 0)

    # In "Ines's brother works at Orbel", Ines does not.
    when = spelt_out(re.sub(r"\b([AB]) ~", r"\1(?! 's) ~", entry["when"]))
    when = re.sub(r"\bA ['.]s ", "A (?:and [PB] )?'s ", when)
    tight, loose = (re.compile(r"(?<!\S)(?:" + when.replace("~ ", gap) + ")" + _END) for gap in _GAPS.values())
    return Phrasing(
        tight,
        loose,
        tuple(entry["a"]),
        tuple(entry["b"]),
        entry.get("ask"),
        optional("unless"),
        optional("named"),
        optional("not_named"),
        entry.get("least"),
        entry.get("ends", False),
        entry.get("lifespan", False),
    )
