"""Keeps the dependencies from calling home."""

import os

# Each is read at import, so all are set before anything else loads.
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def switch_off_telemetry() -> None:
    """Sets the variables that keep Ray, MLflow, DVC and Hugging Face quiet, here and in every child process."""
    os.environ.update(_QUIET)
