"""The ways to run the agents: as a Kafka worker, or in memory."""
