"""Lets forgotten text leave the input topics, which Kafka can only cut from the front.

`sweep.py` moves their old records to the compacted topic `archive`, and erases there what the ledger has erased.
`history.py` reads an input partition and its archived part as one, and `contents.py` is the topic's format.
"""
