"""Photos and videos in and out, with their metadata. Imports no torch."""
