"""The MLflow UI on a study's store, on loopback only."""

import os
import sys

from wauc.common.messages import first_line, say
from wauc.errors import InputError

from ..study.study import Study
from .app import START_PAGE
from .connection import artifact_root, connect, is_server, tracking_uri
from .views import save_views


def serve(study: Study, port: int) -> None:
    """Saves the study's views, and then replaces this process with MLflow's server.

    A study that logs to a server needs no other, so only that server's address is printed.
    """
    uri = tracking_uri(study)
    if is_server(uri):
        say(f"This study logs to a server. Open {uri}")
        return
    try:
        client, experiment = connect(study)
        view = save_views(client, experiment, study.params.study.select_by, study.params.report.metrics or [])
    except Exception as error:
        raise InputError(f"cannot open the tracking store {uri}: {first_line(error)}") from None
    say(f"Open http://127.0.0.1:{port} for the {view}. The menu at the top right has the other views.")

    environment = os.environ | {
        # In the environment, a password is hidden from other users' `ps`.
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        START_PAGE: f"/experiments/{experiment}/runs?viewStateShareKey={view}",
    }
    options = {
        "--app-name": "wauc",
        "--host": "127.0.0.1",
        "--port": str(port),
        "--workers": "1",
        "--artifacts-destination": str(artifact_root(study)),
        # A line for each request would push the address off the screen.
        "--uvicorn-opts": "--no-access-log",
    }
    command = [sys.executable, "-P", "-m", "mlflow", "server"]
    for option, value in options.items():
        command += [option, value]
    os.execve(sys.executable, command, environment)
