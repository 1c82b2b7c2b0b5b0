"""Scores, their statistics, and the tables and the report that show them."""
