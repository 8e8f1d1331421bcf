"""Tells the agents of a retraction that is still on its way to them."""

from collections.abc import Iterable
from dataclasses import replace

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
            outputs = route(topic, Delivery.from_producer(record), self._inputs)
            copies = [(each.topic, replace(record, key=each.key, headers=each.headers)) for each in outputs]
        else:
            copies = [(topic, record)]
        deliveries = ((work, Delivery.from_agent(copy)) for work, copy in copies if work in self.pending)
        return [(work, each.group_id) for work, each in deliveries if self.pending[work].add(each, retraction)]
