"""Reads what an English claim says of its subject: the verb, the noun that the verb takes, and the other words.

That is enough to tell which claims a statement ends and which it is the opposite of, without a model.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from factmill.agents.claims.words import FILLERS, MONTHS, WEEKDAYS, is_past, numbers, root, vocabulary


def _roots(text: str) -> tuple[str, ...]:
    return tuple(map(root, text.split()))


def _phrases(text: str) -> list[list[str]]:
    return [phrase.split() for phrase in text.split(",")]


HAVING = root("have")
_OWNING = _roots("own possess")
_LIKING, _DISLIKING = _roots("like enjoy love adore"), _roots("dislike hate detest loathe despise")
# What no longer holds of a thing that was sold or lost, and of a habit that was given up.
_KEEPING = (HAVING, *_roots("keep drive ride use"))
_HABITS = _roots("eat drink smoke play do use take study learn practise practice teach")

_BE = vocabulary("am is are was were be been being s m re")
_HAVE = vocabulary("have has had ve")
_HELPERS = vocabulary("will shall ll not never finally recently already then")
_STOPPING = _phrases("stopped, quit, quitted, ceased, gave up, given up, used to")
_INTENDING = _phrases("plans to, plan to, planning to, intends to, intend to")
_PARTING = _phrases(
    "sold off, sold, lost, donated, scrapped, returned, rehomed, discarded, binned, totalled, totaled, got rid of, "
    "gotten rid of, gave away, given away, threw away, threw out, thrown away, thrown out, traded in, parted with"
)
_GONE = vocabulary("sold stolen scrapped lost destroyed")
_TRANSFERRED = vocabulary("transferred reassigned switched")
_FOND = _phrases("fond of, keen on, a fan of, a big fan of, a huge fan of")
_INDEFINITE = vocabulary("a an some any another several many few")
_DETERMINERS = _INDEFINITE | vocabulary("the my his her their our your its this that these those own")
_PREPOSITIONS = vocabulary(
    "in on at to from for by of with as about into over under near during after before since until without off"
)
_CLAUSE_OPENERS = vocabulary("because but so which who when while although though due")
_UNITS = vocabulary("day days week weeks weekend month months year years morning afternoon evening night")
_WHEN = (MONTHS | WEEKDAYS | _UNITS) | vocabulary(
    "march may yesterday today tomorrow tonight ago last next recently soon spring summer autumn winter"
)
_HOW_OFTEN = vocabulary("every each daily weekly monthly often regularly sometimes always usually once twice")
_AFTER_NOUN = _PREPOSITIONS | _HOW_OFTEN | vocabulary("named called that and or away")
_PADDING = _phrases(
    "no longer, any longer, any more, anymore, after all, at all, very much, a lot, for good, these days, altogether, "
    "completely"
)
_OPPOSITES = {"single": "married", "dead": "alive", "sick": "healthy", "ill": "healthy", "jobless": "employed"}


class Target(NamedTuple):
    """What a statement is about, or what an ending aims at."""

    verb: str
    noun: str
    details: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Predication:
    verb: str
    # The words after the verb.
    rest: tuple[str, ...]
    is_past: bool = False
    # It says that this has stopped, or that the subject has parted with it.
    stops: bool = False
    disposes: bool = False
    # The verbs that it may mean, where it has none of its own: "gave up coffee".
    implied: tuple[str, ...] = ()
    # The subject is no longer on it, as with a team or a plan.
    leaves: bool = False

    def target(self) -> Target:
        """What it affirms."""
        noun, modifiers, tail = _noun_phrase(self.rest)
        if self.verb == HAVING:
            # A thing is known by what it is like and what it is called, wherever it is kept.
            tail = tail[1:2] if tail[:1] in (["named"], ["called"]) else []
        return Target(self.verb, noun, _details([*modifiers, *tail]))

    def ended_targets(self) -> list[Target]:
        """What no longer holds, if it says that this has stopped or is not so."""
        noun, modifiers, tail = _noun_phrase(self.rest)
        details = _details(modifiers if self.disposes else [*modifiers, *tail])
        verbs = self.implied or (_LIKING if self.is_plain_liking else (self.verb,))
        found = [Target(verb, noun, details) for verb in verbs if noun or details or verb not in ("be", "do", HAVING)]
        return found + [Target(verb, "", _details(["on", *self.rest])) for verb in ("work", "be") if self.leaves]

    def scale(self) -> tuple[tuple[str, ...], int]:
        """Words that it shares with its opposite, and 1 or -1 for its side. 0 if no opposite is known."""
        rest = tuple(word for word in self.rest if word not in _DETERMINERS)
        if self.is_past or self.stops or not rest:
            return (), 0
        if self.verb in _LIKING or self.verb in _DISLIKING:
            return ("like", *rest), 1 if self.verb in _LIKING else -1
        if self.verb == "be" and len(self.rest) == 1:
            positive = _OPPOSITES.get(rest[0]) or rest[0].removeprefix("un")
            return ("be", positive), 1 if positive == rest[0] else -1
        return (), 0

    @property
    def is_plain_liking(self) -> bool:
        """Not liking rules out loving, but not the other way round."""
        return self.verb in _LIKING[:2]

    @property
    def is_having_or_liking(self) -> bool:
        return self.verb == HAVING or self.verb in _LIKING


def read(found: Sequence[str], subject: Collection[str] = (), *, object_is_named: bool = False) -> Predication | None:
    """`found` are the words after the subject. `subject` are its own words, by which "Ines's car" is her car."""
    rest = _trimmed(found, subject)
    is_passive = past = False
    while len(rest) > 1 and _is_helper(rest):
        is_passive |= rest[0] in _BE
        past |= rest[0] in ("was", "were", "had", "did")
        rest = rest[1:]
    if not rest:
        return None
    if (after := _after(rest, _INTENDING)) and after[0] not in _DETERMINERS:
        rest = after
    if after := _after(rest, _STOPPING):
        # "Is used to" says the opposite.
        return None if is_passive else _stopped(after, has_verb=rest[0] == "used")
    if not is_passive and (after := _after(rest, _PARTING) or _given_away(rest)):
        is_definite = after[0] in _DETERMINERS - _INDEFINITE or object_is_named or "s" in after[:4]
        if is_definite and after[0] not in _INDEFINITE:
            return Predication(rest[0], tuple(after), is_past=True, disposes=True, implied=_KEEPING)
    if rest[1:2] == ["from"] and (rest[0] in _TRANSFERRED or (is_passive and rest[0] == "moved")):
        left = rest[2 : rest.index("to")] if "to" in rest[2:] else rest[2:]
        implied = _HABITS if rest[0] == "switched" else ()
        return (
            Predication(rest[0], tuple(left), is_past=True, stops=True, implied=implied, leaves=True) if left else None
        )
    return _plain(rest, past)


def read_loss(thing: Sequence[str], found: Sequence[str]) -> Predication | None:
    """Reads "Ines's bike was stolen" as her parting with it. `thing` are the subject's words after the owner's."""
    verbs = [word for word in found if word not in _BE | _HAVE | _HELPERS | FILLERS and word != "got"]
    is_passive = not _BE.isdisjoint(found[:3]) or "got" in found[:2]
    if verbs[:1] == ["died"] or verbs[:2] == ["passed", "away"] or (is_passive and verbs and verbs[0] in _GONE):
        return Predication(verbs[0], tuple(thing), is_past=True, disposes=True, implied=_KEEPING)
    return None


def _plain(rest: list[str], past: bool) -> Predication:
    verb, after = rest[0], [word for word in rest[1:] if word not in ("not", "never")]
    if verb in _BE:
        liked = _after(after, _FOND)
        return Predication(_LIKING[0] if liked else "be", tuple(liked or after), is_past=verb in ("was", "were"))
    if verb in ("can", "could") and after[:1] in (["stand"], ["bear"]):
        # "Cannot stand" denies liking.
        return Predication(_LIKING[0], tuple(after[1:]), is_past=verb == "could")
    if verb in _HAVE:
        after = after[1:] if after[:1] in (["got"], ["no"]) else after
        return Predication(HAVING, tuple(after), is_past=past or verb == "had")
    return Predication(HAVING if root(verb) in _OWNING else root(verb), tuple(after), is_past=past or is_past(verb))


def _stopped(after: list[str], *, has_verb: bool) -> Predication | None:
    if has_verb or after[0].endswith("ing"):
        plain = _plain(after, past=False)
        return Predication(plain.verb, plain.rest, stops=True)
    if after[0] in _PREPOSITIONS:
        # "Stopped to eat", "stopped at the shop".
        return None
    return Predication(after[0], tuple(after), stops=True, implied=(*_HABITS, HAVING))


def _given_away(rest: list[str]) -> list[str]:
    """The thing in "gave her bike away" and "gave her bike to Bo"."""
    if rest[0] in ("gave", "given", "threw", "thrown") and rest[1:2] != ["up"]:
        particles = ("away", "to") if rest[0][0] == "g" else ("away", "out")
        if end := next((at for at, word in enumerate(rest[:7]) if word in particles), 0):
            return rest[1:end]
    return []


def _is_helper(rest: list[str]) -> bool:
    """Whether the first word only helps a verb that follows."""
    first = rest[0]
    following = next((word for word in rest[1:] if word not in _HELPERS), "")
    if first in _BE:
        return (following.endswith("ing") and len(following) > 4) or following in ("moved", *_TRANSFERRED)
    if first in _HAVE:
        return following in ("been", "quit", "given", "thrown") or following in _GONE or _is_participle(rest)
    return first in _HELPERS or (first in ("do", "does", "did") and rest[1] == "not")


def _is_participle(rest: list[str]) -> bool:
    """True for "has painted the door", and false for "has painted nails"."""
    follows = rest[2:3] and (rest[2] in _DETERMINERS or rest[2] in _PREPOSITIONS or rest[2].endswith("ing"))
    return rest[1:3] in (["got", "rid"], ["gotten", "rid"]) or (rest[1] != "got" and is_past(rest[1]) and bool(follows))


def _after(found: list[str], phrases: Sequence[list[str]]) -> list[str]:
    return next((found[len(phrase) :] for phrase in phrases if found[: len(phrase)] == phrase), [])


def _trimmed(found: Sequence[str], subject: Collection[str]) -> list[str]:
    """Without a later clause, padding and dates, and with "her" for the subject's possessive."""
    rest = [word for word in found if word not in FILLERS]
    rest = rest[: next((at for at, word in enumerate(rest) if at and word in _CLAUSE_OPENERS), len(rest))]
    text = f" {' '.join(rest)} "
    for phrase in _PADDING:
        text = text.replace(f" {' '.join(phrase)} ", " ")
    kept: list[str] = []
    for word in text.split():
        if word == "s" and kept and kept[-1] in subject:
            while kept and kept[-1] in subject:
                kept.pop()
            word = "her"
        kept.append(word)
    return _undated(kept)


