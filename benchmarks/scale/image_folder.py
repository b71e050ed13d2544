"""Whether the memory of `wauc compare` grows with a folder of images at 224 pixels."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from ..commands import WAUC, measure

SIDE = 224


def main() -> None:
    random = np.random.default_rng(0)
    for count in (1000, 5000):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "parts")
            for at in range(count):
                (path := folder / ("no" if at % 5 else "yes") / f"{at}.jpg").parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize((SIDE, SIDE)).save(path)
            settings = f"datasets.parts.image_size={SIDE}", "train.model=cnn", "train.batch_size=32"
            options = ["--methods", "ce", "--trials", 1, "--seeds", 1, "--epochs", 1, "--out", Path(scratch, "study")]
            usage = measure(
                WAUC, "compare", folder, *options, *(f"--set={setting}" for setting in settings), watch_memory=True
            )
        pixels, memory = count * 3 * SIDE**2 / 1e9, usage.peak_private_bytes / 1e9
        print(f"{count:,} images, {pixels:.1f} GB of pixels: {usage.seconds:.0f} s, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
