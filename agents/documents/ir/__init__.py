"""Builds and checks IR. It knows the payload types, and nothing of the files that they were read from."""
