"""What every agent is built on: the contract, records and state."""

from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table

__all__ = ["Agent", "Delivery", "State", "Step", "Table"]
