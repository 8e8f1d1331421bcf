"""Reads an extraction as mentions and contributions, without looking at any state."""
