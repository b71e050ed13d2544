"""Jane Street's trades as a cost problem, prepared in two streaming passes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wauc.common.messages import counted
from wauc.data.costs import RETURN
from wauc.data.encoding import Encoding, Standard, squash
from wauc.data.schema import Schema
from wauc.data.writer import DatasetWriter
from wauc.errors import InputError
from wauc.settings.datasets import JaneStreet

from .jane_street_files import TradeFiles, Trades
from .synthetic import has_watermark


def prepare_jane_street(settings: JaneStreet, source: Path, writer: DatasetWriter) -> None:
    files = TradeFiles(source)
    left_out: Counter[str] = Counter()
    # Which days train is known only at the end of the pass, so the moments are kept day by day.
    moments: dict[int, np.ndarray] = {}
    for trades in _usable(files, settings, left_out):
        for day in np.unique(trades.days):
            moments[int(day)] = moments.get(int(day), 0) + _moments(trades.features[trades.days == day])
    days = np.array(sorted(moments))
    split_of_day = _split_days(len(days), settings, source)

    counts, sums, squares = np.sum([moments[day] for day in days[split_of_day == 0]], axis=0)
    live = np.flatnonzero(counts)
    if not len(live):
        raise InputError(f"{source}: every feature is empty on the training days")
    means = sums[live] / counts[live]
    deviations = np.sqrt(np.maximum(squares[live] / counts[live] - means**2, 0))
    deviations[deviations <= 1e-6 * np.abs(means)] = 1
    centres, scales = means.astype(np.float32), deviations.astype(np.float32)

    for trades in _usable(files, settings, Counter()):
        assigned = split_of_day[np.searchsorted(days, trades.days)]
        left_out["in the gaps between the splits"] += int(np.count_nonzero(assigned < 0))
        arrays = {
            "x": squash((trades.features[:, live] - centres) / scales),
            "y": trades.responses > 0,
            "groups": trades.days.astype(np.int32),
            "amounts": (trades.weights * trades.responses)[:, None],
        }
        writer.append_splits(assigned, arrays)

    writer.schema = Schema.of_numbers([files.features[at] for at in live])
    scalings = zip(centres.tolist(), scales.tolist(), strict=True)
    writer.encoding = Encoding([Standard(at, centre, scale) for at, (centre, scale) in enumerate(scalings)])
    writer.amounts = [RETURN]
    writer.synthetic |= has_watermark(next(iter(files)).features[0])
    spans = ", ".join(f"{days[split_of_day == at][0]}-{days[split_of_day == at][-1]}" for at in range(3))
    writer.notes.append(f"Jane Street, {files.layout.name} layout. Positive: {files.layout.response} > 0.")
    writer.notes.append(f"Training, validation and test days: {spans}. A missing value takes the training mean.")
    writer.notes += [f"Left out {counted(count, 'row')} {why}." for why, count in left_out.items() if count]
    if empty := [name for name, count in zip(files.features, counts, strict=True) if not count]:
        writer.notes.append(f"Left out as empty on every training day: {', '.join(empty)}.")


def _usable(files: TradeFiles, settings: JaneStreet, left_out: Counter[str]) -> Iterator[Trades]:
    last_day = np.inf if settings.last_day is None else settings.last_day
    for trades in files:
        if np.isinf(trades.features).any():
            name = files.features[int(np.isinf(trades.features).any(axis=0).argmax())]
            raise InputError(f"{files.paths[0]}: {name} holds infinity, perhaps from a conversion to float16")
        if (trades.weights < 0).any():
            raise InputError(f"{files.paths[0]}: weight must not be negative, got {np.nanmin(trades.weights):g}")
        keep = np.ones(len(trades.days), bool)
        for why, bad in {
            "with no day, weight or response": ~np.isfinite(trades.days + trades.weights + trades.responses),
            "outside first_day to last_day": (trades.days < settings.first_day) | (trades.days > last_day),
            "of zero weight, which score nothing": trades.weights == 0,
        }.items():
            left_out[why] += int(np.count_nonzero(bad & keep))
            keep &= ~bad
        yield Trades(np.floor(trades.days[keep]), trades.weights[keep], trades.responses[keep], trades.features[keep])


def _moments(features: np.ndarray) -> np.ndarray:
    present = ~np.isnan(features)
    values = np.where(present, features, 0).astype(np.float64)
    return np.array([present.sum(axis=0), values.sum(axis=0), np.einsum("ij,ij->j", values, values)])


def _split_days(count: int, settings: JaneStreet, source: Path) -> np.ndarray:
    """For each day in order, its split, or -1 in a gap."""
    if count < 3:
        raise InputError(f"{source} has usable trades on {counted(count, 'day')}; a split by days needs at least 3")
    # Shrink the gap between splits when there are few days.
    gap = min(settings.gap_days, count // 20)
    usable = count - 2 * gap
    val, test = (max(round(share * usable), 1) for share in settings.split[1:])
    return np.repeat([0, -1, 1, -1, 2], [max(usable - val - test, 1), gap, val, gap, test])[:count]
