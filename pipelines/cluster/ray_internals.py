"""Every use of Ray's private parts. Each raises if Ray has moved the part, and the tests reach them all."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from wauc.common.collector import collector_paused

if TYPE_CHECKING:
    from ray.tune import PlacementGroupFactory
    from ray.tune.experiment import Trial

# How long to watch for a new raylet, before the waiting and any error are left to Ray.
_RAYLET_SECONDS = 3


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _nothing(*arguments: Any, **options: Any) -> None:
    return None


def without_api_server() -> AbstractContextManager[None]:
    """Keeps Ray from starting its API server, which queries cloud metadata addresses even with the dashboard off."""
    from ray._private.node import Node

    return _replaced(Node, "start_api_server", _nothing)


@contextmanager
def bare_head(workers: int, variables: Mapping[str, str]) -> Iterator[None]:
    """Has `ray.init` start only what a sweep on one machine uses, and so many workers ahead of their actors.

    Left out are the API server, the dashboard's agent, the autoscaler's monitor and the monitor of logs. Each is a
    Python process that imports Ray, and the node would wait for the agent. What does start gets these
    environment variables, beside those of this process.
    """
    from ray._private import ray_constants, services, utils
    from ray._private.node import Node

    start_process = services.start_ray_process
    start_raylet = Node.start_raylet
    # The raylet must have an agent, and dies with it. A port of -1 says that the agent serves nothing there.
    idle_agent = subprocess.list2cmdline([sys.executable, "-I", "-S", "-c", "import signal; signal.pause()"])
    raylet_options = [
        f"--dashboard_agent_command={idle_agent}",
        "--metrics_agent_port=-1",
        "--metrics_export_port=-1",
        "--dashboard_agent_listen_port=-1",
        f"--num_prestart_python_workers={workers}",
    ]

    def start_with_options(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_RAYLET:
            command = [*command, *raylet_options]
        options["env_updates"] = {**(options.get("env_updates") or {}), **variables}
        return start_process(command, process_type, **options)

    def start_raylet_and_wait(node: Node, *arguments: Any, **options: Any) -> None:
        """Ray itself looks for the new node only once a second."""
        start_raylet(node, *arguments, **options)
        deadline = time.monotonic() + _RAYLET_SECONDS
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.02)

    with (
        without_api_server(),
        _replaced(Node, "start_raylet", start_raylet_and_wait),
        _replaced(Node, "start_monitor", _nothing),
        _replaced(Node, "start_log_monitor", _nothing),
        # It imports the dashboard, only to choose the agent's options.
        _replaced(utils, "get_dashboard_dependency_error", _nothing),
        _replaced(services, "start_ray_process", start_with_options),
        # Its handler of SIGTERM would replace ours, at a moment that we do not choose.
        _replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def keeping_workers() -> Iterator[None]:
    """Has Tune use the workers that started with this machine's Ray, and not lose them.

    By itself Tune passes some variables in a runtime environment, for which Ray starts new workers. These have this
    process's variables anyway. Tune also ends a worker that is nearly ready, to give its trial to one that is free.
    """
    from ray.tune.execution import class_cache
    from ray.tune.execution.tune_controller import TuneController

    reuse = TuneController._maybe_reuse_cached_actor

    def reuse_unless_placed(controller: TuneController, trial: "Trial") -> bool:
        own_actor = controller._trial_to_actor.get(trial)
        is_placed = own_actor is not None and controller._actor_manager.is_actor_started(own_actor)
        if is_placed and trial not in controller._resetting_trials:
            return False
        return reuse(controller, trial)

    with (
        _replaced(class_cache, "DEFAULT_ENV_VARS", {}),
        _replaced(class_cache, "ENV_VARS_TO_PROPAGATE", set()),
        _replaced(TuneController, "_maybe_reuse_cached_actor", reuse_unless_placed),
    ):
        yield


def shut_down() -> None:
    """Leaves Ray, and kills any processes that `ray.init` started. Ray would give each a second to end by itself."""
    import ray
    from ray._private.node import Node

    kill_all = Node.kill_all_processes

    def kill_at_once(node: Node, **options: Any) -> None:
        kill_all(node, **options | {"allow_graceful": False})

    # Ray ends the process if another thread frees one of its references while it shuts down.
    with collector_paused(), _replaced(Node, "kill_all_processes", kill_at_once):
        ray.shutdown()


def one_connection_attempt() -> AbstractContextManager[None]:
    """Makes Ray give up on a dead address after one try. By default it goes on for ten minutes and more."""
    from ray._private import ray_constants

    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", "10")
    return _replaced(ray_constants, "NUM_REDIS_GET_RETRIES", 1)


def autoscaler_status() -> Any:
    """The cluster's nodes and waiting demands, and what the autoscaler last made of them."""
    from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    return GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status(timeout_s=30))


