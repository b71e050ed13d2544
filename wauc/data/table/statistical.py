"""Reads the files of statistics programs. Each is read whole."""

from pathlib import Path

import pandas as pd

from ...common.messages import first_line
from ...errors import InputError

# The name of each format, by its suffix.
STATISTICAL = {".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS", ".arff": "ARFF"}


def read_statistical(path: Path, shown: Path, encoding: str | None) -> pd.DataFrame:
    """The table of a Stata, SAS or ARFF file, which messages call `shown`."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".dta":
            return pd.read_stata(path)
        if suffix == ".arff":
            return _read_arff(path, encoding or "utf-8")
        if suffix == ".xpt":
            return pd.read_sas(path, format="xport", encoding=encoding or "cp1252")
        return pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer")
    # These libraries raise errors of many kinds on a file that they cannot follow.
    except Exception as error:
        problem = f"cannot read {shown} as {STATISTICAL[suffix]}: {first_line(error)}"
        raise InputError(f"{problem}. Save it as CSV or Parquet") from None


def _read_arff(path: Path, encoding: str) -> pd.DataFrame:
    from scipy.io.arff import loadarff

    with path.open(encoding=encoding) as file:
        records, _ = loadarff(file)
    frame = pd.DataFrame(records)
    # SciPy gives a category as bytes, and ARFF's missing value is a question mark.
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].str.decode("utf-8").replace("?", None).astype("category")
    return frame
