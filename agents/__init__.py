"""The work itself. `pipeline` shows the whole shape; nothing here knows of Kafka or Faust."""
