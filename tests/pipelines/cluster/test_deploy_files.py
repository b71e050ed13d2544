"""The files for Kubernetes name the versions that this release has, and agree on the token."""

import re

from ruamel.yaml import YAML

import wauc
from studies import ROOT


def test_the_image_and_ray_are_of_this_release():
    text = "".join(path.read_text() for path in (ROOT / "deploy").iterdir())
    assert set(re.findall(r"\bwauc:(\d[\d.]*\d)", text)) == {wauc.__version__}
    (ray,) = re.findall(r'rayVersion: "(.*)"', text)
    assert f"\nray=={ray}\n" in (ROOT / "constraints.txt").read_text()


def test_the_operator_owns_the_token_and_the_job_reads_its_secret():
    cluster, _ = YAML(typ="safe").load_all(ROOT / "deploy/kuberay.yaml")
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    # The operator would keep a container's own token, and then send another.
    assert "RAY_AUTH" not in str(cluster)
    job = YAML(typ="safe").load(ROOT / "deploy/rayjob.yaml")
    (submitter,) = job["spec"]["submitterPodTemplate"]["spec"]["containers"]
    (token,) = (variable for variable in submitter["env"] if variable["name"] == "RAY_AUTH_TOKEN")
    assert token["valueFrom"]["secretKeyRef"] == {"name": cluster["metadata"]["name"], "key": "auth_token"}
