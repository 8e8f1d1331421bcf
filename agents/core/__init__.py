"""What every agent is built on: the contract, records and state."""
