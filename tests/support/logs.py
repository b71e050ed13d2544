"""A synthetic log of payments, in which terminals are misused for a week or two and stolen cards pay large amounts."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")
HISTORY = {"time": "When", "entity": ["Customer", "Terminal"], "label_delay": "2d"}
QUICK = {"methods": "gbdt", "trials": 1, "folds": 2, "set": {"sweep.space.gbdt.num_leaves": 4}}


def payments(rows=4000, seed=0, days=120):
    random = np.random.default_rng(seed)
    minutes = np.sort(random.integers(days * 1440, size=rows))
    customer = random.integers(60, size=rows)
    terminal = random.integers(25, size=rows)
    misused = (minutes / 1440 - random.uniform(0, days, 25)[terminal]) % 70 < 12
    stolen = random.random(rows) < 0.04
    amount = random.lognormal(3, 1.2, 60)[customer] * random.lognormal(0, 0.2, rows) * np.where(stolen, 4, 1)
    log = {"When": START + pd.to_timedelta(minutes, "min"), "Customer": customer + 1000}
    log |= {"Terminal": [f"T{code}" for code in terminal], "Amount": amount.round(2)}
    return pd.DataFrame(log | {"fraud": (stolen | (misused & (random.random(rows) < 0.8))).astype(int)})


def day(number):
    return START + pd.Timedelta(days=number)
