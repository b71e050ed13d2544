"""Runs the GPU checks and timings."""

from .measure import main

main()
