"""Whether a cluster would grow. Ray's autoscaler does not announce its kinds of node, so it is asked for one."""

import time

from wauc.common.messages import warn

from .ray_internals import autoscaler_status, has_autoscaler

# How long to wait for the autoscaler's answer.
_PATIENCE_SECONDS = 60


def would_grow(worker: dict[str, float], count: int) -> bool:
    """Whether an autoscaler would add the nodes for `count` workers of these resources. Asking may start a node."""
    import ray

    if not has_autoscaler():
        return False
    demand = ray.util.placement_group([worker] * count)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    # The first version of the cluster's state that holds our demand.
    asked_in = None
    try:
        while time.monotonic() < deadline:
            if ray.util.placement_group_table(demand)["state"] == "CREATED":
                return True
            status = autoscaler_status()
            cluster = status.cluster_resource_state
            answer = status.autoscaling_state
            if asked_in is None and cluster.pending_gang_resource_requests:
                asked_in = cluster.cluster_resource_state_version
            if asked_in is not None and answer.last_seen_cluster_resource_state_version >= asked_in:
                return not answer.infeasible_gang_resource_requests
            time.sleep(0.5)
    finally:
        ray.util.remove_placement_group(demand)
    warn("the autoscaler did not answer. If the cluster can grow, set sweep.autoscale and sweep.gpus_per_trial")
    return False
