"""What the other rooms share: contributions, the tables that hold them, and the queue of unfinished work."""
