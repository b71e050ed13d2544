"""Local workers import this before anything else."""

import gc
import os
import sys

# Importing torch makes millions of objects that never die. Scanning them again and again costs seconds.
gc.set_threshold(200_000)
# Ray puts the working directory first, where a file of the user's could hide an installed package. It goes last.
sys.path.sort(key=lambda folder: folder == os.getcwd())
