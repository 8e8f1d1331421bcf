"""What a worker is made of: from a fetched record to a committed transaction."""
