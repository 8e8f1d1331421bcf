"""Compares what two pipelines made of the same inputs."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from pydantic import BaseModel

from factmill.agents.llm.costs.prices import Prices
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import Claim, SetupError, Topic, Usage, UtcTime
from factmill.schemas.extraction import Provenance
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.operations.dead_letters import read_letters


class Dates(BaseModel, frozen=True):
    valid_at: UtcTime | None
    invalid_at: UtcTime | None
    ended: bool


class Stated(BaseModel, frozen=True):
    """A claim, with as little as is needed to match it and show it."""

    id: str
    group_id: str
    subject: str
    predicate: str
    object: str
    negated: bool
    hedged: bool
    dates: Dates
    source_count: int
    quote: str | None

    @classmethod
    def of(cls, claim: Claim) -> "Stated":
        quote = next((evidence.quote for entry in claim.provenance for evidence in entry.evidence), None)
        fields = dict(claim)
        return cls.model_validate(fields | {"dates": Dates.model_validate(fields), "quote": quote})

    @property
    def meaning(self) -> tuple[str | bool, ...]:
        """Ids differ between pipelines, so claims are matched by their words."""
        words = (
            " ".join(part.replace("_", " ").casefold().split()) for part in (self.subject, self.predicate, self.object)
        )
        return self.group_id, *words, self.negated, self.hedged


class Redated(BaseModel):
    claim: Stated
    was: Dates


class Side(BaseModel):
    """The fragments, tokens and cost are those of the extractions that retention still has."""

    prefix: str
    claims: int = 0
    fragments: int = 0
    open_dead_letters: int = 0
    # Offsets that it has yet to finish. A pipeline that is behind seems to have lost claims.
    backlog: int = 0
    models: list[str] = []
    usage: Usage = Usage()
    # None if the price of one of its models is not known.
    cost_usd: float | None = None


class Changes(BaseModel):
    unchanged: int
    gained: int
    lost: int
    redated: int
    gained_examples: list[Stated]
    lost_examples: list[Stated]
    redated_examples: list[Redated]


class Difference(Changes):
    current: Side
    other: Side


class _Paid(BaseModel):
    """The fields of an extraction that say what it cost."""

    id: str
    group_id: str
    conversation_id: str | None = None
    fragment_id: str
    provenance: Provenance | None = None


async def read_difference(current: Settings, other: Settings, *, group_id: str | None, examples: int) -> Difference:
    """Holds both pipelines' claims in memory, or one group's."""
    (here, before), (there, after) = await _read_side(current, group_id), await _read_side(other, group_id)
    return Difference(current=here, other=there, **dict(compare(before, after, examples=examples)))


def compare(before: Iterable[Stated], after: Iterable[Stated], *, examples: int) -> Changes:
    """The examples are the claims with the most sources."""
    sides: dict[tuple[object, ...], tuple[list[Stated], list[Stated]]] = defaultdict(lambda: ([], []))
    for side, claims in enumerate((before, after)):
        for claim in sorted(claims, key=lambda claim: (str(claim.dates.valid_at), claim.id)):
            sides[claim.meaning][side].append(claim)
    unchanged, gained, lost, redated = 0, [], [], []
    # One fact may hold over several periods. Equal ones pair off first, and the rest in order of time.
    for old, new in sides.values():
        for claim in list(old):
            if twin := next((other for other in new if other.dates == claim.dates), None):
                old.remove(claim)
                new.remove(twin)
                unchanged += 1
        for was, now in zip_longest(old, new):
            if was and now:
                redated.append(Redated(claim=now, was=was.dates))
            elif now:
                gained.append(now)
            else:
                lost.append(was)
    return Changes(
        unchanged=unchanged,
        gained=len(gained),
        lost=len(lost),
        redated=len(redated),
        gained_examples=heapq.nlargest(examples, gained, key=lambda claim: claim.source_count),
        lost_examples=heapq.nlargest(examples, lost, key=lambda claim: claim.source_count),
        redated_examples=heapq.nlargest(examples, redated, key=lambda change: change.claim.source_count),
    )


async def _read_side(settings: Settings, group_id: str | None) -> tuple[Side, list[Stated]]:
    side = Side(prefix=settings.pipeline_prefix)
    async with Cluster.connect(settings) as cluster:
        if not await cluster.partitions(Topic.CLAIMS):
            raise SetupError(
                f"There is no pipeline under {side.prefix!r}: {settings.topic_name(Topic.CLAIMS)} is missing."
            )
        side.backlog = await cluster.backlog()
        claims: dict[bytes | None, Stated] = {}
        async for record in cluster.read_all(Topic.CLAIMS):
            claims.pop(record.key, None)
            if record.value and group_id in (None, (claim := Claim.model_validate_json(record.value)).group_id):
                claims[record.key] = Stated.of(claim)
        letters = await read_letters(cluster)
        side.open_dead_letters = sum(each.status == "open" and group_id in (None, each.group_id) for each in letters)
        side.claims = len(claims)
        await _add_cost(side, cluster, group_id)
    return side, list(claims.values())


async def _add_cost(side: Side, cluster: Cluster, group_id: str | None) -> None:
    # A replay publishes a recorded result again, with the tokens that it first took.
    paid: dict[tuple[object, ...], Provenance] = {}
    async for record in cluster.read_all(Topic.EXTRACTIONS):
        found = _Paid.model_validate_json(record.value or b"")
        if found.provenance and group_id in (None, found.group_id):
            paid[found.group_id, found.conversation_id, found.fragment_id] = found.provenance
    prices = {model: _prices(cluster.settings, model) for model in {each.model for each in paid.values()}}
    # One at a time, since some models charge more for a long prompt.
    costs = [prices[each.model].cost(each.usage) for each in paid.values() if each.usage.input_tokens]
    side.fragments, side.models = len(paid), sorted(prices)
    side.usage = sum((each.usage for each in paid.values()), Usage())
    side.cost_usd = None if None in costs else sum(filter(None, costs))


def _prices(settings: Settings, model: str) -> Prices:
    """Prices in the settings are those of the settings' model. Any other has its list price."""
    return Prices(settings if model == settings.model else ModelOptions(model=model))
