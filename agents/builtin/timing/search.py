"""Searches one turn for the phrases that begin and end a fact."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from factmill.agents.builtin.english import lexicon
from factmill.agents.builtin.timing import cues
from factmill.agents.builtin.timing.fact import Fact
from factmill.agents.builtin.timing.roles import UNTIL, change_in, ends_something, is_aside, own_times, role_of
from factmill.agents.builtin.timing.scopes import RELATIVES, Scope, Word
from factmill.agents.dates.mentions import Mention
from factmill.agents.dates.quotes import Bound

# The chance that a premise says a hypothesis.
Judge = Callable[[str, str], float]

_SAME_TIME = re.compile(r"(?:during|at) (?:this|that|the same) (?:time|period|point)|there ?upon|where ?upon")
_POINTS_BACK = lexicon.word_set("there it that this them")
_FOLLOWS_ON = lexicon.word_set("succeed replace then subsequently thereafter afterwards follow successor")
_PRELIMINARY = lexicon.word_set("begin file separate announce proceeding plan")
# How many sentences after a fact's beginning may tell of its end.
_REACH = 5
_CONVINCED = 0.6


@dataclass
class Timing:
    began: Bound | None = None
    stopped: Bound | None = None
    ended: bool = False

    def __bool__(self) -> bool:
        return bool(self.began or self.stopped)


class Search:
    def __init__(self, fact: Fact, text: str, scopes: Sequence[Scope], focus: tuple[int, int] | None, judge: Judge):
        self._fact = fact
        self._text = text
        self._scopes = scopes
        self._focus = focus
        self._judge = judge

    @property
    def coverage(self) -> float:
        """The share of what the fact says that the turn has words for."""
        stems = {stem for scope in self._scopes for stem in scope.stems}
        return len(self._fact.stems & stems) / max(len(self._fact.stems), 1)

    def run(self) -> Timing:
        homes = self._homes()
        timing, home = Timing(), homes[0] if homes else None
        for look in (self._in_sentence, self._next_door):
            for candidate in homes:
                if not timing and (timing := look(candidate)):
                    home = candidate
        if home is None:
            return self._unplaced()
        if self._fact.lasts and not _has_both_ends(timing):
            timing.stopped = timing.stopped or self._later_end(home, timing.began)
            timing.began = timing.began or (timing.stopped and self._earlier_start(home, timing.stopped))
        timing.ended = timing.ended or bool(timing.stopped) or self._is_over(self._scopes[home], timing)
        return timing

    def _homes(self) -> list[int]:
        """The scopes that may state the fact, likeliest first."""
        fact, scopes = self._fact, self._scopes
        spread = Counter(stem for scope in scopes for stem in scope.stems)
        weights = dict.fromkeys(fact.subject_stems - fact.speaker_stems, 0.6) | dict.fromkeys(fact.stems, 1.0)
        scores = {}
        for n, scope in enumerate(scopes):
            if self._focus and not (scope.words[0].start < self._focus[1] and self._focus[0] < scope.words[-1].end):
                continue
            score = sum(weights.get(stem, 0) / spread[stem] ** 0.7 for stem in sorted(scope.stems))
            says_so = any(verb.lemma in fact.causes or verb.lemma == fact.action != "be" for verb in scope.verbs)
            if score or self._focus:
                scores[n] = (score + 0.01) * (1.2 if says_so else 1) * (0.5 if scope.lows[-1] == "?" else 1)
        least = max(scores.values(), default=0) * (0.55 if fact.is_past or not fact.lasts else 0.8)
        return sorted((n for n in scores if scores[n] >= least), key=lambda n: -scores[n])

    def _in_sentence(self, home: int) -> Timing:
        scope = self._scopes[home]
        if times := own_times(scope, self._fact):
            timing = self._read(scope, times)
            if timing.stopped and not timing.began:
                timing.began = self._moment_before(home)
            return timing
        if (moment := self._moment_before(home)) and self._may_date(scope, moment.mention, "in"):
            return Timing(stopped=moment) if change_in(scope, self._fact) == "ends" else Timing(moment)
        for other, time in self._shared(home):
            if timing := self._read(scope, [time], other):
                return timing
        return Timing()

    def _read(self, scope: Scope, times: Sequence[Word], written_in: Scope | None = None) -> Timing:
        """Gives each of a scope's phrases its role."""
        fact, timing = self._fact, Timing()
        holder = written_in or scope
        for word in times:
            mention = word.mention
            if not mention or not self._may_date(scope, mention, holder.lead(word)):
                continue
            bound = self._bound(mention)
            kind = bound.time.kind if bound.time else None
            role = role_of(scope, word, fact) if holder is scope else self._shared_role(scope, holder, word)
            if kind == "duration":
                running = _is_running(scope, word)
                if timing.began or (role == "ends" and not running):
                    timing.stopped = timing.stopped or (bound if fact.lasts else None)
                else:
                    timing.began, timing.ended = bound, not running and (fact.lasts or "had" in scope.lows)
                    timing.began = bound if running or timing.ended else None
            elif role == "ends" and kind != "range":
                timing.stopped = timing.stopped or bound
            elif timing.began and timing.began.time and timing.began.time.kind == "duration":
                timing.began, timing.stopped, timing.ended = bound, timing.stopped or timing.began, False
            elif timing.began and fact.lasts and fact.is_past and holder.before(word, 1) in (["and"], [","]):
                # "In 2016 and 2017".
                timing.stopped = bound
            else:
                timing.began = timing.began or bound
        return timing

    def _shared_role(self, scope: Scope, holder: Scope, time: Word) -> str:
        return "ends" if holder.lead(time) in UNTIL - {"to"} else change_in(scope, self._fact) or "begins"

    def _may_date(self, scope: Scope, mention: Mention, lead: str) -> bool:
        """Whether a time in the fact's scope bounds the fact, and is not just a time at which it held."""
        fact = self._fact
        if mention.text.lower() in fact.text.lower():
            return True
        if fact.is_past or (not fact.lasts and (self._focus or mention.tense != "past")):
            return not (fact.is_feeling and is_aside(scope, fact))
        if is_aside(scope, fact):
            return False
        kind = mention.time.kind if mention.time else None
        if lead == "since" or kind in ("since", "duration"):
            return True
        if fact.is_feeling and not self._focus:
            return any(verb.lemma in cues.BEGINS_ANYTHING for verb in scope.verbs) and fact.action in _lemmas(scope)
        if kind == "range" or lead in UNTIL:
            return bool(self._focus) or mention.tense != "past" or fact.action in _lemmas(scope) - {"be", "have"}
        verbs = {verb.lemma for verb in scope.verbs}
        if verbs & fact.causes or change_in(scope, fact) == "ends":
            return True
        if self._focus or mention.tense == "future":
            return bool(self._focus) or fact.action not in ("be", "have") or fact.action in verbs
        # A verb of beginning that we do not know to bring this fact about.
        return bool(verbs & cues.STARTING) and self._judge(self._span(scope), fact.text) > 0.9 > self._said_before(
            scope
        )

    def _said_before(self, scope: Scope) -> float:
        """How well the fact follows from the scope without its verbs, as one that is taken for granted does."""
        rest = " ".join(word.text for word in scope.words if not word.is_verb and not word.mention)
        return self._judge(rest, self._fact.text)

    def _moment_before(self, home: int) -> Bound | None:
        """The 1955 of "until 1955, when it was sold", or of a "during this time" that follows it."""
        scope = self._scopes[home]
        before = next((other for other in reversed(self._scopes[max(home - 3, 0) : home]) if other.times), None)
        if before is None:
            return None
        adjoins = "when" in scope.link and before is self._scopes[home - 1] and before.sentence == scope.sentence
        opening = " ".join(w.low for other in self._scopes for w in other.words if other.sentence == scope.sentence)
        if adjoins and before.words[-1].mention:
            return self._bound(before.words[-1].mention, closing=True)
        if _SAME_TIME.match(opening) and before.sentence == scope.sentence - 1:
            mention = next(other for other in self._scopes if other.sentence == before.sentence and other.times).times[
                0
            ]
            return self._bound(mention.mention) if mention.mention else None
        return None

    def _shared(self, home: int) -> Iterator[tuple[Scope, Word]]:
        """Times elsewhere in the sentence that may hold for this scope too."""
        scope, fact = self._scopes[home], self._fact
        sentence = [(n, other) for n, other in enumerate(self._scopes) if other.sentence == scope.sentence]
        earlier = [(n, other) for n, other in sentence if n < home and own_times(other, fact)]
        later = [(n, other) for n, other in sentence if n > home and own_times(other, fact)]
        is_event = fact.is_past or not fact.lasts
        if earlier:
            other = earlier[-1][1]
            time = own_times(other, fact)[-1]
            aside = scope.link & (RELATIVES - {"where"} | {"because", "although", "though", "before", "after"})
            if other.fronted and not aside and (is_event or not scope.has_subject or scope.link & {"and"}):
                yield other, other.fronted
            elif is_event and not aside and ((_is_recent(time) and "but" not in scope.link) or self._says(scope, time)):
                yield other, time
        if later:
            n, other = later[0]
            time = own_times(other, fact)[0]
            bare_verb = scope.words[-1].is_verb and n == home + 1 and not other.has_subject
            explains = other.link & RELATIVES and {verb.lemma for verb in other.verbs} & fact.causes and n == home + 1
            leads_in = is_event and _is_recent(time) and not other.link & (RELATIVES | {"but"}) and not other.fronted
            if bare_verb or (explains and is_event) or (leads_in and self._same_tense(time)):
                yield other, time

    def _next_door(self, home: int) -> Timing:
        """A neighbouring sentence that speaks of the same thing: "Have you seen Rome? I was there in May."."""
        scope, fact = self._scopes[home], self._fact
        nearby = [other for other in self._scopes if 0 < abs(other.sentence - scope.sentence) <= 2]
        for other in sorted(nearby, key=lambda other: abs(other.sentence - scope.sentence)):
            if not (times := own_times(other, fact)):
                continue
            follows = other.sentence == scope.sentence + 1
            strangers = any(word.is_name and word.stem not in fact.stems | fact.subject_stems for word in other.words)
            verbs = {verb.lemma for verb in other.verbs}
            # "My wife Priya is a surgeon. We married in 2016."
            restates = verbs & (fact.causes | {fact.action}) - {"be", "have", "get", "take", "make", "come"}
            pronouns = set(other.lows) & lexicon.PRONOUNS and not other.stems - {verb.stem for verb in other.verbs}
            if follows and fact.lasts and restates and pronouns and not strangers:
                return self._read(other, times)
            if self._focus or (fact.lasts and not fact.is_past) or not _is_recent(times[0]):
                continue
            linked = set((other if follows else scope).lows) & _POINTS_BACK or other.stems & fact.stems
            if self._same_tense(times[0]) and (linked or not other.verbs or self._says(scope, times[0])):
                return Timing(self._bound(times[0].mention)) if times[0].mention else Timing()
        return Timing()

    def _unplaced(self) -> Timing:
        """The turn shares no word with the fact: an answer such as "Back in 2019", or a paraphrase."""
        dated = [scope for scope in self._scopes if scope.times]
        for scope in dated[:3]:
            answers = len(dated) == 1 and not scope.stems - {verb.stem for verb in scope.verbs}
            if answers or (not (self._fact.lasts and not self._fact.is_past) and self._says(scope, scope.times[0])):
                mention = scope.times[0].mention
                assert mention
                ends = role_of(scope, scope.times[0], self._fact) == "ends"
                return Timing(None, self._bound(mention), True) if ends else Timing(self._bound(mention))
        return Timing()

    def _later_end(self, home: int, began: Bound | None) -> Bound | None:
        """The first later time at which the fact is said to stop, or to give way to another."""
        fact, origin = self._fact, self._scopes[home]
        start = began.time.start if began and began.time and began.time.kind != "duration" else None
        is_history = fact.is_past and not self._focus
        found: Bound | None = None
        for n, scope in enumerate(self._scopes[home + 1 :], home + 1):
            if scope.sentence - origin.sentence > (_REACH if is_history and began else 1):
                break
            times = own_times(scope, fact)
            ends = self._ends_here(scope, origin, is_history)
            untils = [word for word in times if scope.lead(word) in UNTIL - {"to", "before"}]
            if untils and (is_history or not _strangers(scope, fact)) and (len(times) == 1 or ends):
                times = untils
            elif not ends:
                continue
            fronted = [s.fronted for s in self._scopes[home + 1 : n] if s.sentence == scope.sentence and s.fronted]
            mention = next((word.mention for word in times or fronted[-1:]), None)
            bound = self._bound(mention) if mention else self._moment_before(n)
            if (
                not bound
                or not bound.time
                or bound.time.kind == "duration"
                or (began and bound.mention == began.mention)
            ):
                continue
            if start and (bound.time.end or bound.time.start) < start:
                continue
            found = Bound(bound.mention, bound.time, "start" if bound.time.kind == "range" else None)
            if not (fact.is_marriage and _lemmas(scope) & _PRELIMINARY):
                break
        return found

    def _ends_here(self, scope: Scope, origin: Scope, is_history: bool) -> bool:
        fact = self._fact
        if fact.is_marriage:
            return bool(_lemmas(scope) & cues.ENDS_MARRIAGE) and not all(word.bracketed for word in scope.times or [])
        if not is_history:
            # Only "I joined Orbel in 2019 and left in 2021": what ends must be the fact's, or go unnamed.
            things = scope.stems - {verb.stem for verb in scope.verbs} - fact.stems - fact.subject_stems
            own_verb = any(verb.lemma in ("leave", "quit", "resign", "retire", "stop", "sell") for verb in scope.verbs)
            fired = any(verb.lemma in ("fire", "sack", "dismiss", "lay", "move", "graduate") for verb in scope.verbs)
            return (own_verb or fired) and not things and change_in(scope, fact) == "ends"
        if any(ends_something(scope, n) for n, word in enumerate(scope.words) if not word.bracketed):
            return True
        verbs = {verb.lemma for verb in scope.verbs}
        if verbs & cues.PASSING:
            same_object = fact.object_stems and fact.object_stems <= scope.stems
            return change_in(scope, fact) == "ends" or not (same_object and fact.subject_stems <= scope.stems)
        # A successor: the same kind of beginning, for someone or somewhere else.
        again = verbs & cues.STARTING & ({verb.lemma for verb in origin.verbs} | cues.TAKEN_OVER)
        return bool(again or (verbs & fact.causes and scope.stems & fact.object_stems)) and _strangers(scope, fact)

    def _earlier_start(self, home: int, stopped: Bound) -> Bound | None:
        fact, origin = self._fact, self._scopes[home]
        if self._focus and not fact.is_past and not any(s.sentence == origin.sentence for s in self._scopes[:home]):
            return None
        passed = _lemmas(origin)
        for scope in reversed(self._scopes[:home]):
            if origin.sentence - scope.sentence > _REACH:
                break
            times = [word for word in own_times(scope, fact) if word.mention and word.mention != stopped.mention]
            if times and times[-1].mention:
                starts = {verb.lemma for verb in scope.verbs} & (fact.causes | cues.STARTING | {fact.action}) - {"be"}
                ours = scope.stems & {w.stem for w in fact.words if w.is_name and w.stem not in fact.speaker_stems}
                bound = self._bound(times[-1].mention, closing=True)
                closes = scope.lead(times[-1]) in UNTIL or bound.side or change_in(scope, fact) == "ends"
                fits = bound.time and stopped.time and bound.time.start <= stopped.time.start
                begins = starts and not closes and (ours & fact.object_stems or (ours and starts & fact.causes))
                if fits and (begins or (closes and passed & _FOLLOWS_ON and not self._focus)):
                    return bound
                passed = set()
            passed |= _lemmas(scope) if passed else set()
        return None

    def _is_over(self, scope: Scope, timing: Timing) -> bool:
        fact = self._fact
        if fact.lasts and cues.OVER.search(fact.text) and not fact.is_negated and not self._focus:
            return True
        if fact.is_negated or not fact.lasts or scope.lows[-1] == "?":
            return False
        said = cues.OVER.search(self._span(scope).replace("’", "'"))
        if said and (said[0].lower() not in ("former", "ex") or _qualifies(scope, said[0].lower(), fact)):
            return not is_aside(scope, fact) or said[0].lower() in ("former", "ex")
        if is_aside(scope, fact) or any(low in ("will", "going", "might", "may") for low in scope.lows):
            return False
        if change_in(scope, fact) == "ends" and any(verb.is_past for verb in scope.verbs):
            return bool(scope.stems & fact.object_stems) or not _strangers(scope, fact)
        verbs = scope.verbs
        simple_past = bool(verbs) and verbs[0].is_past and verbs[0].lemma in cues.OVER_WHEN_PAST
        return simple_past and not timing and not _is_running(scope, verbs[0])

    def _says(self, scope: Scope, time: Word) -> bool:
        """Asks the model whether the fact held at that time, going by both places and all between."""
        first = min(scope.words[0].start, time.start)
        last = max(scope.words[-1].end, time.end)
        sentences = {s.sentence for s in self._scopes if s.words[0].start < last and first < s.words[-1].end}
        premise = " ".join(self._span(s) for s in self._scopes if s.sentence in sentences)
        when = time.low if _is_recent(time) else f"in {time.text}"
        return self._judge(premise, f"{self._fact.text.rstrip('. ')} {when}.") > _CONVINCED

    def _same_tense(self, time: Word) -> bool:
        tense = time.mention.tense if time.mention else None
        return tense is None or (tense == "past") == self._fact.is_past

    def _bound(self, mention: Mention, *, closing: bool = False) -> Bound:
        mention = mention if mention.tense or not self._fact.is_past else mention.assuming("past")
        return Bound(
            mention, mention.time, "end" if closing and mention.time and mention.time.kind == "range" else None
        )

    def _span(self, scope: Scope) -> str:
        return self._text[scope.words[0].start : scope.words[-1].end]


