"""Speed and memory. Every comparison runs on one broker and one stub model, and is reported as a ratio."""
