"""Where networks train."""

from __future__ import annotations

import ctypes
import os
import sys
import warnings
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from ..common.deferred import torch
from ..errors import InputError

# NVIDIA's driver lists the machine's cards here, whatever torch can see.
_DRIVERS_CARDS = Path("/proc/driver/nvidia/gpus")
# A container may see that list and yet have no card. It then lacks this file.
_DRIVERS_DEVICE = Path("/dev/nvidiactl")
# torch reaches a GPU through one of these libraries of NVIDIA's driver, or through a device of ROCm's or WSL's.
_DRIVERS_LIBRARIES = ("libcuda.so.1", "nvcuda.dll")
_OTHER_DRIVERS_DEVICES = (Path("/dev/kfd"), Path("/dev/dxg"))
# What CUDA says when a card has no room for one more process: in exclusive mode, and with its memory taken.
_CARD_IS_TAKEN = ("busy or unavailable", "out of memory")


def has_gpu() -> bool:
    """Whether torch has a GPU. A card that torch cannot use is an `InputError`, as torch itself only warns."""
    if "torch" not in sys.modules and not _has_driver():
        # Planning a sweep asks this, and needs torch for nothing else.
        return False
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

    The caller's current device comes first.

    Args:
        count: The most to give. A machine without any is taken to have this many, as it is by a study's Ray.
    """
    if count == 0 or not has_gpu():
        return _visible_cards(count or 0)
    cards = _visible_cards(torch.cuda.device_count())
    # Asking for the current device would start CUDA. Until it has started, that is the first card.
    current = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    return [*cards[current:], *cards[:current]][:count]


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
        cause = str(error).splitlines()[0]
        if any(sign in cause for sign in _CARD_IS_TAKEN):
            raise _taken_gpu(cause) from None
        raise _unusable_gpu(cause) from None
    return torch.device("cuda")


def _visible_cards(count: int) -> list[str]:
    """The names of the first so many cards, in the order in which CUDA numbers them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [str(index) for index in range(count)]
    entries = [entry.strip() for entry in listed.split(",")]
    # CUDA reads the list up to the first entry that is no card.
    cards = takewhile(lambda entry: entry != "" and not entry.startswith("-"), entries)
    return list(cards)[:count]


def _has_driver() -> bool:
    """Whether the machine has any part of a GPU's driver."""
    if any(device.exists() for device in (_DRIVERS_DEVICE, *_OTHER_DRIVERS_DEVICES)):
        return True
    for library in _DRIVERS_LIBRARIES:
        with suppress(OSError):
            ctypes.CDLL(library)
            return True
    return False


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


def _taken_gpu(cause: str) -> InputError:
    return InputError(
        f"the GPU has no room for another process: {cause}. Set sweep.gpus_per_trial to 1, so that trials do not "
        "share a card. If another program holds the card, choose a free one with CUDA_VISIBLE_DEVICES"
    )
