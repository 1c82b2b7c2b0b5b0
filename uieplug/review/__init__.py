"""Measures of each result, the flags that they raise, and their table and page."""
