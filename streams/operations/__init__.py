"""What operators do to a pipeline: replay, redrive, estimate, inspect and repair."""
