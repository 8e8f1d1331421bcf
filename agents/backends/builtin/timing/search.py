"""Searches one turn for the phrases that begin and end a fact."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.candidates import find_candidates
from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.history import earlier_start, ends_plainly, later_end, moment_before
from factmill.agents.backends.builtin.timing.roles import (
    UNTIL,
    ahead_for,
    bound_at,
    change_in,
    is_aside,
    is_over,
    is_running,
    own_times,
    role_of,
    strangers,
)
from factmill.agents.backends.builtin.timing.scopes import RELATIVES, Scope, ScopeWord
from factmill.agents.temporal.mentions import TimeMention
from factmill.agents.temporal.quotes import Bound

# The chance that a premise says a hypothesis.
Judge = Callable[[str, str], float]

_POINTS_BACK = lexicon.word_set("there it that this them their")
# These put an event at a time of its own, whatever the sentence before it says.
_ELSEWHEN = lexicon.word_set("since once originally before kid child young school college always never")
_HEDGES = lexicon.INTERJECTIONS | lexicon.word_set("back think guess believe probably roughly")
_UNSURE = lexicon.word_set("might may could would maybe perhaps if consider")
_MOST_ASKED = 3
_CLOSE = 0.55
# Below this share of its words, a fact is taken to be put another way.
_FEW_WORDS = 0.6
_CONVINCED = 0.8


@dataclass
class Timing:
    began: Bound | None = None
    stopped: Bound | None = None
    ended: bool = False

    def __bool__(self) -> bool:
        return bool(self.began or self.stopped)


class Search:
    def __init__(
        self, fact: Fact, text: str, scopes: Sequence[Scope], focus: tuple[int, int] | None, judge: Judge
    ) -> None:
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

    @property
    def has_times(self) -> bool:
        return any(scope.times for scope in self._scopes)

    @property
    def names_the_fact(self) -> bool:
        """Whether the fact is a state, and the turn has the words of its object: the Orbel of "works at Orbel"."""
        stems = {stem for scope in self._scopes for stem in scope.stems}
        return self._fact.lasts and self._fact.object_stems <= stems

    @property
    def states_it_now(self) -> bool:
        """Whether the turn has the fact's own verb in the present tense."""
        verbs = (verb for scope in self._scopes for verb in scope.verbs)
        return self.names_the_fact and any(verb.lemma == self._fact.action and not verb.is_past for verb in verbs)

    def bare_ending(self) -> Timing | None:
        """Reads "I quit yesterday", which ends what the turn before spoke of."""
        if not self._fact.lasts or self._fact.is_feeling or self.coverage:
            return None
        for scope in self._scopes:
            if ends_plainly(scope, self._fact) and (mention := next((word.mention for word in scope.times), None)):
                return Timing(stopped=bound_at(mention, self._fact), ended=True)
        return None

    def run(self, *, was_asked: bool = False) -> Timing:
        """`was_asked` says that the turn before speaks of the fact, so that a bare time may be the answer."""
        fact, homes = self._fact, find_candidates(self._scopes, self._fact, self._focus)
        is_history = fact.is_past and not self._focus
        home, timing = self._likeliest(homes)
        if not timing and not self._focus and self.coverage < _FEW_WORDS and (found := self._paraphrased(was_asked)):
            return found
        if home is None:
            return timing
        if fact.lasts and not _has_both_ends(timing) and (timing or not is_aside(self._scopes[home], fact)):
            timing.stopped = timing.stopped or later_end(self._scopes, home, fact, timing.began, is_history)
            timing.began = timing.began or (timing.stopped and earlier_start(self._scopes, home, fact, timing.stopped))
        timing.ended = timing.ended or bool(timing.stopped) or is_over(self._scopes[home], fact, dated=bool(timing))
        return timing

    def _likeliest(self, homes: dict[int, float]) -> tuple[int | None, Timing]:
        """Where several scopes offer different times, the model weighs in."""
        read = [(home, self._in_sentence(home)) for home in homes]
        offers = [(home, timing) for home, timing in read if timing][:_MOST_ASKED]
        first = next(iter(homes), None)
        rivals = [offer for offer in offers if offer[1].began and homes[offer[0]] >= _CLOSE * homes[offers[0][0]]]
        if len({timing.began.mention.start for _, timing in rivals if timing.began}) > 1 and not self._focus:
            return max(rivals, key=lambda offer: homes[offer[0]] * (0.5 + self._chance(*offer)))
        if offers:
            return offers[0]
        return next(
            ((home, found) for home in homes if (found := self._next_door(home))),
            (first, read[0][1] if read else Timing()),
        )

    def _chance(self, home: int, timing: Timing) -> float:
        assert timing.began
        scope, mention = self._scopes[home], timing.began.mention
        return self._belief(
            scope, next(word for other in self._scopes for word in other.times if word.start == mention.start)
        )

    def _in_sentence(self, home: int) -> Timing:
        scope = self._scopes[home]
        if times := own_times(scope, self._fact):
            timing = self._read(scope, times)
            if timing.stopped and not timing.began:
                timing.began = moment_before(self._scopes, home, self._fact)
            return timing
        if (moment := moment_before(self._scopes, home, self._fact)) and self._may_date(scope, moment.mention, "in"):
            return Timing(stopped=moment) if change_in(scope, self._fact) == "ends" else Timing(moment)
        for other, time in self._shared(home):
            if timing := self._read(scope, [time], other):
                return timing
        return Timing()

    def _read(
        self, scope: Scope, times: Sequence[ScopeWord], written_in: Scope | None = None, *, is_answer: bool = False
    ) -> Timing:
        """Gives each of a scope's phrases its role."""
        fact, timing = self._fact, Timing()
        holder = written_in or scope
        for word in times:
            mention = word.mention
            if not mention or not (is_answer or self._may_date(scope, mention, holder.lead(word))):
                continue
            bound = bound_at(mention, fact)
            kind = bound.time.kind if bound.time else None
            role = role_of(scope, word, fact) if holder is scope else self._shared_role(scope, holder, word)
            if kind == "duration":
                running = is_running(scope, word)
                if timing.began or (role == "ends" and not running):
                    timing.stopped = timing.stopped or (bound if fact.lasts else None)
                elif running and (days := ahead_for(scope, word, bound)) is not None:
                    timing.began = replace(bound, side="start") if days > 1 else None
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

    def _shared_role(self, scope: Scope, holder: Scope, time: ScopeWord) -> str:
        return "ends" if holder.lead(time) in UNTIL - {"to"} else change_in(scope, self._fact) or "begins"

    def _may_date(self, scope: Scope, mention: TimeMention, lead: str) -> bool:
        """Whether a time in the fact's scope bounds the fact, and is not just a time at which it held."""
        fact = self._fact
        if mention.text.lower() in fact.text.lower():
            return True
        if fact.is_past or (not fact.lasts and (self._focus or mention.is_ahead)):
            return not ((fact.is_feeling or fact.is_marriage or fact.action == "be") and is_aside(scope, fact))
        if mention.is_ahead and scope.actions <= {"be", "have", "will"} and not (fact.is_feeling or self._focus):
            # "My exhibition is next Friday."
            return scope.stems <= fact.stems | fact.subject_stems or not fact.lasts or fact.action not in ("be", "have")
        if is_aside(scope, fact):
            return False
        kind = mention.time.kind if mention.time else None
        if lead == "since" or kind in ("since", "duration"):
            return True
        if fact.is_feeling:
            return any(verb.lemma in cues.BEGINS_ANYTHING for verb in scope.verbs) and fact.action in scope.lemmas
        verbs = scope.actions
        if change := change_in(scope, fact):
            return change == "begins" or not _UNSURE & scope.lemmas
        if verbs & fact.causes or (
            self._focus and verbs <= cues.LASTING | cues.STARTING | lexicon.AUXILIARIES | {fact.action}
        ):
            return True
        if kind == "range" or lead in UNTIL:
            return bool(self._focus) or fact.action in verbs or bool(verbs & cues.LASTING and self.coverage >= 0.5)
        if mention.is_ahead:
            return fact.action not in ("be", "have") or fact.action in verbs or self.coverage < _FEW_WORDS
        if not fact.lasts and not fact.can_end:
            # An event told in the present tense: "Ines wins the cup".
            return True
        # A verb of beginning that we do not know to bring this fact about.
        return bool(verbs & cues.STARTING) and self._judge(self._span(scope), fact.text) > 0.9 > self._said_before(
            scope
        )

    def _said_before(self, scope: Scope) -> float:
        """How well the fact follows from the scope without its verbs, as one that is taken for granted does."""
        rest = " ".join(word.text for word in scope.words if not word.is_verb and not word.mention)
        return self._judge(rest, self._fact.text)

    def _shared(self, home: int) -> Iterator[tuple[Scope, ScopeWord]]:
        """Times elsewhere in the sentence that may hold for this scope too."""
        scope, fact = self._scopes[home], self._fact
        sentence = [(n, other) for n, other in enumerate(self._scopes) if other.sentence == scope.sentence]
        earlier = [(n, other) for n, other in sentence if n < home and own_times(other, fact)]
        later = [(n, other) for n, other in sentence if n > home and own_times(other, fact)]
        is_event = not (fact.is_standing or fact.is_feeling)
        # "A building designed by Lenz" describes; it does not go on with the story.
        if (
            scope.link == {","}
            and scope.lows[1] in lexicon.ARTICLES
            and "by" in scope.lows
            and "be" not in scope.actions
        ):
            return
        if earlier:
            other = earlier[-1][1]
            time = own_times(other, fact)[-1]
            aside = scope.link & (RELATIVES - {"where"} | {"because", "although", "though", "before", "after"})
            if (
                other.fronted
                and not aside
                and not fact.is_feeling
                and (is_event or not scope.has_subject or scope.link & {"and"})
            ):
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
            # "My wife Priya is a surgeon. We married in 2016."
            restates = other.actions & (fact.causes | {fact.action}) - {"be", "have", "get", "take", "make", "come"}
            pronouns = set(other.lows) & lexicon.PRONOUNS and not other.stems - {verb.stem for verb in other.verbs}
            if (
                follows
                and fact.lasts
                and restates
                and pronouns
                and not strangers(other, fact)
                and change_in(other, fact) != "ends"
            ):
                return self._read(other, times)
            if self._focus or fact.is_standing or not _is_recent(times[0]):
                continue
            linked = set((other if follows else scope).lows) & _POINTS_BACK or other.stems & fact.stems
            # A story goes on at the time that it was last given.
            goes_on = other.sentence == scope.sentence - 1 and any(verb.is_past for verb in scope.verbs[:1])
            if fact.is_feeling or not self._same_tense(times[0]) or _ELSEWHEN & scope.lemmas:
                continue
            # The model agrees to any time that stands nearby, so it is not asked about a whole new statement.
            eventless = other.actions <= {"be", "have", "will"} or not (other.has_subject or other.fronted)
            goes_on &= fact.action not in cues.OVER_WHEN_PAST
            if linked or goes_on or not other.verbs or (eventless and self._says(scope, times[0])):
                return Timing(bound_at(times[0].mention, fact)) if times[0].mention else Timing()
        return Timing()

    def _paraphrased(self, was_asked: bool) -> Timing:
        """The turn has few of the fact's words: it is an answer such as "Back in 2019", or puts it another way."""
        fact = self._fact
        dated = [scope for scope in self._scopes if own_times(scope, fact)]
        for scope in dated[:_MOST_ASKED]:
            times = own_times(scope, fact)
            if len(dated) == 1 and all(not word.stem or word.low in _HEDGES for word in scope.words):
                return self._read(scope, times, is_answer=True) if was_asked else Timing()
            if fact.is_standing or fact.is_feeling or not self._same_tense(times[0]):
                continue
            named = {word.stem for word in fact.predicate if word.is_name}
            dates_a_start = fact.action in cues.BEGINS_ANYTHING and scope.lead(times[0]) in ("for", "since")
            related = (self.coverage or dates_a_start or _POINTS_BACK & set(scope.lows)) and named <= scope.stems
            elsewhen = any(other.lemmas & _ELSEWHEN for other in self._scopes if other.stems & fact.stems)
            only_news = (
                len(dated) == 1 and _is_recent(times[0]) and related and not (elsewhen or strangers(scope, fact))
            )
            if only_news or self._says(scope, times[0]):
                return self._read(scope, times)
        return Timing()

    def _says(self, scope: Scope, time: ScopeWord) -> bool:
        return self._belief(scope, time) > _CONVINCED

    def _belief(self, scope: Scope, time: ScopeWord) -> float:
        """Asks the model whether the fact held at that time, going by both places and all between."""
        first = min(scope.words[0].start, time.start)
        last = max(scope.words[-1].end, time.end)
        sentences = {s.sentence for s in self._scopes if s.words[0].start < last and first < s.words[-1].end}
        premise = " ".join(self._span(s) for s in self._scopes if s.sentence in sentences)
        when = (
            time.low
            if _is_recent(time)
            else f"{'from' if ' to ' in time.low or ' until ' in time.low else 'in'} {time.text}"
        )
        return self._judge(premise, f"{self._fact.text.rstrip('. ')} {when}.")

    def _same_tense(self, time: ScopeWord) -> bool:
        return time.mention is not None and time.mention.is_ahead != self._fact.is_past

    def _span(self, scope: Scope) -> str:
        return self._text[scope.words[0].start : scope.words[-1].end]


def _is_recent(time: ScopeWord) -> bool:
    """Whether it counts from now, as in chat, where one time covers the whole of a little story."""
    return time.mention is not None and not time.mention.absolute


def _has_both_ends(timing: Timing) -> bool:
    time = timing.began.time if timing.began else None
    return bool(time and (timing.stopped or (time.kind == "range" and timing.began and timing.began.side is None)))
