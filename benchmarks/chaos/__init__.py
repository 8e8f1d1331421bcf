"""Runs three workers through seeded faults, and checks that nothing was lost, doubled or brought back."""