def has_autoscaler() -> bool:
    """Whether an autoscaler of version 2 runs. Its nodes have ids, but under KubeRay so have a fixed cluster's."""
    from ray.autoscaler.v2.utils import is_autoscaler_v2

    nodes = autoscaler_status().cluster_resource_state.node_states
    return any(node.instance_id for node in nodes) and is_autoscaler_v2(fetch_from_server=True)


def ray_start(arguments: list[str], is_head: bool, serves_jobs: bool, scratch: Path) -> None:
    """The command `ray start`, in this process."""
    from ray._private import ray_constants, services, utils
    from ray._private.node import Node
    from ray.scripts import scripts

    quiet_server = partial(_without_metadata, services.start_api_server, scratch)
    # Ray's command refuses to join in loopback mode, though Ray itself can. So only the command is told otherwise.
    joinable = SimpleNamespace(**vars(ray_constants) | {"ENABLE_RAY_CLUSTER": True})
    with (
        _replaced(services, "start_api_server", quiet_server) if serves_jobs else without_api_server(),
        _replaced(scripts, "ray_constants", ray_constants if is_head else joinable),
        _replaced(Node, "start_ray_client_server", _nothing),
        _replaced(utils, "set_sigterm_handler", _end_well_on_signals),
    ):
        scripts.start.main([*arguments, "--head"] if is_head else arguments, "ray start")


def _end_well_on_signals(stop_node: Callable[..., None]) -> None:
    """Stops the node and exits with 0 on a signal. Ray would exit with 1, which a batch system logs as a failure."""

    def stop(*arguments: Any) -> None:
        with suppress(SystemExit):
            stop_node(*arguments)
        sys.exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


def _without_metadata(start_server: Callable[..., Any], scratch: Path, *arguments: Any, **options: Any) -> Any:
    """Starts the API server in a home that holds a cluster configuration, so that it skips its metadata queries."""
    home = tempfile.mkdtemp(dir=scratch)
    before = dict(os.environ)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))
    os.environ["HOME"] = home
    try:
        return start_server(*arguments, **options)
    finally:
        os.environ.clear()
        os.environ.update(before)


def keep_idle_workers(controller: Any, resources: "PlacementGroupFactory", more: int) -> None:
    """Lets Tune keep this many more idle workers of one kind, or fewer. By itself it ends any that no trial wants."""
    controller._tune_controller._actor_cache.increase_max(resources, more)


def trial_maker(experiment: Path) -> Callable[[str, dict[str, Any]], "Trial"]:
    """Makes Tune's trials, from an id and a config, for its loggers to write straight into an experiment's folder.

    Only a running Tuner is meant to make these, and a Tuner has one folder, where a sweep needs one for each search.
    """
    from ray.train._internal.storage import StorageContext
    from ray.tune.experiment import Trial

    class InPlace(Trial):
        local_path = Trial.path

    storage = StorageContext(experiment.parent, experiment.name)

    def make(name: str, config: dict[str, Any]) -> Trial:
        trial: Any = InPlace("wauc", config=config, evaluated_params=config, trial_id=name, storage=storage, stub=True)
        trial.relative_logdir = name
        trial.storage.trial_dir_name = name
        trial.init_local_path()
        trial.create_placement_group_factory()
        return trial

    return make
