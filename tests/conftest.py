import os

from wauc_pipelines.common.privacy import switch_off_telemetry

switch_off_telemetry()
# Two test processes share the cores, and a developer's own cluster or server must stay out of it.
os.environ.setdefault("OMP_NUM_THREADS", "1")
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "DVC_ROOT", "DVC_STAGE"):
    os.environ.pop(name, None)
