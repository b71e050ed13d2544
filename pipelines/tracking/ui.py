"""The MLflow UI on a study's store, on loopback only."""

import json
import os
import sys

from wauc.common.messages import first_line, say
from wauc.errors import InputError

from ..config.study import Study
from .app import START_PAGE
from .connection import artifact_root, connect, is_server, tracking_uri

# The summary runs, cheapest first, as a view that the UI has saved.
_VIEW = {
    "searchFilter": "tags.`wauc.kind` = 'sweep'",
    "orderByKey": "metrics.`test_cost`",
    "orderByAsc": True,
    "selectedColumns": [
        *(f"metrics.`test_{name}`" for name in ("cost", "savings", "wauc", "auc")),
        *("params.`dataset`", "params.`costs`", "tags.`wauc.winner`", "tags.`dvc.exp_name`"),
    ],
}


def serve(study: Study, port: int) -> None:
    uri = tracking_uri(study)
    if is_server(uri):
        say(f"This study logs to a server. Open {uri}")
        return
    try:
        client, experiment = connect(study)
        client.set_experiment_tag(experiment, "mlflow.sharedViewState.methods", json.dumps(_VIEW))
    except Exception as error:
        raise InputError(f"cannot open the tracking store {uri}: {first_line(error)}") from None
    say(f"Open http://127.0.0.1:{port}")
    # In the environment, a password is hidden from other users' `ps`.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    environment[START_PAGE] = f"/experiments/{experiment}/runs?viewStateShareKey=methods"
    options = ["--app-name", "wauc", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--artifacts-destination", str(artifact_root(study))]
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options], environment)
