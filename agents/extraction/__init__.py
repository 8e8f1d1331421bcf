"""Entities, relations and claims from fragments."""
