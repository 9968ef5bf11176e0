"""Self-organising maps: the grid, and batch training."""
