"""A node of a Ray cluster, started as `ray start` would, but with nothing sent beyond the cluster."""

import os
from pathlib import Path
from typing import Any

import joblib

from wauc.errors import InputError

from .cleanup import marks, scratch_folder
from .launcher import choose_network
from .ray_internals import ray_start


def run_node(
    join: str | None,
    ip: str,
    port: int,
    cpus: int | None,
    gpus: int | None,
    jobs_port: int | None,
    autoscaling: Path | None,
) -> None:
    """Runs a node, with the options of `wauc node`, until it is interrupted. Without `join`, it is the head."""
    token = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if "RAY_AUTH_TOKEN" not in os.environ:
        if not token.is_file():
            raise InputError(f"{token} is missing. Run `ray get-auth-token --generate`, and copy it to each node")
        os.environ["RAY_AUTH_TOKEN_PATH"] = str(token)
    os.environ["RAY_AUTH_MODE"] = "token"
    # By default a node waits 30 s for its work to end, and a batch system kills it first. Trials resume elsewhere.
    os.environ.setdefault("RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S", "0")
    # At its default level, gRPC logs an orderly close of the head's connections as if it were an error.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    choose_network(ip)
    with scratch_folder() as scratch:
        os.environ.update(marks(scratch))
        options: dict[str, Any] = {"node-ip-address": ip, "num-gpus": gpus, "temp-dir": scratch}
        options["num-cpus"] = joblib.cpu_count() if cpus is None else cpus
        if join:
            options["address"] = join
        else:
            options |= {"port": port, "include-dashboard": bool(jobs_port), "dashboard-port": jobs_port}
            options["autoscaling-config"] = autoscaling
        arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
        arguments += ["--block", "--disable-usage-stats"]
        ray_start(arguments, is_head=not join, serves_jobs=bool(jobs_port), scratch=scratch)
