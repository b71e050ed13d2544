"""Which labels are blank, in which order classes stand, and what type they have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from wauc.data.table.frames import read_frame
from wauc.data.table.labels import read_classes, read_later_classes, read_later_labels
from wauc.errors import InputError
from wauc.settings.datasets import Dialect


def sheet_of(sizes, missing=()):
    labels = [label for label, size in sizes.items() for _ in range(size)]
    return read_frame({"y": labels}, Dialect(missing=list(missing)))


@pytest.mark.parametrize("word", ["NA", "N/A", "null", "NULL", "nan", "None"])
def test_a_common_word_among_words_is_a_class(word):
    sheet = sheet_of({"east": 30, word: 30, "west": 40})
    labels = read_classes(sheet, "y", [])
    assert labels.outcomes == ["east", word, "west"]
    assert read_later_classes(sheet, "y", labels.outcomes).tolist() == [0] * 30 + [1] * 30 + [2] * 40
    later = read_later_labels(sheet, "y", labels.positive, ["east", word.lower(), "west"], labels.blank_like)
    assert later.has_label.all()


@pytest.mark.parametrize(
    ("sizes", "positive", "priced", "expected"),
    [
        ({"EU": 50, "APAC": 20, "NA": 30}, ["EU"], [], ["na"]),
        ({"Europe": 97, "NA": 3}, ["NA"], [], ["na"]),
        ({"DE": 30, "FR": 30, "US": 30, "ZA": 9, "NA": 1}, [], [], ["na"]),
        ({"yes": 49, "no": 49, "N/A": 2}, [], ["yes", "no", "N/A"], ["n/a"]),
    ],
)
def test_so_is_one_that_is_named_or_looks_like_the_others(sizes, positive, priced, expected):
    assert read_classes(sheet_of(sizes), "y", positive, bool(priced), priced).blank_like == expected


@pytest.mark.parametrize(
    ("sizes", "positive", "missing"),
    [
        ({"0": 50, "1": 20, "NA": 30}, [], []),
        ({"yes": 20, "no": 77, "null": 3}, [], []),
        ({"1": 30, "2": 20, "3": 20, "NA": 30}, [], []),
        ({"GOOD": 92, "BAD": 5, "NA": 3}, [], []),
        ({"good": 50, "bad": 20, "NA": 30}, ["bad"], []),
        ({"cat": 40, "dog": 30, "fish": 28, "nan": 2}, [], []),
        ({"EU": 50, "APAC": 20, "NA": 30}, [], ["NA"]),
    ],
)
def test_otherwise_it_is_no_label(sizes, positive, missing):
    with pytest.raises(InputError, match="is no label"):
        read_classes(sheet_of(sizes, missing), "y", positive)


def test_later_rows_have_the_class_only_if_training_had():
    later = sheet_of({"good": 1, "bad": 1, "NA": 1})
    assert read_later_labels(later, "y", ["bad"], ["bad", "good", "na"]).has_label.tolist() == [True, True, False]
    as_pandas_reads = sheet_of({"EU": 1, None: 1})
    (warning,) = read_later_labels(as_pandas_reads, "y", ["EU"], ["eu", "na"], ["na"]).warnings
    assert "keep_default_na" in warning


@pytest.mark.parametrize(
    ("cells", "has_types", "outcomes", "label_type"),
    [
        (np.array([10, -2, 9, -1], "int8"), True, ["-2", "-1", "9", "10"], "int8"),
        (np.array([10, 0.1, 2], "float32"), True, ["0.1", "2", "10"], "float32"),
        (pd.Categorical([10, 9, 2]), True, ["2", "9", "10"], "int64"),
        ([True, False], True, ["False", "True"], "bool"),
        (["10", "9", "2"], True, ["2", "9", "10"], ""),
        (["10", "9", "2.0"], False, ["2", "9", "10"], "int64"),
        (["10", "9.5", "2"], False, ["2", "9.5", "10"], "float64"),
        (["TRUE", "FALSE"], False, ["FALSE", "TRUE"], "bool"),
        (["010", "009", "2"], False, ["2", "009", "010"], ""),
        (["1.1", "1.10", "2"], False, ["1.1", "1.10", "2"], ""),
        (["10", "9", "other"], False, ["10", "9", "other"], ""),
    ],
)
def test_classes_keep_their_type_and_numbers_their_order(cells, has_types, outcomes, label_type):
    sheet = replace(read_frame({"y": cells}, Dialect()), has_types=has_types)
    labels = read_classes(sheet, "y", [])
    assert (labels.outcomes, labels.label_type) == (outcomes, label_type)
    assert labels.codes.tolist() == read_later_classes(sheet, "y", outcomes).tolist()
