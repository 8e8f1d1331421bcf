"""Follows a lasting fact through the sentences around it, to find the end that its own clause leaves out."""

import re
from collections.abc import Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.roles import (
    UNTIL,
    bound_at,
    change_in,
    ends_something,
    is_running,
    own_times,
    strangers,
)
from factmill.agents.backends.builtin.timing.scopes import Scope
from factmill.agents.temporal.quotes import Bound

_SAME_TIME = re.compile(r"(?:during|at) (?:this|that|the same) (?:time|period|point)|thereupon")
_FOLLOWS_ON = lexicon.word_set("succeed replace then subsequently thereafter afterwards follow successor next")
# Steps towards a divorce, which a later date may complete.
_PRELIMINARY = lexicon.word_set("begin file separate announce proceeding plan")
_TAKES_ELSEWHERE = lexicon.word_set("join sign move transfer return")
_LEAVING = lexicon.word_set("leave quit resign retire stop sell fire sack dismiss lay move graduate")
# How many sentences may lie between a fact's beginning and its end.
_REACH = 5


def moment_before(scopes: Sequence[Scope], home: int, fact: Fact) -> Bound | None:
    """The 1955 of "until 1955, when it was sold", or of a "during this time" that follows it."""
    scope = scopes[home]
    before = next((other for other in reversed(scopes[max(home - 3, 0) : home]) if other.times), None)
    if before is None:
        return None
    if "when" in scope.link and before is scopes[home - 1] and before.sentence == scope.sentence:
        mention = before.words[-1].mention
        return bound_at(mention, fact, closing=True) if mention else None
    opening = next(other for other in scopes if other.sentence == scope.sentence)
    if before.sentence == scope.sentence - 1 and _SAME_TIME.match(" ".join(opening.lows)):
        mention = next(other for other in scopes if other.sentence == before.sentence and other.times).times[0].mention
        return bound_at(mention, fact) if mention else None
    return None


def later_end(scopes: Sequence[Scope], home: int, fact: Fact, began: Bound | None, is_history: bool) -> Bound | None:
    """The first later time at which the fact is said to stop or, in a history, to give way to another."""
    origin, found = scopes[home], None
    start = began.time.start if began and began.time and began.time.kind != "duration" else None
    # "I work at Orbel" is not ended by whatever the next sentence leaves.
    is_told = any(verb.is_past for verb in origin.verbs[:1])
    for n, scope in enumerate(scopes[home + 1 :], home + 1):
        if scope.sentence - origin.sentence > (_REACH if is_history and began else 1):
            break
        times = own_times(scope, fact)
        goes_on = n == home + 1 and fact.action in scope.actions and not ("had" in scope.lows or strangers(scope, fact))
        if start and goes_on and times and scope.lead(times[0]) == "for":
            # "She came in 1950 and taught there for six years."
            length = bound_at(times[0].mention, fact) if times[0].mention and not is_running(scope, times[0]) else None
            if length and length.time and length.time.kind == "duration":
                return length
        ends = _ends_in_history(scope, origin, fact) if is_history else is_told and ends_plainly(scope, fact)
        untils = [word for word in times if scope.lead(word) in UNTIL - {"to", "before"}]
        if untils and (is_history or (is_told and _says_nothing_new(scope, fact))) and (len(times) == 1 or ends):
            times = untils
        elif not ends:
            continue
        fronted = [
            other.fronted for other in scopes[home + 1 : n] if other.sentence == scope.sentence and other.fronted
        ]
        mention = next((word.mention for word in times or fronted[-1:]), None)
        bound = bound_at(mention, fact) if mention else moment_before(scopes, n, fact)
        if not bound or not bound.time or (began and bound.mention.start == began.mention.start):
            continue
        if bound.time.kind == "duration" or (start and (bound.time.end or bound.time.start) < start):
            continue
        found = Bound(bound.mention, bound.time, bound.side or ("start" if bound.time.kind == "range" else None))
        if not (fact.is_marriage and scope.lemmas & _PRELIMINARY):
            break
    return found


def earlier_start(scopes: Sequence[Scope], home: int, fact: Fact, stopped: Bound) -> Bound | None:
    """An earlier time at which the fact was brought about, or at which what it followed came to an end."""
    origin = scopes[home]
    names = {word.stem for word in fact.words if word.is_name} - fact.speaker_stems
    follows_on = bool(origin.lemmas & _FOLLOWS_ON)
    for scope in reversed(scopes[:home]):
        if origin.sentence - scope.sentence > _REACH:
            break
        times = [word for word in own_times(scope, fact) if word.start != stopped.mention.start]
        if not (times and times[-1].mention):
            follows_on |= scope.sentence >= origin.sentence - 1 and bool(scope.lemmas & _FOLLOWS_ON)
            continue
        bound = bound_at(times[-1].mention, fact, closing=True)
        starts = scope.actions & (fact.causes | cues.STARTING | {fact.action}) - {"be"}
        starts |= scope.lemmas & cues.STARTING_NOUNS
        ours = scope.stems & names
        closes = scope.lead(times[-1]) in UNTIL or bound.side or change_in(scope, fact) == "ends"
        begins = starts and not closes and (ours & fact.object_stems or (ours and starts & fact.causes))
        follows_on |= scope.sentence == origin.sentence and scope.lows[0] == "after"
        in_order = bound.time and stopped.time and bound.time.start <= stopped.time.start
        if in_order and (begins or (closes and follows_on and fact.is_past)):
            return bound
        follows_on = False
    return None


def ends_plainly(scope: Scope, fact: Fact) -> bool:
    """As in "I joined Orbel in 2019 and left in 2021": what ends is the fact's own, or goes unnamed."""
    if fact.is_marriage:
        return "divorce" in scope.actions and not strangers(scope, fact)
    leaving = _LEAVING if "settle" in fact.causes else _LEAVING - {"move"}
    return bool(scope.actions & leaving) and _says_nothing_new(scope, fact) and change_in(scope, fact) == "ends"


def _says_nothing_new(scope: Scope, fact: Fact) -> bool:
    lasts = scope.actions <= {fact.action, "be", "have", "stay", "remain", "off"} | _LEAVING
    return lasts and not scope.stems - {verb.stem for verb in scope.verbs} - fact.stems - fact.subject_stems


def _ends_in_history(scope: Scope, origin: Scope, fact: Fact) -> bool:
    if fact.is_marriage:
        return bool(scope.lemmas & cues.ENDS_MARRIAGE)
    if any(ends_something(scope, n) for n, word in enumerate(scope.words) if not word.bracketed):
        return True
    if scope.actions & cues.PASSING:
        restated = fact.object_stems and fact.object_stems | fact.subject_stems <= scope.stems
        return change_in(scope, fact) == "ends" or not restated or bool(origin.actions & (cues.PASSING | cues.STARTING))
    # A successor: the same kind of beginning, for someone or somewhere else.
    again = scope.actions & cues.STARTING & (origin.actions | cues.TAKEN_OVER | (_TAKES_ELSEWHERE & fact.causes))
    return bool(again or (scope.actions & fact.causes and scope.stems & fact.object_stems)) and strangers(scope, fact)
