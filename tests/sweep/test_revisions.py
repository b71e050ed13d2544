"""Seeded results stay as they are for as long as their revisions do, or stale trials would be reused.

After a change that is meant to alter them, raise the method's `revision`, or SHARED_REVISION, and run
`make revisions`. That records the results of new revisions, and leaves all others alone.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load

from samples import claims, costs_of, write_csv
from wauc.comparison.store import MemoryStore
from wauc.methods import METHOD_NAMES
from wauc.sweep.identity import revisions
from wauc.sweep.job import Job
from wauc.sweep.search import Search
from wauc.sweep.stacks import pack
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.study.study import Study

pytestmark = pytest.mark.slow

PINNED = Path(__file__).with_name("revisions.json")
# Each case's dataset and recipe. They cover every method, style of features and built-in network.
CASES = {name: ("claims", {"method": name}) for name in METHOD_NAMES} | {
    "catboost": ("claims", {"method": "catboost", "space": {"depth": 2}}),
    "forest": ("claims", {"method": "forest", "space": {"trees": 25}}),
    "one-hot": ("claims", {"method": "ce", "train": {"features": "one-hot", "optimizer": "sgd"}}),
    "tabm": ("claims", {"method": "ce", "train": {"model": "tabm"}}),
    "cnn": ("digits", {"method": "ce", "train": {"epochs": 1, "batch_size": 256}}),
}
# Another CPU rounds differently.
ROUNDING = {"rtol": 2e-3, "atol": 2e-4}


def seeded_results(folder):
    """A function from a case to its revisions, its objective after each epoch, and some of its test logits."""
    claims_file = {"path": str(write_csv(folder / "claims.csv", claims(300))), "label": "fraud"}
    settings = {
        "study": {"datasets": ["claims", "digits"], "methods": ["ce"], "costs": ["uniform(0.6,0.9)"], "folds": 2},
        "train": {"epochs": 2, "batch_size": 32, "hidden": [8]},
        "datasets": {"claims": claims_file},
    }
    settings["study"]["select_by"] = "log-loss"
    datasets = {name: prepare(Study.from_settings(folder, settings), name) for name in ("claims", "digits")}

    def result(case):
        (name, recipe), only = CASES[case], {"study": settings["study"] | {"methods": ["case"]}}
        study, data = Study.from_settings(folder, settings | only | {"recipes": {"case": recipe}}), datasets[name]
        search = Search(study.params, name, data, costs_of(study, data)[0], study.candidates(name)[0])
        (stack,) = pack([search.trial(search.drawn(0))])
        (trial,) = Job(stack, data, MemoryStore(), torch.device("cpu")).run().trials
        figures = [epoch["objective"] for epoch in trial.record.history[:2]] + load(trial.scores)["test"][:4].tolist()
        return {"revisions": revisions(recipe["method"]), "figures": [round(figure, 5) for figure in figures]}

    return result


@pytest.fixture(scope="module")
def result_of(tmp_path_factory):
    return seeded_results(tmp_path_factory.mktemp("study"))


@pytest.mark.parametrize("case", CASES)
def test_seeded_results_change_only_with_a_revision(case, result_of):
    now, pinned = result_of(case), json.loads(PINNED.read_text()).get(case, {})
    assert now["revisions"] == pinned.get("revisions"), "a new revision: record it with `make revisions`"
    np.testing.assert_allclose(now["figures"], pinned["figures"], **ROUNDING, err_msg="raise the revision")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        result, pinned, lines = seeded_results(Path(scratch)), json.loads(PINNED.read_text()), []
        for case in CASES:
            now = result(case)
            kept = pinned[case] if pinned.get(case, {}).get("revisions") == now["revisions"] else now
            lines.append(f" {json.dumps(case)}: {json.dumps(kept)}")
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
