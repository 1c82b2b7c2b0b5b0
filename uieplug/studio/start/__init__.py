"""The start page: finding a trip's folder without a terminal."""
