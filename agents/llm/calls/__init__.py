"""When a call is made, how long it may take, and what follows when it fails."""
