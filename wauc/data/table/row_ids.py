"""Reads the column that gives each row an identity of its own."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .letter_case import without_usual_case
from .sheet import Sheet, flags

# A whole number, with any zeros before it and after its decimal mark. The first group is the number without them.
_PADDED_WHOLE_NUMBER = r"^0*(\d+)([.,]0+)?$"


def read_ids(sheet: Sheet, name: str) -> np.ndarray:
    """A 64-bit hash of each row's id. It is the same for 007, 7 and 7.0, as spreadsheets turn one into another."""
    text = sheet.text(name)
    sheet.require(name, flags(text.is_valid()), "{} is no id. Fill it in, or remove the row")
    column = sheet.column(name)
    if pa.types.is_floating(column.type):
        # Arrow would write a long number as 4e+10.
        text = pa.array([f"{number:.0f}" if number % 1 == 0 else str(number) for number in column.to_pylist()])
    ids = pc.replace_substring_regex(without_usual_case(text), _PADDED_WHOLE_NUMBER, r"\1")
    return pd.util.hash_array(ids.to_numpy(zero_copy_only=False), categorize=False)


def read_distinct_ids(sheet: Sheet, name: str) -> np.ndarray:
    """The hashes of `read_ids`, for a table in which no id may come twice."""
    ids = read_ids(sheet, name)
    is_repeat = pd.Series(ids).duplicated().to_numpy()
    problem = "{} is the id of an earlier row too. Remove the repeats; or, if it names a customer, it is no --id"
    sheet.require(name, ~is_repeat, problem)
    return ids
