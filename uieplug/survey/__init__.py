"""`--survey`: a flat field for each camera, and a correction that drifts from photo to photo."""
