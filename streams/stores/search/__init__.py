"""Answers a query from any store."""
