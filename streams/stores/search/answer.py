"""From a question to its result, in one reading of the store."""

from collections.abc import Iterable

from factmill.streams.stores.search.candidates import Candidate, Candidates, Vectors
from factmill.streams.stores.search.context import Context, Fact, Passage
from factmill.streams.stores.search.entities import neighbours_of
from factmill.streams.stores.search.hits import claim_hit, has_ended_since, shown_parts, trimmed, turn_hit
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.question import Question
from factmill.streams.stores.search.ranking import Ranking, Readers, Weights
from factmill.streams.stores.search.results import Hit, Neighbour, SearchResult

NOTHING_KNOWN = "Nothing in the memory answers this."
NO_ROOM = "Nothing that was found fits in so few tokens."

_CLAIMS_FOR_NEIGHBOURS = 1000
# A question in a turn with this relevance asks what the query does.
_ASKS_THE_SAME = 0.2


def answer(
    memory: Memory,
    question: Question,
    vectors: Vectors | None,
    readers: Readers,
    weights: Weights,
) -> SearchResult:
    query, candidates = memory.query, Candidates(memory, question, vectors)
    if query.query.strip():
        ranking = Ranking(memory, question, candidates, weights)
        ranked = ranking.best(readers)
        standing = ranking.instructions() if ranked else []
    else:
        ranked, standing = _latest(candidates), []
    most = 2 * candidates.depth
    claims = [one for one in ranked if not one.span][: max(query.limit, candidates.depth)]
    memory.load(source for one in (*claims, *standing) for source in memory.sources(one.item.key))
    facts = [_fact(memory, one) for one in claims]
    passages = _passages(memory, [one for one in ranked if one.span][:most], question)
    instructions = [fact.hit for one in standing if (fact := _fact(memory, one)).hit.state in ("current", "negated")]
    written = Context.of(memory, facts, passages, instructions)
    context = written.text
    found = [hit for fact in facts for hit in (fact.successor, fact.hit) if hit]
    found += [*written.facts, *(hit for passage in passages for hit in passage.successors)]
    # A claim may have been found by itself and as a successor. Its best score stands.
    unique = {hit.id: hit for hit in sorted(found, key=lambda hit: hit.score)}
    return SearchResult(
        query=query.query,
        hits=[
            *_best(unique.values(), [unique[hit.id] for hit in written.facts], query.limit),
            *_best((passage.hit for passage in passages), written.quotes, query.limit),
        ],
        context=context,
        note=None if context else NO_ROOM if facts or passages else NOTHING_KNOWN,
        entities=memory.entities,
        neighbours=_neighbours(memory),
    )


def _best(hits: Iterable[Hit], shown: list[Hit], limit: int) -> list[Hit]:
    """The best first. Where there are too many, those that the context shows are kept."""
    ranked = sorted(hits, key=lambda hit: (-hit.score, hit.state != "current"))
    in_context = set(map(id, shown))
    kept = set(map(id, sorted(ranked, key=lambda hit: id(hit) not in in_context)[:limit]))
    return [hit for hit in ranked if id(hit) in kept]


def _latest(candidates: Candidates) -> list[Candidate]:
    candidates.list_latest()
    latest = sorted((one for one in candidates.all() if one.text), key=lambda one: -one.item.said_until)
    for rank, one in enumerate(latest):
        one.score, one.relevance = -rank, 1
    return latest


def _fact(memory: Memory, claim: Candidate) -> Fact:
    hit = claim_hit(memory, claim.item.key, claim.score, claim.relevance)
    return Fact(hit, _successor(memory, claim.item.key, claim))


def _successor(memory: Memory, key: str, found: Candidate) -> Hit | None:
    if not (later := memory.successor(key)):
        return None
    memory.load(memory.sources(later))
    return claim_hit(memory, later, found.score, found.relevance)


def _passages(memory: Memory, found: list[Candidate], question: Question) -> list[Passage]:
    citing, passages = memory.citing({one.item.key for one in found}), []
    for one in found:
        turn, span, claims = one.item, one.span or (0, 0), citing[one.item.key]
        if not shown_parts(turn, span) or (memory.query.on and {"past", "future"} & set(map(memory.tense, claims))):
            continue
        is_reply = any(other.is_a_question and other.relevance >= _ASKS_THE_SAME for other in one.before)
        span = trimmed(turn, span, question.terms, is_reply=is_reply) if question.terms else span
        ended = [key for key in claims if memory.is_over(key) and has_ended_since(turn, span, memory.claim(key))]
        hit = turn_hit(turn, span, one.score, one.relevance, is_outdated=bool(ended))
        passages.append(Passage(hit, turn, span, tuple(filter(None, (_successor(memory, key, one) for key in ended)))))
    return passages


def _neighbours(memory: Memory) -> list[Neighbour]:
    if not memory.entities:
        return []
    latest = (item for scope in memory.scopes("claim") for item in memory.store.latest(scope, _CLAIMS_FOR_NEIGHBOURS))
    return neighbours_of(memory.store, memory.entities, map(memory.claim, memory.admitted(memory.keep(latest))))
