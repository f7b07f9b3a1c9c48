"""Places where PHP runs, cut off from the world."""
