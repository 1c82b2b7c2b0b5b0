"""What both networks' `compact` presets share: the heads, and how they are trained."""
