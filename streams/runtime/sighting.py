"""Tells the agents of a retraction that is still on its way to them."""

from collections.abc import Iterable

from factmill.agents.core.contract import AnyAgent
from factmill.agents.core.records import Delivery, Record
from factmill.agents.intake import route
from factmill.agents.ledger import RecordedAgent
from factmill.agents.ledger.pending import PendingRetractions, as_retraction
from factmill.schemas import Topic
from factmill.schemas.topics import Topology


class Sightings:
    def __init__(self, agents: Iterable[AnyAgent], topology: Topology) -> None:
        self._inputs = topology.inputs
        self.pending: dict[Topic, PendingRetractions] = {
            agent.topic: agent.pending for agent in agents if isinstance(agent, RecordedAgent)
        }

    def note(self, topic: Topic, record: Record) -> list[tuple[Topic, str]]:
        """Takes any record of an input or work topic. Returns each work topic and group whose tasks need review."""
        if (retraction := as_retraction(record.value)) is None:
            return []
        if topic.is_input:
            delivery = Delivery.from_producer(record)
            places = [(output.topic, output.key.decode()) for output in route(topic, delivery, self._inputs)]
        else:
            delivery = Delivery.from_agent(record)
            places = [(topic, delivery.group_id)]
        return [
            (work, group_id)
            for work, group_id in places
            if work in self.pending and self.pending[work].add(group_id, retraction, delivery.envelope.origin)
        ]
