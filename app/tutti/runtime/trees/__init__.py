"""Decision trees: their stored form, and the nodes and kernels that run them."""
