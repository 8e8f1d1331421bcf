"""The HTTP API: a stateless front to Kafka and the store.

A request passes `gate.py` (its key, rate and size), and then a route of `routes.py` or a tool of `mcp.py`, which calls
the one `Client` of `service.py`. `keys.py` keeps the keys, `models.py` has the requests, and `errors.py` the refusals.
"""
