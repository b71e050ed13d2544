"""Where networks train."""

import os
import warnings
from itertools import takewhile
from pathlib import Path

import torch

from ..errors import InputError

# NVIDIA's driver lists the machine's cards here, whatever torch can see.
_DRIVERS_CARDS = Path("/proc/driver/nvidia/gpus")
# A container may see that list and yet have no card. It then lacks this file.
_DRIVERS_DEVICE = Path("/dev/nvidiactl")


def has_gpu() -> bool:
    """Whether torch has a GPU. A card that torch cannot use is an `InputError`, as torch itself only warns."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if torch.cuda.is_available():
            return True
    if not _has_visible_card():
        return False
    if caught:
        raise _unusable_gpu(str(caught[0].message))
    if torch.version.cuda is None:
        raise _unusable_gpu("this build of torch has no CUDA")
    raise _unusable_gpu("its driver may be too old")


def card_names(count: int | None = None) -> list[str]:
    """The GPUs that torch may use, each as the entry of CUDA_VISIBLE_DEVICES that shows a process only that card.

    Args:
        count: The most to give. A machine without any is taken to have this many, as it is by a study's Ray.
    """
    if count != 0 and has_gpu():
        found = torch.cuda.device_count()
        count = min(count or found, found)
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [str(index) for index in range(count or 0)]
    entries = [entry.strip() for entry in listed.split(",")]
    # CUDA reads the list up to the first entry that is no card.
    cards = takewhile(lambda entry: entry != "" and not entry.startswith("-"), entries)
    return list(cards)[: count or 0]


def training_device(wants_gpu: bool) -> torch.device:
    """The GPU if one is wanted and there is one, and otherwise the CPU. A GPU that fails is an `InputError`."""
    if not (wants_gpu and has_gpu()):
        return torch.device("cpu")
    try:
        # A card that is older or newer than the build is available, and fails at its first kernel.
        torch.ones(1, device="cuda").add_(1).item()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise _unusable_gpu(str(error).splitlines()[0]) from None
    return torch.device("cuda")


def _has_visible_card() -> bool:
    """Whether the machine has a card that the user has not hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    if torch.cuda.device_count():
        return True
    return any(_DRIVERS_CARDS.glob("*")) and _DRIVERS_DEVICE.exists()


def _unusable_gpu(cause: str) -> InputError:
    fix = "Mend that, or set sweep.gpus_per_trial to 0 to train on the CPU"
    return InputError(f"torch cannot use this machine's GPU: {cause}. {fix}")
