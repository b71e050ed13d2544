"""The memory that a table of synthetic text takes to prepare, and ten times as much text."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from wauc.settings.presets import params_text

from ..commands import WAUC, measure
from ..timing import require

ROWS_IN_A_MEGABYTE = 1000
WORDS = 200_000
# English letters, from the commonest.
LETTERS = list("etaoinshrdlcumwfgypbvkjxqz")


def reviews(megabytes: float, rows: int) -> pd.DataFrame:
    """Texts of made-up words with Zipf's frequencies, two numbers, and a label that depends on all three."""
    random = np.random.default_rng(0)
    letter_shares = 0.87 ** np.arange(len(LETTERS))
    ranks = np.arange(WORDS)
    # Commoner words are shorter.
    word_lengths = 1 + random.poisson(1 + np.log1p(ranks) / 2)
    letters = "".join(random.choice(LETTERS, word_lengths.sum(), p=letter_shares / letter_shares.sum()))
    ends = word_lengths.cumsum()
    words = np.array([letters[start:end] for start, end in zip(ends - word_lengths, ends, strict=True)], object)
    shares = 1 / (ranks + 2.7) ** 1.1
    shares /= shares.sum()
    cumulative_shares = shares.cumsum()[:-1]
    effects = random.normal(size=WORDS)
    mean_effect = shares @ effects

    words_in_a_text = megabytes * 1e6 / rows / (shares @ (word_lengths + 1))
    texts = []
    risks = []
    for length in 1 + random.poisson(words_in_a_text * random.gamma(4, 1 / 4, rows) * (1 - 1 / words_in_a_text)):
        drawn = np.searchsorted(cumulative_shares, random.random(length))
        texts.append(" ".join(words[drawn]))
        risks.append((effects[drawn] - mean_effect).sum() / np.sqrt(length))
    price, age = random.normal(size=(2, rows))
    is_bad = 2 * np.array(risks) + price + random.logistic(size=rows) > 2.5
    return pd.DataFrame({"review": texts, "price": price, "age": age, "bad": is_bad})


def measure_text(megabytes: int, folder: Path) -> None:
    reviews(megabytes, megabytes * ROWS_IN_A_MEGABYTE).to_csv(table := folder / "mine.csv", index=False)
    (folder / "params.yaml").write_text(params_text("own-data", {"datasets.mine.label": "bad"}))
    usage = measure(WAUC, "prepare", "--study", folder, watch_memory=True)
    require("text" in usage.output, "the reviews were not read as text")
    size = table.stat().st_size
    print(
        f"{size / 1e6:.0f} MB of text: prepare takes {usage.seconds:.0f} s and {usage.peak_bytes / 1e9:.2f} GB, "
        f"{usage.peak_bytes / size:.0f}x the file",
        flush=True,
    )


def main() -> None:
    for megabytes in map(int, sys.argv[1:] or (25, 250)):
        with tempfile.TemporaryDirectory() as scratch:
            measure_text(megabytes, Path(scratch))


if __name__ == "__main__":
    main()
