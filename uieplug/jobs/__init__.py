"""Folders, clips and streams: planning, resuming, and spreading the work."""
