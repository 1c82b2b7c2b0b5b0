"""The tables, the figure and the report that are made from scores."""
