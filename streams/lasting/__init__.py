"""The memory that `factmill run --store` keeps with no broker.

`journal.py` stands in for Kafka, and `runner.py` is the pipeline on top of it.
"""
