"""Which time phrases of an English text belong to a fact, and whether they begin or end it."""