def _lemmas(scope: Scope) -> set[str]:
    return {word.lemma for word in scope.words if not word.bracketed}


def _strangers(scope: Scope, fact: Fact) -> bool:
    return any(word.is_name and word.stem not in fact.stems | fact.subject_stems for word in scope.words)


def _qualifies(scope: Scope, adjective: str, fact: Fact) -> bool:
    """Whether "former" stands before the fact's own words, or before a job at its object."""
    position = scope.lows.index(adjective) if adjective in scope.lows else len(scope.words)
    following = scope.words[position + 1 : position + 5]
    return (any(word.stem in fact.object_stems for word in following) and scope.lows[position - 1] != "my") or any(
        word.stem in fact.stems for word in following[:1]
    )


def _is_recent(time: Word) -> bool:
    """Whether it counts from now, as in chat, where one time covers the whole of a little story."""
    return time.mention is not None and not time.mention.absolute


def _is_running(scope: Scope, word: Word) -> bool:
    """ "Have lived" and "am living" run up to now; "lived" and "had lived" do not."""
    verbs = scope.verbs
    if word.low.endswith(("now", "so far", "already")) or not verbs:
        return True
    return verbs[0].low == "been" or not (verbs[0].is_past or verbs[0].low == "will")


def _has_both_ends(timing: Timing) -> bool:
    time = timing.began.time if timing.began else None
    return bool(time and (timing.stopped or (time.kind == "range" and timing.began and timing.began.side is None)))
