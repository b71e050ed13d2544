"""MLflow's own server, as the plugin that `wauc ui` runs.

MLflow's UI takes its view from the browser's storage, whatever the experiment's kind, and starts with the view for
GenAI. This plugin adds a script to the first page, which chooses the view for model training.
"""

import json
import os
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

# The environment variable in which `wauc ui` names the page to open first.
START_PAGE = "WAUC_UI_START"
_SCRIPT = """<script>
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
if (!location.hash) location.hash = %s;
</script>"""


def create_app() -> "FastAPI":
    """MLflow's web application, made to start on the study's list of methods or trials."""
    import flask
    from mlflow.server import app as pages

    with warnings.catch_warnings():
        # MLflow's own use of Starlette, which a user can do nothing about.
        warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")
        from mlflow.server.fastapi_app import app

    @pages.after_request
    def start_in_model_training(response: flask.Response) -> flask.Response:
        if flask.request.path != "/" or response.status_code != 200:
            return response
        script = _SCRIPT % json.dumps(os.environ.get(START_PAGE, ""))
        response.direct_passthrough = False
        page = response.get_data()
        response.set_data(page.replace(b"<head>", f"<head>{script}".encode(), 1))
        # Another study may be served at this address next.
        response.headers["Cache-Control"] = "no-store"
        return response

    return app
