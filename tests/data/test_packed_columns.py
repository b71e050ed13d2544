"""Prepared data keeps each column in the smallest type that holds it."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wauc.data.packing import pack, unpack
from wauc.data.typed import split_columns

NUMBERS = st.one_of(
    st.floats(allow_infinity=False), st.integers(-(2**33), 2**33).map(lambda cents: cents / 100), st.integers(-130, 130)
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(NUMBERS, st.integers(-129, 128) | st.just(np.nan)), min_size=1, max_size=5))
def test_packing_loses_nothing(rows):
    rows = np.array(rows, float)
    packing, arrays = pack(list(rows.T))
    np.testing.assert_array_equal(split_columns(unpack(packing, arrays.get)), rows.T)
