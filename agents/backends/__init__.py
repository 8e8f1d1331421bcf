"""Implementations of the agents' protocols that run on this machine. `pipeline` chooses among them."""
