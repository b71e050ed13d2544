"""Cost-sensitive learning: exact metrics, training methods and one trainer.

Import the submodule you need. `costs` and `metrics` do not load torch.
"""

__version__ = "0.1.0"
