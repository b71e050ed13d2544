"""The benchmark's trades, from synthetic prices."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.paper.price_files import as_trades, read_prices
from samples import prepared
from wauc.data.costs import RETURN
from wauc.errors import InputError
from wauc.settings.datasets import Dialect


def random_prices(seed=0, days=400):
    steps = np.random.default_rng(seed).normal(0, 0.02, (days, 3))
    prices = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), pd.bdate_range("2020-01-01", periods=days), list("ABC"))
    # One stock is listed late, and one misses a day.
    prices.iloc[:30, 1] = prices.iloc[280, 2] = np.nan
    return prices


@pytest.mark.parametrize("today", [0, 29, 279, 350])
def test_a_later_price_never_changes_an_earlier_row(today):
    prices, others = random_prices(), random_prices(seed=1).bfill()
    known = as_trades(prices).query("date <= @today")
    for later in (others[today + 1 :], others[:0]):
        again = as_trades(pd.concat([prices[: today + 1], later])).query("date <= @today")
        pd.testing.assert_frame_equal(again.drop(columns="resp"), known.drop(columns="resp"), check_exact=True)
        # Only today's response looks ahead, by one day.
        pd.testing.assert_series_equal(again.resp[again.date < today], known.resp[known.date < today])
        assert not again.resp.equals(known.resp)


def test_a_trade_earns_the_next_return_and_prepare_reads_the_layout(tmp_path):
    prices = random_prices()
    trades = as_trades(prices)
    first, closes = trades[trades.date == 300].iloc[0], prices.A.to_numpy()
    returns = closes[[301, 300, 299, 300]] / closes[[300, 299, 298, 48]] - 1
    np.testing.assert_allclose(first[["resp", "feature_0", "feature_1", "feature_14"]], returns, rtol=1e-6)

    trades.to_parquet(tmp_path / "train.parquet")
    data = prepared(tmp_path / "study", {}, "jane-street", sources={"jane_street": str(tmp_path / "train.parquet")})
    later = prices.to_numpy()[data.array("test", "groups").min() :]
    assert data.shape == (20,)
    np.testing.assert_allclose(data.amount("test", RETURN), (later[1:] / later[:-1] - 1).ravel(), rtol=1e-5)


def test_days_and_stocks_are_put_in_order_and_a_holiday_is_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("Date;B;A\n14.01.2020;;1,5\n13.01.2020;;\n10.01.2020;2;1,25\n")
    prices = read_prices(tmp_path / "a.csv", "date", Dialect())
    assert list(prices.index.day) == [10, 14]
    np.testing.assert_array_equal(prices, [[1.25, 2], [1.5, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,A\n2020-01-01,1\n2020-01-01,2\n", "row 3: the day '2020-01-01' comes twice"),
        ("date,A\n2020-01-01,1\n,2\n", "row 3: an empty cell is no date"),
        ("date,A\n2020-01-01,1\n2020-01-02,0\n", "'A', row 3: '0' is no price above 0"),
        ("Date,Open,Close,Volume\n2020-01-01,1,2,300\n", "several prices of one stock"),
    ],
)
def test_a_file_that_would_give_wrong_returns_is_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_prices(tmp_path / "a.csv", "date", Dialect())
