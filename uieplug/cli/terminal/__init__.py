"""Progress bars and tables."""
