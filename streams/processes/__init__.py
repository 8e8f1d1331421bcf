"""Further processes for the claims agent, whose bookkeeping takes most of a busy worker's Python time.

The worker's own process stays the only member of the consumer group, and the only one with models, limits, budgets and
metrics. It fetches a partition's records and passes them on; the other process owns the partition's state and commits.
"""
