"""What a method costs: arithmetic, time and memory."""
