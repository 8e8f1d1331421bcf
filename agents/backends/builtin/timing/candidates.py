"""Finds the scopes that may state a fact, by the words that they share with it."""

from collections import Counter
from collections.abc import Sequence

from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.scopes import Scope

_MOST_HOMES = 8


def find_candidates(scopes: Sequence[Scope], fact: Fact, focus: tuple[int, int] | None) -> dict[int, float]:
    """Each one's place among the scopes, with its score, likeliest first."""
    spread = Counter(stem for scope in scopes for stem in scope.stems)
    scores = {}
    for n, scope in enumerate(scopes):
        if focus and not (scope.words[0].start < focus[1] and focus[0] < scope.words[-1].end):
            continue
        stems = scope.stems
        if "who" in scope.link and n:
            stems |= scopes[n - 1].stems & fact.subject_stems
        score = sum(fact.weights.get(stem, 0) / spread[stem] ** 0.7 for stem in sorted(stems))
        says_so = any(verb.lemma in fact.causes or verb.lemma == fact.action != "be" for verb in scope.verbs)
        says_so |= bool(scope.lemmas & cues.STARTING_NOUNS)
        if score or focus:
            scores[n] = (score + 0.01) * (1.2 if says_so else 1) * (0.5 if scope.lows[-1] == "?" else 1)
    least = max(scores.values(), default=0) * (0.55 if fact.is_past or not fact.lasts else 0.8)
    return {n: scores[n] for n in sorted(scores, key=lambda n: -scores[n])[:_MOST_HOMES] if scores[n] >= least}
