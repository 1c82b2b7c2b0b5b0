"""What lies in an output folder: names, the manifest, resuming and placing."""
