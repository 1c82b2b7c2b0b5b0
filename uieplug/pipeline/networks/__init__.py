"""Loading a method's network, and running it on a picture."""
