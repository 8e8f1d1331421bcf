"""Turns the files that users have into payloads and outlines."""
