"""Lets a statement end claims that are worded differently, and so lie on other timelines.

"Sold my Vespa" ends "owns a red Vespa", and "stopped drinking tea" ends "drinks green tea every morning". Both sides
are listed under a *topic*: a digest of the subject, the verb and the noun that the verb takes. Their other words are
the *details*. An ending covers the statements of its topic that have all of its details.
"""

from collections.abc import Iterable, Mapping
from itertools import combinations, islice

from pydantic import BaseModel

from factmill.agents.claims.contributions import Observation
from factmill.agents.claims.tables import CompactTable
from factmill.agents.claims.words import vocabulary
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.state import State

Details = tuple[str, ...]

_PAGE = 500
# With more descriptions of one kind of thing than this, none is clearly the one that was sold.
_MOST_DESCRIBED = 50
# "My old car" is probably not the car that was just mentioned.
_CONTRASTING = vocabulary("old older previous former other spare first second last extra")


class Ending(BaseModel):
    observation: Observation
    # It parts with one thing, so it ends nothing if two different things could be meant.
    disposes: bool = False


# topic/contribution.
_ENDINGS = CompactTable("ending", Ending)
# topic/timeline: the details of its statements on that topic, each with the time when it was first said.
_TOPICS = CompactTable("topic", list[tuple[Details, int]])


class Endings:
    def __init__(self, state: State, queue: WorkQueue) -> None:
        self._state = state
        self._queue = queue

    def put(self, topic: str, contribution: str, ending: Ending) -> None:
        if _ENDINGS.get(self._state, f"{topic}/{contribution}") != ending:
            _ENDINGS.put(self._state, f"{topic}/{contribution}", ending)
            self._queue.add(Phase.TOPIC, topic)

    def delete(self, topic: str, contribution: str) -> None:
        _ENDINGS.delete(self._state, f"{topic}/{contribution}")
        self._queue.add(Phase.TOPIC, topic)

    def timelines(self, topic: str, cursor: str) -> list[str]:
        """A page of the timelines on a topic. The next page is queued."""
        listed = _TOPICS.scan(self._state, f"{topic}/", after=f"{topic}/{cursor}")
        page = [key.partition("/")[2] for key, _ in islice(listed, _PAGE)]
        if len(page) == _PAGE:
            self._queue.add(Phase.TOPIC, topic, page[-1])
        return page

    def unlist(self, timeline: str, topic: str) -> None:
        """Deriving the timeline lists it again, if it still has a statement on the topic."""
        if topic and _TOPICS.get(self._state, f"{topic}/{timeline}"):
            _TOPICS.delete(self._state, f"{topic}/{timeline}")
            self._review_disposals(topic, self._endings(topic).values())

    def of(self, timeline: str, observations: Mapping[str, Observation]) -> list[Observation]:
        """Lists the timeline under its topics, and returns each ending once for each thread that it covers."""
        by_topic: dict[str, list[Observation]] = {}
        for one in observations.values():
            if one.position.topic:
                by_topic.setdefault(one.position.topic, []).append(one)
        found: list[Observation] = []
        for topic, statements in sorted(by_topic.items()):
            endings = self._endings(topic)
            described = _first_said(statements)
            if _TOPICS.get(self._state, f"{topic}/{timeline}") != described:
                _TOPICS.put(self._state, f"{topic}/{timeline}", described)
                self._review_disposals(topic, endings.values())
            for key, ending in endings.items():
                covered = self._covered(topic, ending, [details for details, _ in described])
                threads = {one.position.thread for one in statements if one.position.details in covered}
                if own := observations.get(key):
                    threads.discard(own.position.thread)
                found += (_aimed_at(thread, ending.observation) for thread in sorted(threads))
        return found

    def _endings(self, topic: str) -> dict[str, Ending]:
        return {key.partition("/")[2]: ending for key, ending in _ENDINGS.scan(self._state, f"{topic}/")}

    def _review_disposals(self, topic: str, endings: Iterable[Ending]) -> None:
        """Which thing was sold depends on all the others of its kind."""
        if any(ending.disposes for ending in endings):
            self._queue.add(Phase.TOPIC, topic)

    def _covered(self, topic: str, ending: Ending, described: Iterable[Details]) -> list[Details]:
        wanted = set(ending.observation.position.details)
        if not ending.disposes:
            return [details for details in described if wanted.issubset(details)]
        listed = [entries for _, entries in islice(_TOPICS.scan(self._state, f"{topic}/"), _MOST_DESCRIBED + 1)]
        known = {details for entries in listed for details, said in entries if said <= ending.observation.said}
        fitting = [details for details in known if wanted.issubset(details)]
        if known == {()} and wanted.isdisjoint(_CONTRASTING):
            return [()]
        is_one_thing = all(a <= b or b <= a for a, b in combinations(map(set, fitting), 2))
        return fitting if is_one_thing and len(listed) <= _MOST_DESCRIBED else []


def _first_said(statements: Iterable[Observation]) -> list[tuple[Details, int]]:
    latest_first = sorted(statements, key=lambda one: -one.said)
    return sorted({one.position.details: one.said for one in latest_first}.items())


def _aimed_at(thread: str, ending: Observation) -> Observation:
    return ending.model_copy(update={"position": ending.position.model_copy(update={"thread": thread})})
