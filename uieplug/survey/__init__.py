"""`--survey`: a flat field and a look for each dive, and gains that make its photos agree."""
