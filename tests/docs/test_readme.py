"""The README's two paths, by its own commands, on small synthetic data."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.paper import full_length
from pages import commands, examples
from samples import claims_frame
from servers import answers, free_port, serving
from studies import StudyFolder, call, dvc
from wauc.comparison.measuring import measure
from wauc.settings.presets import params_text, parse_yaml
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.study import Study

pytestmark = pytest.mark.slow


def write_cifar(folder):
    """Random images, in a folder for each of ten classes."""
    images = np.random.default_rng(0).integers(256, size=(10, 14, 32, 32, 3), dtype=np.uint8)
    for label, of_class in enumerate(images):
        (folder / str(label)).mkdir(parents=True)
        for index, image in enumerate(of_class):
            Image.fromarray(image).save(folder / str(label) / f"{index}.png")
    return folder


def test_the_papers_study_gives_a_table_with_every_row(tmp_path):
    (block,) = examples("README.md", "sh", "Run the papers' study")
    init, (_, folder), dry_run, repro, ui = commands(block)
    small = ["study.datasets=[cifar10-lt-1]", 'study.costs=["beta(2,4)"]', "study.seeds=1", "sweep.trials=1"]
    small += ["train.epochs=1", "train.batch_size=32", f"sources.cifar10={write_cifar(tmp_path / 'images')}"]
    call(*init[1:], *(f"--set={change}" for change in small), cwd=tmp_path)
    study = StudyFolder(tmp_path / folder)
    assert "16 trials: 0 done, 16 to run.\nAbout " in study.call(*dry_run[1:])
    dvc(*repro[1:], cwd=study.folder)
    methods = parse_yaml(params_text("cifar-lt", {}))["study"]["methods"]
    assert [row["method"] for row in study.results()] == methods
    assert "WAUC-Gau (anchored)" in (study / "reports/tables.tex").read_text()
    comparisons = read_comparisons(Study.open(study.folder))
    (bce,) = (line for line in full_length.table(measure(comparisons[0])).splitlines() if "BCE" in line)
    assert f"| {float(study.results()[1]['auc']):.3f} (0.821) |" in bce
    port = free_port()
    with serving(*ui, "--port", port, cwd=study.folder, ready=lambda _: answers(f"http://127.0.0.1:{port}/health")):
        pass


@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_the_command_and_the_library_decide_new_claims_alike(tmp_path):
    claims, new_claims = claims_frame(400).drop(columns="filed"), claims_frame(100, seed=1).drop(columns="fraud")
    claims.to_csv(tmp_path / "claims.csv", index=False)
    new_claims.to_csv(tmp_path / "new.csv", index=False)
    (block,) = examples("README.md", "sh", "Bring your own data")
    for _, *arguments in commands(block):
        call(*arguments, cwd=tmp_path)
    names = {"claims": claims, "new_claims": new_claims}
    exec(*examples("README.md", "python"), names)
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert np.corrcoef(scored.chance, np.log(scored.amount))[0, 1] > 0.5
    np.testing.assert_allclose(names["report"].model.predict(new_claims).chance, scored.chance, atol=1e-5)
