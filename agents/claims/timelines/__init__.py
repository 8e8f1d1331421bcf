"""Derives claims from contributions and stored verdicts: what holds, from when, and until when."""
