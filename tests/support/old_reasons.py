"""Compares reasons with those of a release whose first reason did not have to explain the action."""

import numpy as np
import pandas as pd


def assert_same_reasons(now, then):
    if "reason_1" not in then:
        return
    first, old_first = (pd.Series(list(table["reason_1"])) for table in (now, then))
    has_new_first = first.str.contains("calls for|no room") | (
        first.str.contains("raises") & old_first.str.contains("lowers")
    )
    assert not has_new_first.all()
    for name in then.filter(like="reason_"):
        assert list(np.array(now[name])[~has_new_first]) == list(then[name][~has_new_first]), name
