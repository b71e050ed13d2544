"""What local workers import as soon as Ray has started them, while the driver is still setting Tune up."""

import gc
import importlib

# Importing torch makes millions of objects that never die. Scanning them costs seconds.
gc.disable()
importlib.import_module(".trainable", __package__)
gc.freeze()
gc.enable()
