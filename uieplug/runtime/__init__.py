"""The CPU kernels, their threads, and the runner of a traced network. None imports torch."""
