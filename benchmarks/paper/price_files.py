"""A file of daily prices, as trades in the layout of Jane Street's 2020-21 competition."""

from pathlib import Path

import numpy as np
import pandas as pd

from wauc.data.table.dates import read_dates
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

# In trading days: the single returns that a row sees, and the windows of its other features.
_LAGS = 10
_RETURN_WINDOWS = (5, 21, 63, 126, 252)
_VOLATILITY_WINDOWS = (21, 63)
_MARKET_WINDOWS = (1, 5, 21)
_LAYOUT = "Give a row for each day, and a column of adjusted closing prices for each stock"


def read_prices(path: Path, date: str, dialect: Dialect) -> pd.DataFrame:
    """A row for each day, oldest first, and a column for each stock, by name. A missing price is NaN."""
    sheet = read_table(path, dialect, [date])
    date = sheet.find(date)
    stocks = sorted(sheet.headers.keys() - {date, *sheet.index})
    if not stocks or {"open", "close"} <= set(stocks):
        raise InputError(f"{path} has {'several prices of one stock' if stocks else 'no prices'}. {_LAYOUT}")
    days = np.floor(read_dates(sheet, date).clock)
    sheet.require(date, ~np.isnan(days), "{} is no date. Fill it in, or remove the row")
    sheet.require(date, ~pd.Index(days).duplicated(), "the day {} comes twice", f". {_LAYOUT}")
    prices = {}
    for name in stocks:
        values = prices[sheet.headers[name]] = read_numbers(sheet, name, ". Keep only dates and prices in the file")
        is_price = np.isnan(values) | (np.isfinite(values) & (values > 0))
        sheet.require(name, is_price, "{} is no price above 0. Leave a missing price blank")
    # A holiday may have a row with no prices, which would leave the day before it without a next return.
    return pd.DataFrame(prices, pd.to_datetime(days, unit="D")).dropna(how="all").sort_index()


def as_trades(prices: pd.DataFrame) -> pd.DataFrame:
    """A trade for each stock and day with a price: buy 1 at that close, and sell at the next.

    Its features use prices up to that close. With no next price `resp` is NaN, and `prepare` drops the row.
    """
    returns = prices / prices.shift(1) - 1
    features = [returns.shift(lag) for lag in range(_LAGS)]
    features += [prices / prices.shift(days) - 1 for days in _RETURN_WINDOWS]
    features += [returns.rolling(days).std() for days in _VOLATILITY_WINDOWS]
    columns = [feature.to_numpy() for feature in features]
    for days in _MARKET_WINDOWS:
        market = returns.mean(axis=1).rolling(days).sum().to_numpy()
        columns.append(np.broadcast_to(market[:, None], prices.shape))

    day, stock = np.nonzero(prices.notna().to_numpy())
    trades = {"date": day, "weight": 1.0, "resp": returns.shift(-1).to_numpy()[day, stock]}
    trades |= {f"feature_{number}": values[day, stock].astype(np.float32) for number, values in enumerate(columns)}
    return pd.DataFrame(trades | {"ts_id": np.arange(len(day))})
