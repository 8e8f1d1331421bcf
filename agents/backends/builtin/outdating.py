"""Tells a change from a further fact. The parser's parts say what to compare, and the local models compare it."""

import numpy as np

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.senses import Sense
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.local.models import LocalModels

# The cosines from which two values may be, and surely are, of one kind; and each model's least chance of a clash.
_ALIKE, _OF_A_KIND, _AT_ODDS, _DENIED = 0.25, 0.4, 0.8, 0.4
_STILL = "{}\n\nBased on that, is it still true that {}?\nOPTIONS:\n- yes\n- it is not possible to tell\n- no"
# One can have, like or know any number of things, so the next replaces none.
_CUMULATIVE = cues.FEELINGS - {"prefer"} | lexicon.word_set("have own know speak play allergic excite learn take eat")


class Change:
    def __init__(self, old: Sense, new: Sense, models: LocalModels) -> None:
        self._old, self._new, self._models = old, new, models
        self._shared = old.words & new.words
        # The words that only the earlier has, besides its subject and verb; and the same for the later.
        self._gone, self._come = old.words - new.words - old.thing - old.verbs, new.words - old.words - new.verbs
        # Whether both are of their speaker alone; and whether the later leaves out whose thing the earlier is about.
        self._is_own = not (old.thing or new.thing) and old.speaker == new.speaker
        others = old.speaker if old.speaker != new.speaker and old.owner != old.thing else set()
        self._is_anothers = not others | old.possessors <= new.words
        # A sentence that says much else is not undone by one value or verb.
        self.is_narrow = len(self._gone - old.values) <= 3 and old.about.subject.lower() not in ("it", "this", "that")

    def carries_out(self) -> bool:
        wanted = self._old.words - self._old.thing - self._old.values
        return 3 * len(self._shared - self._new.thing) >= 2 * len(wanted) > 2 and not (self._is_anothers or self.ends())

    def replaces(self) -> bool:
        """Whether the later statement gives another value for the same thing."""
        old, new = self._old, self._new
        is_past = old.is_event and not (old.goal and old.words - old.goal - old.verbs <= new.words)
        if self._is_anothers or old.is_order or new.is_order or new.is_further or is_past:
            return old.is_order and not self._is_anothers and self._overrides()
        if not (self._is_own or self._names_thing()):
            # "Ida leads the project now".
            is_taken = new.is_marked and old.verb == new.verb and " the " in new.text
            is_like = len(self._gone) <= (old.verb != new.verb) and self._come <= new.thing and bool(new.thing)
            is_handed = f" from {old.about.subject}" in new.text or (is_taken and old.verb not in _CUMULATIVE - {"own"})
            return is_like and is_handed and old.about.subject.istitle()
        if new.goal and (old.goal or old.verb != new.verb):
            return self._moves_to_goal()
        return (not new.is_event or self._come <= new.values) and self._restates()

    def _names_thing(self) -> bool:
        """The meeting may be the team meeting. The sales team is not the team."""
        old, new = self._old, self._new
        if old.thing & new.thing:
            return new.thing <= old.words and bool(old.heads & new.thing)
        says_more = self._come - new.goal - new.values - new.thing or (new.about.subject.istitle() and new.thing)
        return bool(new.goal and self._shared & old.heads) and not says_more

    def _restates(self) -> bool:
        """The same verb with another value. A figure for a figure needs no word such as "now"."""
        old, new, gone, come = self._old, self._new, self._gone, self._come
        if gone & old.values and come & new.values and bool(gone & old.days) == bool(come & new.days):
            if (units := (gone - old.values, come - new.values)) != (set(), set()):
                is_alike = not all(units) or self._likeness(*units) >= _OF_A_KIND
                return old.verb == new.verb and new.is_marked and is_alike
            # One may fly twice, and swim on two days.
            may_repeat = self._is_own and (gone & old.days or old.status == "planned")
            return (old.verb == new.verb or "be" in (old.verb, new.verb)) and (new.is_marked or not may_repeat)
        is_cumulative = _CUMULATIVE & {old.verb, *self._shared} and "instead" not in new.about.quote
        if old.verb != new.verb or is_cumulative or not (new.is_marked and gone and come):
            return False
        if old.verb == "be" and not self._is_own:
            # A place for a place, and not for a day.
            is_alike = bool(old.link) == bool(new.link) and not (gone & old.days or come & new.days)
        else:
            purposes = {one.about.object.partition(" for ")[2] for one in (old, new)}
            is_alike = len(purposes) == 1 and (not old.is_relation or new.about.object[:1].isupper())
        is_in_one_frame = (old.link and new.link) or (self._shared - old.verbs and old.heads & new.heads - old.verbs)
        return is_alike and (bool(is_in_one_frame) or self._likeness(gone, come) >= _ALIKE)

    def _moves_to_goal(self) -> bool:
        old, new, gone, is_own = self._old, self._new, self._gone, self._is_own
        goal, is_switch = new.goal & self._come, bool(new.verbs & cues.PASSING)
        if self._come - goal - new.values - new.thing and not (is_switch and is_own and not old.is_event):
            return False
        if is_own and is_switch and not gone and old.heads & new.words - new.verbs:
            # "Replaced my iPhone with a Pixel".
            return not old.words & new.goal
        if gone & old.values:
            is_same_unit = bool(gone & old.days) == bool(goal & new.days) and bool(goal & new.values)
            return is_same_unit and (not is_own or bool(self._shared))
        if goal & new.values or (is_own and old.verb in _CUMULATIVE and not is_switch):
            return False
        if self._likeness(gone, goal) >= (_OF_A_KIND if is_own and not is_switch else _ALIKE):
            return True
        return not is_own and ((old.verb == "be" and bool(old.link) and is_switch) or self._is_at_odds())

    def _overrides(self) -> bool:
        """Of a standing instruction: its ban, its permission, or another choice of the same kind."""
        old, new, frame = self._old, self._new, self._shared
        gone, come = old.words - frame, new.words - frame
        if old.is_ban != new.is_ban:
            return bool(frame) and len(gone) <= 1 and len(come) <= 1 and not (gone and come and new.is_order)
        if old.is_ban or not (new.is_order and frame and gone and come) or max(len(gone), len(come)) > 2:
            return False
        # Asked to write examples in Python, and then commit messages in English, it does both.
        if min(len(gone), len(come)) > 1 and len({one.text.split(" in ")[0].split()[-1] for one in (old, new)}) > 1:
            return " in " not in old.text and self._likeness(gone, come) >= _OF_A_KIND
        is_same_frame = len(gone) == len(come) == 1 and (len(frame) > 2 or "instead" in new.about.quote)
        return is_same_frame or self._likeness(gone, come) >= _OF_A_KIND

    def ends(self) -> bool:
        """Whether the later statement adds only a verb to the earlier one's words, and that verb undoes it."""
        old, new, rest = self._old, self._new, self._come - self._new.goal
        is_about_another = self._is_anothers or (old.about.subject.istitle() and not old.thing <= new.words)
        if old.is_event or old.is_order or new.status != "true" or is_about_another or not old.heads & self._shared:
            return False
        is_undoing = new.verbs & (cues.ENDING | cues.GIVES_UP_OBJECT) or {"off", "down"} & {*new.text[:-1].split()}
        # One more word may be the rest of its verb, as in "got rid of", or the noun for a plan.
        spare = new.verb in ("be", "get", "pass") or (old.status == "planned" and bool(new.heads & old.heads))
        if len(rest) > spare or (new.thing - old.words and not (is_undoing and new.thing & old.words)):
            return False
        if is_undoing:
            return not (new.about.object.startswith(("a ", "an ")) or new.link == "to" or old.verbs & new.verbs)
        is_parallel = new.verb in (old.verb, "be") and (not rest or (self._shared - old.thing and self._gone))
        if (
            is_parallel
            or len(self._gone) > 2
            or (old.status == "planned" and not new.link)
            or (self._gone & old.values and old.thing)
        ):
            return False
        # The larger model knows that what was stolen is no longer had.
        asked = [_STILL.format(new.text, old.text.rstrip("."))]
        return self._is_at_odds() or self._models.entailment.choose(asked, ("no", "yes", "it"))[0][0] >= _DENIED

    def _likeness(self, gone: set[str], come: set[str]) -> float:
        a, b = (one.astype(float) for one in self._models.encoder.embed([" ".join(sorted(x)) for x in (gone, come)]))
        return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) if gone and come else 0

    def _is_at_odds(self) -> bool:
        return self._models.inference.chances(self._new.text, self._old.text).contradiction >= _AT_ODDS
