"""Keeping the colour of a clip or a stream steady from frame to frame."""
