"""Puts together the agents that a runner drives: the pipeline's own, and those from other packages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from factmill.agents.backends.models import Models
from factmill.agents.core.contract import Agent, AnyAgent
from factmill.agents.core.plugins import load_plugins
from factmill.agents.intake import BulkAgent, IntakeAgent
from factmill.agents.pipeline import build_agents
from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import Topology
from factmill.streams.config.settings import Settings

ENTRY_POINTS = "factmill.agents"

AgentFactory = Callable[[Settings, Models], AnyAgent]


@dataclass(frozen=True)
class Assembly:
    agents: list[AnyAgent]
    topology: Topology


def assemble(settings: Settings, models: Models, factories: Iterable[AgentFactory] = ()) -> Assembly:
    """`factories` come on top of the installed entry points. Raises SetupError for an agent that does not fit."""
    agents, redactor = [*build_agents(settings, models), BulkAgent()], Redactor(settings)
    if not models.gateway:
        # Local jobs share the CPU, so a group's further batches would only take other groups' share.
        for agent in agents:
            agent.group_concurrency = 1
    inputs: list[Topic] = []
    outputs: list[Topic] = []
    for factory in dict.fromkeys((*load_plugins(ENTRY_POINTS).values(), *factories)):
        agent = factory(settings, models)
        if not isinstance(agent, Agent) or (source := getattr(agent.topic, "source", None)) is None:
            raise SetupError(f"{factory!r} must return an Agent whose topic is `Topic.input(NAME).work`.")
        if other := next((each for each in agents if agent.name == each.name or agent.topic == each.topic), None):
            raise SetupError(f"The agent {agent.name!r} has the name or the topic of the agent {other.name!r}.")
        intake = IntakeAgent(source)
        intake.redact, agent.redact = redactor.delivery, redactor.resent
        agents += [intake, agent]
        inputs.append(source)
        outputs += agent.outputs
    topology = Topology(tuple(inputs), tuple(dict.fromkeys(outputs)))
    for agent in agents:
        if isinstance(agent, IntakeAgent):
            agent.inputs = topology.inputs
    return Assembly(agents, topology)
