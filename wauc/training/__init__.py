"""Batches, optimisers, devices and the one training loop, on CPU and CUDA."""
