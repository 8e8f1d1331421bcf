"""A partition's state: its form on the state topic, and its copy on a worker's disk."""
