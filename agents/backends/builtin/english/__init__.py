"""As much English grammar as it takes to cut a text into clauses that stand alone."""
