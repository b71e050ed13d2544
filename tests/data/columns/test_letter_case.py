"""Ids that differ only in letter case stay apart, and values that were typed in several cases do not."""

import string

import numpy as np
import pandas as pd
import pytest

import wauc
from samples import SMALL_TREES
from wauc.data.columns import Category
from wauc.data.table.frames import read_frame
from wauc.data.table.row_ids import read_ids
from wauc.settings.datasets import Dialect


def sheet_of(cells):
    return read_frame(pd.DataFrame({"cells": list(cells)}), Dialect())


@pytest.mark.parametrize(
    "ids",
    [
        [f"001A000006Vm{first}{last}" for first in "9aA" for last in string.ascii_letters],
        [f"acct{number}{letter}" for number in range(20) for letter in "aA"],
        ["aBcD", "AbCd", "xYzW", "xyZw"],
    ],
)
@pytest.mark.parametrize("is_entity", [False, True])
def test_codes_stay_apart_in_training_and_in_new_rows(ids, is_entity):
    column, values = Category.learn(sheet_of(ids * 3), "cells", [])
    assert len(set(values)) == len(ids)
    again, _ = column.digested(is_entity).read(sheet_of([*ids, ids[0].swapcase() + "x"]))
    np.testing.assert_array_equal(again, [*values[: len(ids)], np.nan])


def test_an_unseen_id_is_not_taken_for_its_namesake():
    column, _ = Category.learn(sheet_of(["k1aB", "k1Ab", "k2ab"] * 3), "cells", [])
    assert np.isnan(column.read(sheet_of(["k2aB"]))[0]).all()


@pytest.mark.parametrize(
    "spellings",
    [
        ["London", "LONDON", "london"],
        ["PayPal", "Paypal"],
        ["ab12", "AB12", "Ab12"],
        ["Jo.McKay@x.org", "jo.Mckay@x.org"],
        ["acct-7F3K", "acct-7f3k", "ACCT-7F3K"],
        ["acct-7F3K"] * 9 + ["acct-7f3k"],
    ],
)
def test_what_was_typed_or_recased_is_one_value_and_a_note_says_so(spellings):
    sheet = sheet_of(spellings * 3)
    column, _ = Category.learn(sheet, "cells", [])
    assert column.categories == [spellings[0].lower()]
    assert sheet.notes == ["cells: 1 value came in more than one letter case, which was ignored."]


def test_the_ids_of_rows_keep_an_unusual_case():
    assert len(set(read_ids(sheet_of(["6Vm9r", "6Vm9R", "6vM9r"]), "cells"))) == 3
    assert len(set(read_ids(sheet_of(["order-a1", "ORDER-A1", "Order-a1"]), "cells"))) == 1


def test_a_saved_history_tells_namesakes_apart(tmp_path):
    random = np.random.default_rng(0)
    accounts = random.choice([f"Z{number}p{letter}" for number in range(10) for letter in "xX"], 600)
    log = pd.DataFrame({"when": pd.date_range("2025-01-01", periods=600, freq="h"), "account": accounts})
    log["bad"] = random.random(600) < np.where(log.account.str.endswith("X"), 0.6, 0.05)
    options = {"methods": ["gbdt"], "trials": 1, "folds": 2, "set": SMALL_TREES, "window": ["7d"]}
    wauc.compare(log, "bad", "miss=3,alarm=1", time="when", entity="account", **options).model.save(tmp_path / "model")

    history = wauc.load_model(tmp_path / "model").schema.history
    now = log.when.max() + pd.Timedelta("30min")
    new = read_frame(pd.DataFrame({"when": now, "account": ["Z3px", "Z3pX"]}), Dialect())
    (_, counts), *_ = history.columns(history.log, history.log.recode(history.read_rows(new)))
    last_week = log.account[log.when >= now - pd.Timedelta("7D")]
    assert counts.tolist() == [(last_week == "Z3px").sum(), (last_week == "Z3pX").sum()]
