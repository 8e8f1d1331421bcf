"""Decides, with the local models, which time phrases date a fact."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.scopes import split_scopes
from factmill.agents.backends.builtin.timing.search import Search, Timing
from factmill.agents.backends.builtin.timing.speakers import LABEL, without_other_speakers
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.temporal.dating import RULES_VERSION, Dating, Question, date_between
from factmill.agents.temporal.mentions import Episode
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Provenance, RecordError, digest

PROVENANCE = Provenance(model="builtin", template_id="builtin-dates", template_version="1")

# Characters read on either side of a known focus.
_AROUND = 400
_EARLIER_TURNS = 4
_NOT_ENGLISH = (
    "This text does not look like English, so its dates are null: the builtin model reads only English. "
    "For other languages set FACTMILL_MODEL to an LLM."
)


class BuiltinDater:
    def __init__(self, models: LocalModels, options: DateOptions) -> None:
        self._models = models
        self._options = options
        self.fingerprint = digest(PROVENANCE.model_dump(), RULES_VERSION, cues.SOURCE, options.date_order, REVISIONS)

    async def date(self, questions: Sequence[Question]) -> list[Dating | RecordError]:
        return [*await self._models.run(self.date_facts, questions)]

    def date_facts(self, questions: Sequence[Question]) -> list[Dating]:
        """Blocks: call it inside `LocalModels.run`. A text with no time phrase costs no model call."""
        return [self._date(question).model_copy(update={"provenance": PROVENANCE}) for question in questions]

    def _date(self, question: Question) -> Dating:
        current, *earlier = question.sources(self._options)
        if question.focus is None and not is_english(current.text[:2000]):
            return Dating(warnings=[_NOT_ENGLISH])
        search = self._search(question, current, question.turn.speaker)
        if question.focus or not earlier:
            timing = search.run()
        else:
            timing = _with_earlier(search, [self._search(question, turn, None) for turn in earlier[:_EARLIER_TURNS]])
        dating = date_between(timing.began, timing.stopped, ended=timing.ended)
        # There is no model to ask again, so a contradiction in the text is only reported.
        return dating.model_copy(update={"problems": [], "warnings": dating.warnings + dating.problems})

    def _search(self, question: Question, source: Episode, speaker: str | None) -> Search:
        text, focus = source.text, question.focus
        start, end = (max(focus[0] - _AROUND, 0), focus[1] + _AROUND) if focus else (0, len(text))
        if not speaker and not start and (label := LABEL.match(text)):
            speaker, start = label[1], 0 if focus and focus[0] < label.end() else label.end()
        scopes = split_scopes(text, source.mentions, start, min(end, len(text)))
        fact = Fact(question.fact, speaker)
        return Search(fact, text, scopes if focus else without_other_speakers(scopes, text, fact), focus, self._judge)

    def _judge(self, premise: str, hypothesis: str) -> float:
        return self._models.entailment.entails([(premise, hypothesis)])[0]


def _with_earlier(search: Search, earlier: Sequence[Search]) -> Timing:
    """What the current turn leaves open is taken from the latest earlier turn that dates the fact."""
    was_asked = earlier[0].coverage >= 0.5
    timing = search.run(was_asked=was_asked)
    if not timing and was_asked:
        timing = search.bare_ending() or timing
    if timing.began:
        return timing
    for before in earlier:
        if not (before.has_times and before.coverage >= 0.5 and (found := before.run())):
            continue
        is_over = found.ended or date_between(found.began, found.stopped, ended=False).ended
        if not timing and before.coverage > max(search.coverage, 0.5) and not (is_over and search.states_it_now):
            return Timing(found.began, found.stopped, found.ended or timing.ended)
        # An earlier stay that had ended says nothing of when the present one began.
        if before.names_the_fact and not is_over:
            return Timing(found.began, timing.stopped, timing.ended)
        break
    return timing
