"""Data sets, the water model and the training loop."""
