"""Text encodings, and the files that people write by hand."""
