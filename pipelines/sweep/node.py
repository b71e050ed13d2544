"""A node of a Ray cluster, started as `ray start` would, but with nothing sent beyond the cluster."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import joblib

from wauc.errors import InputError

from .launcher import choose_network, scratch_folder


def run_node(join: str | None, ip: str, port: int, cpus: int | None, gpus: int | None, jobs_port: int | None) -> None:
    """Runs until it is interrupted. Without `join`, the node is the head."""
    token = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if "RAY_AUTH_TOKEN" not in os.environ:
        if not token.is_file():
            raise InputError(f"{token} is missing. Run `ray get-auth-token --generate`, and copy it to each node")
        os.environ["RAY_AUTH_TOKEN_PATH"] = str(token)
    os.environ["RAY_AUTH_MODE"] = "token"
    choose_network(ip)
    from ray._private import ray_constants, services
    from ray._private.node import Node
    from ray.scripts import scripts

    with scratch_folder() as scratch:
        options: dict[str, Any] = {"node-ip-address": ip, "num-gpus": gpus, "temp-dir": scratch}
        options["num-cpus"] = joblib.cpu_count() if cpus is None else cpus
        if join:
            options["address"] = join
        else:
            options |= {"port": port, "include-dashboard": bool(jobs_port), "dashboard-port": jobs_port}
        arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
        # Only the Jobs API needs the server that would ask the cloud metadata addresses.
        quiet: Any = mock.patch.object(Node, "start_api_server")
        if jobs_port:
            quiet = mock.patch.object(
                services, "start_api_server", _without_metadata(services.start_api_server, scratch)
            )
        # Ray's command refuses to join in loopback mode, though Ray itself can. So only the command is told otherwise.
        joinable = SimpleNamespace(**vars(ray_constants) | {"ENABLE_RAY_CLUSTER": True})
        may_join = mock.patch.object(scripts, "ray_constants", joinable if join else ray_constants)
        with quiet, may_join, mock.patch.object(Node, "start_ray_client_server"):
            scripts.start.main([*arguments, *["--head"] * (not join), "--block", "--disable-usage-stats"], "ray start")


def _without_metadata(start_server: Callable[..., Any], scratch: Path) -> Callable[..., Any]:
    """The server skips its queries if its home holds a cluster configuration. Only it gets that home."""

    def start(*arguments: Any, **options: Any) -> Any:
        home = tempfile.mkdtemp(dir=scratch)
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        user_packages = os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local"))
        with mock.patch.dict(os.environ, HOME=home, PYTHONUSERBASE=user_packages):
            return start_server(*arguments, **options)

    return start
