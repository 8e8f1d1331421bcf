"""Facts that need no model: those that a producer asserts, and JSON objects."""
