"""Memory while preparing and training on synthetic files of Jane Street's full size, and of ten times its rows."""

import json
import tempfile
from pathlib import Path

from wauc.settings.presets import params_text
from wauc_pipelines.data.synthetic import synthesize

from ..commands import WAUC, measure
from ..timing import require

ROWS, DAYS = 2_390_491, 500
# The long file has fewer columns, to spare the disk. So a short one with as few is measured too.
CASES = (("2020-csv", ROWS, 130), ("2020-parquet", ROWS, 20), ("2020-parquet", 10 * ROWS, 20))
ONE_EPOCH = {"study.methods": ["ce"], "study.seeds": 1, "sweep.trials": 2, "sweep.stack": 1, "train.epochs": 1}


def main() -> None:
    for layout, rows, features in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            synthesize(folder / "raw/jane-street", layout, rows, DAYS, features)
            (folder / "params.yaml").write_text(params_text("jane-street", ONE_EPOCH))
            usage = measure(WAUC, "prepare", "--study", folder, watch_memory=True)
            meta = json.loads((folder / "data/jane-street/meta.json").read_text())
            # About 17% of the rows have no weight.
            require(sum(split["rows"] for split in meta["counts"].values()) > 0.8 * rows, "rows were lost")
            print(
                f"prepare {rows:,} x {features + 8} ({layout}): {usage.seconds:.0f} s, {usage.peak_bytes / 1e9:.2f} GB"
            )
            if features == 130:
                stored = sum(path.stat().st_size for path in (folder / "data").rglob("*.npy"))
                usage = measure(WAUC, "sweep", "--study", folder, watch_memory=True)
                print(
                    f"  two trials at once on its {stored / 1e9:.2f} GB: {usage.peak_bytes / 1e9:.2f} GB in all "
                    f"processes, of which {usage.peak_private_bytes / 1e9:.2f} GB is not mapped files"
                )


if __name__ == "__main__":
    main()
