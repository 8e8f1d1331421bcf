"""Rule-made replies, one module for each kind of prompt."""