def _undated(found: list[str]) -> list[str]:
    """Drops "in June" and "two years ago". "Every morning" and "on Fridays" say what is done, and stay."""
    kept: list[str] = []
    in_date = False
    for at, word in enumerate(found):
        is_year = len(word) == 4 and word.isdigit() and found[at - 1] in ("in", "since", "until", *MONTHS)
        is_habit = not _HOW_OFTEN.isdisjoint(found[max(at - 2, 0) : at])
        if at > 1 and (word in _WHEN or is_year) and not is_habit and _ends_phrase(found[at + 1 : at + 2]):
            while len(kept) > 1 and (kept[-1] in ("a", "an", "the", "this", "few") or numbers(kept[-1:])):
                kept.pop()
            kept = kept[:-1] if len(kept) > 1 and kept[-1] in _PREPOSITIONS else kept
            in_date = True
        elif not (in_date and word[0].isdigit()):
            kept.append(word)
            in_date = False
    return kept


def _ends_phrase(following: list[str]) -> bool:
    """False for the "summer" of "a summer house"."""
    return not following or following[0] in _WHEN or following[0] in _AFTER_NOUN or following[0][0].isdigit()


def _noun_phrase(rest: Sequence[str]) -> tuple[str, list[str], list[str]]:
    """The noun, the words before it, and those after. Someone else's thing keeps its owner as part of the noun."""
    end = next((at for at, word in enumerate(rest) if word in _AFTER_NOUN and (at or word != "that")), len(rest))
    phrase = [word for word in rest[:end] if word not in _DETERMINERS]
    owner = phrase[: phrase.index("s") + 1] if "s" in phrase[:-1] else []
    return " ".join([*owner, *phrase[-1:]]), phrase[len(owner) : -1], list(rest[end:])


def _details(found: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({word for word in found if word not in _DETERMINERS}))
