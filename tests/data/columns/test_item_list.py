"""Lists of codes, tags and numbers, in every way that they are written."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import wauc
from samples import SMALL_TREES
from wauc.data.columns import KINDS, ItemList
from wauc.data.table.frames import read_frame
from wauc.settings.datasets import Dialect

CODES = [str(code) for code in range(101, 1000, 15)]
RISKY = {"116", "461", "851"}
WRITERS = {
    "commas": ",".join,
    "bars": "|".join,
    "semicolons": "; ".join,
    "spaces": " ".join,
    "json": json.dumps,
    "python": repr,
    "numpy": lambda codes: str(np.array(codes, int)),
    "postgres": lambda codes: "{" + ",".join(codes) + "}",
    "strings": list,
    "integers": lambda codes: [int(code) for code in codes],
}


def code_lists(count, seed=0):
    random = np.random.default_rng(seed)
    return [random.choice(CODES, random.integers(0, 5), replace=False).tolist() for _ in range(count)]


def sheet_of(cells):
    return read_frame(pd.DataFrame({"cells": list(cells)}), Dialect())


def kind_of(cells):
    sheet = sheet_of(cells)
    return next((kind.kind for kind in KINDS if kind.recognises(sheet, "cells")), None)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_spelling_gives_the_same_items(writer):
    lists = code_lists(300)
    cells = [WRITERS[writer](codes) for codes in lists]
    assert kind_of(cells) == "list"
    _, values = ItemList.learn(sheet_of(cells), "cells", [])
    assert [cell.split() for cell in values] == [sorted(codes) for codes in lists]


def test_quoted_items_keep_their_commas_and_accents():
    cells = [json.dumps(["Food, Drink", "Café"]), "['Food, Drink', None]", "[New York, Paris]", "[]", None]
    _, values = ItemList.learn(sheet_of(cells), "cells", [])
    assert values.tolist() == ["café\nfood, drink", "food, drink", "new york\nparis", "", ""]


def _drawn(write, count=600):
    random = np.random.default_rng(0)
    return [write(random) for _ in range(count)]


NAMES = [f"{first}{last}" for first in "bcdfghjklm" for last in ("ara", "eno", "ilu", "ost")]
LOOK_ALIKES = {
    "thousands": (lambda random: f"{int(random.lognormal(13, 3)):,}", "number"),
    "nine digits": (lambda random: f"${random.integers(10**8, 10**9):,}", "number"),
    "spaced thousands": (lambda random: f"{int(random.lognormal(13, 3)):,}".replace(",", " "), "number"),
    "shop prices": (lambda random: f"{random.integers(1, 90) * 100 + 99:,}", "number"),
    "house prices": (lambda random: f"{random.integers(100, 999)},{random.choice([500, 900, 950])}", "number"),
    "decimal commas": (lambda random: f"{random.integers(100)},{random.integers(10, 100)}", "number"),
    "routes": (lambda random: "|".join(random.choice(NAMES[:8], 2)), "category"),
    "people": (lambda random: f"{random.choice(NAMES[:20])}, {random.choice(NAMES[20:])}", "category"),
    "dates": (lambda random: f"Jan {random.integers(1, 29)}, {random.integers(1990, 2025)}", "date"),
    "vectors": (lambda random: json.dumps(random.integers(9, size=4).tolist()), "embedding"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_other_cells_with_separators_are_no_lists(name):
    write, kind = LOOK_ALIKES[name]
    assert kind_of(_drawn(write)) == kind


def test_short_and_padded_codes_are_lists_too():
    assert kind_of(_drawn(lambda random: ",".join(map(str, random.integers(1, 40, random.integers(1, 5)))))) == "list"
    padded = _drawn(lambda random: ",".join(f"{code:03}" for code in random.integers(300, size=random.integers(1, 4))))
    assert kind_of(padded) == "list"


def test_a_list_of_numbers_has_their_statistics():
    column, values = ItemList.learn(sheet_of([[2.5, 10.0, 1.0], [], [4.0]]), "cells", [])
    statistics = np.sinh(column._summaries(list(values))[:, 2:])
    np.testing.assert_allclose(statistics, [[13.5, 4.5, 1, 10], [0, 0, 0, 0], [4, 4, 4, 4]])


def test_a_saved_model_finds_the_risky_codes_in_any_spelling_and_order(tmp_path):
    lists = code_lists(900)
    is_risky = np.array([not RISKY.isdisjoint(codes) for codes in lists])
    is_bad = np.random.default_rng(1).random(900) < np.where(is_risky, 0.7, 0.1)
    frame = pd.DataFrame({"codes": [",".join(codes) for codes in lists], "bad": is_bad})
    report = wauc.compare(frame, "bad", "miss=3,alarm=1", methods=["gbdt"], trials=1, folds=2, set=SMALL_TREES)
    report.model.save(tmp_path / "model")
    model = wauc.load_model(tmp_path / "model")

    new = code_lists(200, seed=2)
    scored = model.predict(pd.DataFrame({"codes": ["|".join(codes) for codes in new]}))
    assert roc_auc_score([not RISKY.isdisjoint(codes) for codes in new], scored.score) > 0.97
    backwards = model.predict(pd.DataFrame({"codes": [[int(code) for code in codes[::-1]] for codes in new]}))
    np.testing.assert_array_equal(backwards.score, scored.score)
    # A file of single codes comes as numbers.
    single = model.predict(pd.DataFrame({"codes": [461.0, np.nan]}))
    np.testing.assert_array_equal(single.score, model.predict(pd.DataFrame({"codes": ["461", ""]})).score)
    assert model.predict(pd.DataFrame({"codes": ["131,461"]}), explain=1).reason_1[0].startswith("codes has '461'")
