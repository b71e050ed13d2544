"""The files for Kubernetes name the versions that this release has."""

import re

import wauc
from studies import ROOT


def test_the_image_and_ray_are_of_this_release():
    text = "".join(path.read_text() for path in (ROOT / "deploy").iterdir())
    assert set(re.findall(r"\bwauc:(\d[\d.]*\d)", text)) == {wauc.__version__}
    (ray,) = re.findall(r'rayVersion: "(.*)"', text)
    assert f"\nray=={ray}\n" in (ROOT / "constraints.txt").read_text()
