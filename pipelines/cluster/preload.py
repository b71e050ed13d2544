"""Local workers import this before anything else."""

import gc

# Importing torch makes millions of objects that never die. Scanning them again and again costs seconds.
gc.set_threshold(200_000)
