"""Applies the corrections that people make to the memory."""
