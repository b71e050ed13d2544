"""A number means the same whether or not it has been a float32."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from wauc.data.columns import Category, Number
from wauc.data.encoding import Bands
from wauc.data.schema import Schema
from wauc.data.segments import Segment
from wauc.data.table.frames import read_frame
from wauc.data.table.numbers import read_numbers
from wauc.data.typed import join_columns
from wauc.deploy.drift import Profile
from wauc.settings.datasets import Dialect

# Float32 rounds some of each down, and some up.
PRICES = np.repeat([0.1, 9.99, 19.99, 29.99], 100)
THIRDS = np.repeat([1 / 3, 5 / 7, 7 / 3, 99_999_999], 100)
LABELS = np.arange(400) % 2
FORMS = {
    "float64": lambda values: values,
    "float32": lambda values: values.astype(np.float32),
    "widened": lambda values: values.astype(np.float32).astype(float),
    "text": lambda values: values.astype(str),
    "decimal": lambda values: [Decimal(text) for text in values.astype(str)],
}


def sheet_of(cells, **dialect):
    return read_frame(pd.DataFrame({"fee": cells}), Dialect(**dialect))


def drift(column, training, later):
    schema = Schema([column])
    profile = Profile.fit(schema, join_columns([training]), None)
    return profile.changes(schema, profile.count(schema, join_columns([later])))


@pytest.mark.parametrize("trained_on", ["float64", "float32", "widened"])
@pytest.mark.parametrize("values", [PRICES, THIRDS])
def test_no_form_drifts_or_changes_its_band(values, trained_on):
    column, training = Number.learn(sheet_of(FORMS[trained_on](values)), "fee", [])
    (bands,) = column.steps(0, training, LABELS, "bands", 1)
    for form in FORMS.values():
        sheet = sheet_of(form(values))
        later, _ = Schema([column]).as_spelt_in(sheet).columns[0].read(sheet)
        assert drift(column, training, later) == {}
        assert bands(later).sum(axis=1).tolist() == np.repeat(range(4), 100).tolist()
        if values is PRICES:
            assert bands.edges == [0.1, 9.99, 19.99]
            # So ratios, and the hashes by which old rows are known, are the same too.
            assert later.tolist() == training.tolist()


@pytest.mark.parametrize("trained_on", FORMS)
def test_a_numeric_category_is_found_in_every_form(trained_on):
    column, training = Category.learn(sheet_of(FORMS[trained_on](PRICES)), "fee", [])
    for form in FORMS.values():
        later, _ = column.digested(is_entity=False).read(sheet_of(form(PRICES)))
        assert later.tolist() == training.tolist()
    unseen, _ = column.read(sheet_of(FORMS["widened"](PRICES + 0.01)))
    assert np.isnan(unseen).all()


def test_real_drift_is_still_found_in_float32():
    widened = FORMS["widened"]
    assert "are below 9.99" in drift(Number("fee"), PRICES[100:], widened(PRICES[100:] - 0.01))["fee"]
    assert "gone constant" in drift(Number("fee"), PRICES[150:290], widened(np.full(300, 19.99)))["fee"]


def test_values_that_only_float64_tells_apart_keep_their_bands():
    days = np.repeat([20250103.0, 20250104, 20250105, 20250106], 100)
    (bands,) = Number("day").steps(0, days, LABELS, "bands", 1)
    assert bands(days[::100]).sum(axis=1).tolist() == [0, 1, 2, 3]


def test_the_bands_of_an_earlier_release_compare_exactly():
    assert Bands(0, [0.1], 0.0, False)(np.array([0.1, float(np.float32(0.1))])).ravel().tolist() == [False, True]


def test_segments_and_missing_codes_hold_in_float32():
    single = np.array([0.1, -999.9], np.float32)
    assert Segment("fee", "fee", edges=[0.1]).read(sheet_of(single)).tolist() == [0, 0]
    assert np.isnan(read_numbers(sheet_of(single, missing=["-999.9"]), "fee")).tolist() == [False, True]
