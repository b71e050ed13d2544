"""The baselines of the sweep benchmark: a study's trials on Ray Tune, set up as its tutorials or an expert would.

The expert reuses actors, and indexes tensors in place of a DataLoader.
"""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from wauc.data.dataset import Dataset
from wauc.options import TrainOptions
from wauc_pipelines.cluster.launcher import launch
from wauc_pipelines.study.study import Study


def train(
    config: dict[str, Any], arrays: dict[str, np.ndarray], options: TrainOptions, costs: str, expert: bool
) -> None:
    import torch
    from ray import tune
    from torch import nn
    from torch.utils.data import DataLoader, TensorDataset

    from wauc.metrics import evaluate

    torch.manual_seed(0)
    rows, labels, validation = (torch.tensor(arrays[name]).float() for name in ("train_x", "train_y", "val_x"))
    loader = DataLoader(TensorDataset(rows, labels), batch_size=options.batch_size, shuffle=True)
    first, second = options.hidden
    model = nn.Sequential(
        nn.Linear(rows.shape[1], first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 1)
    )
    optimizer = torch.optim.AdamW(model.parameters(), **config["settings"])
    steps = options.epochs * math.ceil(len(rows) / options.batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, config["settings"]["lr"], steps, pct_start=0.25, cycle_momentum=False
    )
    for _ in range(options.epochs):
        indexed = ((rows[at], labels[at]) for at in torch.randperm(len(rows)).split(options.batch_size))
        for batch, targets in indexed if expert else loader:
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(batch).squeeze(1), targets).backward()
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            metrics = evaluate(arrays["val_y"], model(validation).squeeze(1).double().sigmoid().numpy(), costs)
        tune.report({"val_wauc": metrics.wauc, "val_cost": metrics.cost, "val_auc": metrics.auc})


def main(folder: Path, baseline: str) -> None:
    study, expert = Study.open(folder), baseline == "expert"
    (candidate,), sweep = study.candidates("mine"), study.params.sweep
    data = Dataset.open(study.prepared("mine"))
    encoding, rows = data.schema.fit_encoding("one-hot", data.training("x"), data.training("y"))
    arrays = {"train_x": rows, "train_y": data.training("y"), "val_x": encoding(data.validation("x"))}
    arrays["val_y"] = data.validation("y")
    # Our launcher keeps Ray on loopback. It also turns off Tune's file loggers, which helps the baseline.
    with launch(sweep, []) as cluster:
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        logger = MLflowLoggerCallback(f"sqlite:///{folder}/{baseline}.db", experiment_name=baseline)
        given = {"arrays": arrays, "options": candidate.options, "costs": study.params.study.costs[0], "expert": expert}
        tune.Tuner(
            tune.with_parameters(train, **given),
            tune_config=tune.TuneConfig(reuse_actors=expert),
            param_space={"settings": tune.grid_search([candidate.drawn(sweep.seed, at) for at in range(sweep.trials)])},
            run_config=tune.RunConfig(storage_path=str(cluster.scratch / "tune"), callbacks=[logger], verbose=0),
        ).fit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
