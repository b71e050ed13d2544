"""One training loop for every method, on CPU and CUDA."""
