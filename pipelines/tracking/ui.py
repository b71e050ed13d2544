"""The MLflow UI on a study's store, on loopback only."""

import json
import os
import sys
from typing import Any

from wauc.common.messages import first_line, say
from wauc.errors import InputError

from ..config.study import Study
from .app import START_PAGE
from .connection import artifact_root, connect, is_server, tracking_uri
from .runs import CHOSEN, CURRENT

_SUMMARIES = "tags.`wauc.kind` = 'sweep'"
_SETTINGS_SHOWN = ("lr", "weight_decay", "bandwidth", "beta")


def serve(study: Study, port: int) -> None:
    uri = tracking_uri(study)
    if is_server(uri):
        say(f"This study logs to a server. Open {uri}")
        return
    try:
        client, experiment = connect(study)
        client.set_experiment_tag(experiment, "mlflow.sharedViewState.methods", json.dumps(_view(client, experiment)))
    except Exception as error:
        raise InputError(f"cannot open the tracking store {uri}: {first_line(error)}") from None
    say(f"Open http://127.0.0.1:{port}")
    # In the environment, a password is hidden from other users' `ps`.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    environment[START_PAGE] = f"/experiments/{experiment}/runs?viewStateShareKey=methods"
    options = ["--app-name", "wauc", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--artifacts-destination", str(artifact_root(study))]
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options], environment)


def _view(client: Any, experiment: str) -> dict[str, Any]:
    """The latest report's summaries, cheapest first, as a view that the UI has saved. Before any report, all."""
    current = f"tags.`{CURRENT}` = 'True'"
    summaries = client.search_runs([experiment], current)
    logged = {name for run in summaries for name in run.data.metrics}
    columns = [f"metrics.`test_{name}`" for name in ("cost", "savings", "wauc", "auc")]
    columns += [f"metrics.`{CHOSEN}{name}`" for name in _SETTINGS_SHOWN if f"{CHOSEN}{name}" in logged]
    columns += ["params.`dataset`", "params.`costs`", "tags.`wauc.winner`", "tags.`dvc.exp_name`"]
    order = {"orderByKey": "metrics.`test_cost`", "orderByAsc": True}
    return {"searchFilter": current if summaries else _SUMMARIES, "selectedColumns": columns} | order
