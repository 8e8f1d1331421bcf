"""The memory: claims and entities derived from extractions."""
