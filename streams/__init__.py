"""Everything that moves records: the Kafka worker, the direct runner, the client and the command line."""
