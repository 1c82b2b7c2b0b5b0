"""Making the results, and knowing which are there."""
