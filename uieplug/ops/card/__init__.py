"""What only a GPU needs: the choice of the fastest way, CUDA graphs, and steps round cuDNN."""
