"""Methods set up on random rows, for benchmarks that time training alone."""

from typing import Any

import numpy as np
import torch

from wauc.decisions.cost_sets import as_costs, cost_set
from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.methods.gradient import GradientMethod
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults


def random_task(count: int, shape: tuple[int, ...], options: TrainOptions, device: str = "cpu") -> Task:
    """Images if `shape` has three axes, and otherwise a table."""
    random = np.random.default_rng(0)
    size = (count, *shape)
    return Task(
        rows=random.integers(256, size=size, dtype=np.uint8) if len(shape) == 3 else random.random(size, np.float32),
        labels=(random.random(count) < 0.1).astype(np.int8),
        costs=as_costs(cost_set("normal(0.5,1)")),
        model=describe_model(options, shape),
        options=options,
        device=torch.device(device),
    )


def start_method(name: str, task: Task, members: int = 1) -> GradientMethod:
    """With its default settings, and the same first weights each time."""
    method = get_method(name)
    assert issubclass(method, GradientMethod)
    torch.manual_seed(0)
    return method(task, [defaults(method.search_space(task.options))] * members)


def mixed_table(rows: int, seed: int = 0, first_id: int = 0) -> Any:
    """Claims, as an Arrow table: an id, 6 amounts, 3 counts with blanks, 4 categories of text, a date and a label."""
    import pyarrow as pa
    import pyarrow.compute as pc

    random = np.random.default_rng(seed)
    ids = pc.binary_join_element_wise("CLM-", pa.array(first_id + 10**8 + np.arange(rows)).cast(pa.string()), "")
    logs, codes = random.normal(size=(6, rows)), [random.integers(size, size=rows) for size in (3, 12, 50, 2000)]
    columns = {"claim": ids} | {f"amount {at}": np.exp(5 + log).round(2) for at, log in enumerate(logs)}
    columns |= {f"count {at}": pa.array(random.poisson(3, rows), mask=random.random(rows) < 0.05) for at in range(3)}
    for name, column in zip(("channel", "region", "product", "merchant"), codes, strict=True):
        columns[name] = pa.array([f"{name} {code}" for code in range(2000)]).take(column)
    columns["filed"] = pa.array(np.datetime64("2024-01-01") + random.integers(365, size=rows))
    risk = logs[0] - logs[1] * logs[2] + np.sin(codes[1]) + 0.5 * np.sin(codes[3]) + random.logistic(size=rows)
    return pa.table(columns | {"fraud": (risk > 3.5).astype(np.int8)})


def payments(rows: int, seed: int = 0) -> Any:
    """An Arrow table of 21 features, 5 of them categories of text, and a label that is 1.5% positive."""
    import pyarrow as pa

    random = np.random.default_rng(seed)
    x = random.standard_normal((16, rows), np.float32).round(2)
    codes = [(size * random.random(rows) ** 2).astype(int) for size in (3, 12, 50, 300, 2000)]
    columns = {"amount": np.exp(4 + x[0]).round(2)} | {f"x{at}": x[at] for at in range(1, 15)}
    columns["x15"] = pa.array(x[15], mask=random.random(rows) < 0.1)
    for name, column in zip(("channel", "region", "product", "issuer", "merchant"), codes, strict=True):
        columns[name] = pa.array([f"{name} {code}" for code in range(2000)]).take(column)
    risk = (
        0.8 * x[0] - 0.7 * x[1] * x[2] + np.abs(x[3]) + 1.2 * (x[4] > 1) * (codes[0] == 1) + 0.2 * x[5:10].sum(axis=0)
    )
    risk += 0.5 * np.sin(codes[1]) + 0.4 * np.sin(codes[3]) + 0.6 * np.sin(codes[4]) + random.logistic(size=rows)
    return pa.table(columns | {"fraud": (risk > 6.08).astype(np.int8)})


def normal_columns(rows: int, seed: int = 0) -> Any:
    """An Arrow table of 20 normal columns, two of which interact, a category of 300 values, and 4.6% positives."""
    import pyarrow as pa

    random = np.random.default_rng(seed)
    x = random.standard_normal((20, rows), np.float32)
    shops = random.integers(300, size=rows)
    columns = {f"x{at}": column for at, column in enumerate(x)}
    columns["shop"] = pa.array([f"shop {code}" for code in range(300)]).take(shops)
    risk = x[0] + 0.5 * x[1] - 0.8 * x[2] * x[3] + 0.2 * x[4:10].sum(axis=0) + 0.7 * np.sin(shops)
    return pa.table(columns | {"fraud": (risk + random.logistic(size=rows) > 4).astype(np.int8)})


def deliveries(rows: int, seed: int = 0) -> Any:
    """A year's log, as an Arrow table: the time, four entities, a distance, and the label `y` for a late delivery.

    Depots, regions and firms have good and bad days, which only their recent labels show.
    """
    import pyarrow as pa

    random = np.random.default_rng(seed)
    minutes = np.sort(random.integers(365 * 24 * 60, size=rows))
    days, minute_of_day = np.divmod(minutes, 24 * 60)
    distances = np.exp(random.normal(4, 0.7, rows)).round()
    columns = {"time": pa.array(np.datetime64("2023-01-01", "s") + 60 * minutes), "distance": pa.array(distances)}
    risk = 1.5 * minute_of_day / (24 * 60) + 0.3 * np.log(distances) + random.logistic(size=rows)
    # Each entity's number of values, and the deviation of its daily risk.
    entities = {"firm": (16, 0.5), "van": (4000, 0.0), "depot": (3, 0.9), "region": (100, 0.4)}
    for name, (count, deviation) in entities.items():
        codes = (count * random.random(rows) ** 2).astype(int)
        columns[name] = pa.array([f"{name} {code}" for code in range(count)]).take(codes)
        risk += random.normal(0, deviation, (count, 365))[codes, days]
    return pa.table(columns | {"y": (risk > 4.7).astype(np.int8)})
