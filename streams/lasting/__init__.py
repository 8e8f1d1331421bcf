"""The memory that `factmill run --store` keeps with no broker.

`journal.py` stands in for Kafka, `runner.py` is the pipeline on top of it, and `session.py` lets a client reach that.
"""
