"""Runs three workers through seeded faults, and checks that nothing was lost or doubled."""
