"""Puts each new statement to a judge, beside the claims nearest to it, and keeps the verdicts."""
