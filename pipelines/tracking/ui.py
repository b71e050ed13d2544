"""The MLflow UI on a study's store, on loopback only."""

import os
import sys
from urllib.parse import urlencode

from wauc.common.messages import first_line, say
from wauc.errors import InputError

from ..config.study import Study
from .connection import artifact_root, connect, is_server, tracking_uri

# The summary runs, cheapest first.
_VIEW = urlencode(
    {
        "workflowType": "machine_learning",
        "searchFilter": "tags.`wauc.kind` = 'sweep'",
        "orderByKey": "metrics.`test_cost`",
        "orderByAsc": "true",
        "selectedColumns": ",".join(
            [
                *(f"metrics.`test_{name}`" for name in ("cost", "savings", "wauc", "auc")),
                *("params.`dataset`", "params.`costs`", "tags.`wauc.winner`", "tags.`dvc.exp_name`"),
            ]
        ),
    }
)


def serve(study: Study, port: int) -> None:
    uri = tracking_uri(study)
    if is_server(uri):
        say(f"This study logs to a server. Open {uri}")
        return
    try:
        _, experiment = connect(study)
    except Exception as error:
        raise InputError(f"cannot open the tracking store {uri}: {first_line(error)}") from None
    say(f"Open http://127.0.0.1:{port}/#/experiments/{experiment}/runs?{_VIEW}")
    # In the environment, a password is hidden from other users' `ps`.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--artifacts-destination", str(artifact_root(study))]
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options], environment)
