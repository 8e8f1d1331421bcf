"""How a worker is doing: metrics, health, and the heartbeat that `factmill status` reads."""
