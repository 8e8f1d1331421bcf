"""The agent of the `outcomes` topic."""

from factmill.agents.config import AgentConfig
from factmill.agents.contract import Agent, Step
from factmill.agents.ledger import letters
from factmill.agents.ledger.agent import retraction_receipt
from factmill.agents.ledger.labels import Labels
from factmill.agents.models import Models
from factmill.agents.records import Delivery
from factmill.schemas import Ontology, RecordError, Topic
from factmill.schemas.decoding import decode, validate
from factmill.schemas.internal import Outcome


class ClaimsAgent(Agent[Delivery, None, None]):
    name = "claims"
    topic = Topic.OUTCOMES

    def __init__(self, config: AgentConfig, models: Models, ontology: Ontology) -> None:
        self._ontology = ontology

    def read(self, delivery: Delivery) -> Delivery:
        return delivery

    async def settle(self, job: Delivery, answer: RecordError | None, step: Step) -> None:
        outcome = validate(Outcome, decode(job.value))
        if outcome.kind == "retraction" and not job.envelope.quiet:
            step.publish(Topic.RECEIPTS, job.group_id, retraction_receipt(job, outcome.retracted))

    def fail(self, job: Delivery, error: RecordError, step: Step) -> None:
        letters.post(step, letters.compose(job, error, stage=self.topic, agent=self.name), Labels())
