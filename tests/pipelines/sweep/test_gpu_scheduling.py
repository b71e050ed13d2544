"""Who gets a GPU, and how much of it, on real Ray with declared cards."""

import json
import os

import pytest

from servers import free_port, ray_node
from studies import StudyFolder, run

# The id and type that the fake provider expects of the head.
HEAD_ID, HEAD = "f" * 51 + "00000", "ray.head.default"
AUTO = {"sweep.gpus_per_trial": "auto", "study.seeds": 1, "sweep.trials": 1}


@pytest.mark.slow
def test_trees_take_no_gpu_and_a_trial_that_runs_out_of_memory_gets_more(tmp_path):
    changes = AUTO | {"study.methods": ["faulty:Faulty", "gbdt"], "sweep.gpus": 1, "sweep.cpus": 2}
    study = StudyFolder.create(tmp_path / "study", changes)
    (study.switches / "needs-a-whole-gpu").touch()
    study.ready_to_sweep()
    output = study.run("wauc", "sweep")
    assert output.index("again with 0.5 of a card") < output.index("again with 1 of a card")
    assert "declares a GPU that it does not have" in output
    found = {
        record["method"]: (record["status"], record["place"]["visible_gpus"]) for record in study.records().values()
    }
    assert found == {"faulty:Faulty": ("completed", "0"), "gbdt": ("completed", "")}
    # The kind of device is part of a network's identity.
    (study.switches / "needs-a-whole-gpu").unlink()
    study.change({"sweep.gpus_per_trial": 0})
    assert "2 trials: 1 done, 1 to run" in study.call("sweep", "--dry-run")


@pytest.mark.chaos
def test_a_fixed_cluster_whose_nodes_have_ids_is_not_waited_for(tmp_path):
    port = free_port()
    changes = AUTO | {"study.methods": ["ce"], "sweep.address": f"127.0.0.1:{port}", "sweep.cpus": None}
    study = StudyFolder.create(tmp_path / "study", changes)
    study.ready_to_sweep()
    with ray_node("--port", port, "--cpus", 1, env={"RAY_CLOUD_INSTANCE_ID": "as-kuberay-sets-it"}):
        assert "did not answer" not in study.run("wauc", "sweep")
    assert [record["status"] for record in study.records().values()] == ["completed"]


@pytest.mark.chaos
def test_an_autoscaler_with_no_gpu_node_yet_is_made_to_add_them(tmp_path):
    """Ray's fake provider starts its nodes on this machine."""
    changes = AUTO | {"study.methods": ["faulty:Faulty"], "sweep.trials": 4, "sweep.stack": 1}
    study, port = StudyFolder.create(tmp_path / "study", changes), free_port()
    # A trial waits here until another process trains too, which takes a second node.
    (study.switches / "meet").mkdir()
    kinds = {HEAD: ({"CPU": 0}, 0), "gpu": ({"CPU": 1, "GPU": 1, "object_store_memory": 100 << 20}, 2)}
    config = {
        "cluster_name": "fake",
        "max_workers": 2,
        "provider": {
            # By its class, as Ray's wheel lacks the defaults that its short name needs.
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "available_node_types": {
            name: {"resources": resources, "node_config": {}, "max_workers": most}
            for name, (resources, most) in kinds.items()
        },
        "head_node_type": HEAD,
        "auth": {},
        "upscaling_speed": 1.0,
        "idle_timeout_minutes": 5,
        **{name: [] for name in ("initialization_commands", "setup_commands", "head_setup_commands")},
        **{name: [] for name in ("worker_setup_commands", "head_start_ray_commands", "worker_start_ray_commands")},
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    (tmp_path / "cluster.yaml").write_text(json.dumps(config))
    env = {"RAY_AUTH_TOKEN": os.urandom(16).hex(), "TEST_SWITCHES": str(study.switches)}
    fake = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1", "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID}
    fake |= {"RAY_CLOUD_INSTANCE_ID": HEAD_ID, "RAY_NODE_TYPE_NAME": HEAD}
    with ray_node("--port", port, "--cpus", 0, "--autoscaling-config", tmp_path / "cluster.yaml", env=env | fake):
        env["RAY_ADDRESS"] = f"127.0.0.1:{port}"
        run("wauc", "prepare", "--study", study.folder)
        assert "only 1 of 3 nodes" in study.run("wauc", "wait", "--nodes", 3, "--seconds", 1, env=env, status=1)
        study.run("wauc", "sweep", env=env)
        study.run("wauc", "wait", "--nodes", 3, "--seconds", 1, env=env)
    assert [record["place"]["visible_gpus"] for record in study.records().values()] == ["0"] * 4
    assert len(list((study.switches / "meet").iterdir())) == 2
