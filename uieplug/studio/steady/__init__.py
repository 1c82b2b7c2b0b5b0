"""Folders whose photos are corrected together, as `--consistent` or `--survey` does it."""
