"""The built-in enhancers, and weight files."""
