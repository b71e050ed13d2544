"""The column that gives each row an identity of its own."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Sheet, flags


def read_ids(sheet: Sheet, name: str) -> np.ndarray:
    """A 64-bit hash of each row's id. It is the same for 007, 7 and 7.0, as spreadsheets turn one into another."""
    text = sheet.text(name)
    sheet.require(name, flags(text.is_valid()), "{} is no id. Fill it in, or remove the row")
    if pa.types.is_floating(sheet.column(name).type):
        # Arrow would write a long number as 4e+10.
        text = pa.array([f"{number:.0f}" if number % 1 == 0 else str(number) for number in sheet.column(name).tolist()])
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"^0*(\d+)([.,]0+)?$", r"\1")
    return pd.util.hash_array(text.to_numpy(zero_copy_only=False), categorize=False)


def read_distinct_ids(sheet: Sheet, name: str) -> np.ndarray:
    """As `read_ids`, where no row may come twice."""
    ids = read_ids(sheet, name)
    problem = "{} is the id of an earlier row too. Remove the repeats; or, if it names a customer, it is no --id"
    sheet.require(name, ~pd.Series(ids).duplicated().to_numpy(), problem)
    return ids
