"""An agent from outside factmill: it reads `reviews`, asks the model for each one's mood, and publishes `moods`.

Offer it to every worker in your package's pyproject.toml:

    [project.entry-points."factmill.agents"]
    reviews = "review_agent:build"

or pass `agents=[build]` to a `Worker` or a `DirectRunner`.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from factmill import (
    Entry,
    Gateway,
    Job,
    Message,
    Models,
    Prompt,
    RecordedAgent,
    RecordError,
    Request,
    Settings,
    SetupError,
    State,
    Step,
    Topic,
    digest,
    strict_schema,
)

REVIEWS = Topic.input("reviews")
MOODS = Topic.output("moods", compacted=True)

INSTRUCTIONS = 'Say whether this review is pleased or displeased, as JSON: {"mood": "pleased"}.'


class Review(Request):
    """`Request` brings `id`, `idempotency_key`, `conversation_id` and `speaker_id`."""

    group_id: str | None = None
    text: str


class Reading(BaseModel):
    """The model's answer. It is recorded, so that a duplicate or a replay costs nothing."""

    mood: Literal["pleased", "displeased"]


class Mood(Reading, Message):
    review_id: str
    revision: int


class ReviewAgent(RecordedAgent[Review, Job[Review], Reading]):
    name = "reviews"
    topic = REVIEWS.work
    outputs = (MOODS,)
    request_type = Review
    result_type = Reading

    def __init__(self, gateway: Gateway, concurrency: int) -> None:
        super().__init__()
        self._gateway = gateway
        self.concurrency = concurrency
        self.gate = gateway.gate
        # When this changes, a replay asks the model again.
        self.fingerprint = digest(gateway.model, INSTRUCTIONS)

    def task(self, job: Job[Review], entry: Entry, state: State) -> Job[Review]:
        return job

    async def work(self, tasks: Sequence[Job[Review]]) -> list[Reading | RecordError]:
        # `batch_size` is 1 unless an agent raises it.
        [job] = tasks
        [answer] = await self._gateway.ask(
            [job.request.text],
            lambda texts: Prompt(INSTRUCTIONS, texts[0], strict_schema(Reading)),
            lambda reply, _: [Reading.model_validate_json(reply)],
            group_id=job.delivery.group_id,
        )
        return [answer if isinstance(answer, RecordError) else answer.value]

    def publish(self, job: Job[Review], entry: Entry, result: Reading, replaced: Reading | None, step: Step) -> None:
        key = _key(entry, step)
        step.publish(MOODS, key, Mood(id=key, review_id=entry.id, revision=entry.revision, mood=result.mood))

    def withdraw(self, key: str, entry: Entry, result: Reading | None, step: Step) -> None:
        if result is not None:
            step.publish(MOODS, _key(entry, step), None)


def _key(entry: Entry, step: Step) -> str:
    return digest(step.delivery.group_id, entry.conversation_id, entry.id)


def build(settings: Settings, models: Models) -> ReviewAgent:
    if models.gateway is None:
        raise SetupError("The reviews agent needs a language model. Set FACTMILL_MODEL.")
    return ReviewAgent(models.gateway, models.concurrency)
