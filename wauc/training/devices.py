"""Where networks train."""

import os
import warnings
from pathlib import Path

import torch

from ..errors import InputError

_CARDS = Path("/proc/driver/nvidia/gpus")
_WAY_OUT = "Mend that, or set sweep.gpus_per_trial to 0 to train on the CPU"


def has_gpu() -> bool:
    """Stops if there is a card that torch cannot use, as torch itself only warns."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if torch.cuda.is_available():
            return True
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or not (torch.cuda.device_count() or (any(_CARDS.glob("*")) and Path("/dev/nvidiactl").exists())):
        return False
    cause = "this build of torch has no CUDA" if torch.version.cuda is None else "its driver may be too old"
    raise InputError(f"torch cannot use this machine's GPU: {caught[0].message if caught else cause}. {_WAY_OUT}")


def training_device(wants_gpu: bool) -> torch.device:
    if not (wants_gpu and has_gpu()):
        return torch.device("cpu")
    try:
        # A card that is older or newer than the build is available, and fails at its first kernel.
        torch.ones(1, device="cuda").add_(1).item()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise InputError(f"torch cannot use this machine's GPU: {str(error).splitlines()[0]}. {_WAY_OUT}") from None
    return torch.device("cuda")
