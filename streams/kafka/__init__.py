"""All contact with Kafka's clients and with Faust."""
