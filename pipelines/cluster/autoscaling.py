"""Whether a cluster would grow. Ray's autoscaler does not announce its kinds of node, so it is asked for one."""

import time

from wauc.common.messages import warn

from .ray_internals import autoscaler_status, has_autoscaler

_PATIENCE = 60


def would_make_room(trial: dict[str, float], count: int) -> bool:
    """For this many trials at once. Asking may start a node."""
    import ray

    if not has_autoscaler():
        return False
    demand, deadline, asked_at = ray.util.placement_group([trial] * count), time.monotonic() + _PATIENCE, None
    try:
        while time.monotonic() < deadline:
            if ray.util.placement_group_table(demand)["state"] == "CREATED":
                return True
            cluster, answer = (status := autoscaler_status()).cluster_resource_state, status.autoscaling_state
            if asked_at is None and cluster.pending_gang_resource_requests:
                asked_at = cluster.cluster_resource_state_version
            if asked_at is not None and answer.last_seen_cluster_resource_state_version >= asked_at:
                return not answer.infeasible_gang_resource_requests
            time.sleep(0.5)
    finally:
        ray.util.remove_placement_group(demand)
    warn("the autoscaler did not answer. If the cluster can grow, set sweep.autoscale and sweep.gpus_per_trial")
    return False
