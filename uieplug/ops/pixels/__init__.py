"""A Correction in torch, for batches on any device, with gradients."""
