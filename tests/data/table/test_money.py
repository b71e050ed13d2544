"""Amounts of money as spreadsheets and accountants write them."""

from dataclasses import replace

import pytest

from wauc.data.table.frames import read_frame
from wauc.data.table.numbers import read_numbers
from wauc.errors import InputError
from wauc.settings.datasets import Dialect


def amounts(cells, delimiter=",", **other_columns):
    sheet = read_frame({"value": cells, **other_columns}, Dialect())
    return read_numbers(replace(sheet, delimiter=delimiter), "value").tolist()


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["$49,007 ", " $\u00a01,234 "], ",", [49007, 1234]),
        (["£1,234", "£9,999"], "\t", [1234, 9999]),
        (["USD 1,234", "2,345 USD"], ",", [1234, 2345]),
        (["€49,007", "1,234 €"], ",", [49007, 1234]),
        (["49.007 €", "1.234 €"], ";", [49007, 1234]),
        (["€1.234", "€850", "€99", "€12"], ",", [1234, 850, 99, 12]),
        (["$3.499", "$13.599"], ",", [3.499, 13.599]),
        (["$0,125", "$1,234"], ",", [0.125, 1.234]),
        (["1.234,- €", "12,\u2013"], ";", [1234, 12]),
        (["CHF 1'234.-", "CHF 12.50"], ";", [1234, 12.5]),
        ([" $ -   ", "$-", "- €", "$5"], ",", [0, 0, 0, 5]),
        (["($1,234)", "$ (1,234)", "( 1,234 )", "- $ 1,234", "$-1,234", "$1,234-", "1,234 $-"], ",", [-1234] * 7),
    ],
)
def test_money_is_read(cells, delimiter, expected):
    assert amounts(cells, delimiter) == expected


def test_money_shows_the_mark_of_the_other_columns_unless_they_show_their_own():
    assert amounts(["51,000"], price=["$10,300"]) == [51000]
    assert amounts(["$51,000"], weight=["2,5"]) == [51]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["49,007", "1,234"], ","),
        (["1,659 €", "1,759 €"], ","),
        (["R$ 5,799", "R$ 6,099"], ","),
        (["1.659 €", "1.759 €"], ";"),
        (["$49,007", "$1,234"], ";"),
        (["$1,234", "$1.234"], ","),
    ],
)
def test_a_mark_that_stays_in_doubt_stops(cells, delimiter):
    with pytest.raises(InputError, match="decimal mark or a thousands mark"):
        amounts(cells, delimiter)
