"""How many changes of mind a model ends, and how many standing facts it ends wrongly."""
