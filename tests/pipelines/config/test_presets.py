import pytest

from studies import ROOT, call, run
from wauc.errors import InputError
from wauc.settings.presets import preset_names
from wauc_pipelines.workflow.creation import new_study


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_is_valid_and_is_not_overwritten(preset, tmp_path):
    new_study(tmp_path, preset, {}, with_files=False)
    assert "analytics = False" in (tmp_path / ".dvc/config").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        new_study(tmp_path, preset, {}, with_files=False)


@pytest.mark.parametrize(
    ("preset", "change", "size"),
    [
        # Three cost distributions, with 20 settings and 2 further seeds. Both rows start from the same defaults.
        ("cifar-lt", "study.methods=[pauci,pauci-narrow]", f"has {6 * 3 * (2 * 22 - 1)} trials, on 6 datasets"),
        ("cifar-lt", "study.methods=[ce,pretrained]", f"has up to {6 * 3 * 2 * 22} trials"),
        ("own-data", "sweep.time_budget=600", "as many trials as fit in 10 min"),
    ],
)
def test_init_says_how_many_trials_a_study_has(preset, change, size, tmp_path):
    assert size in call("init", tmp_path, "--preset", preset, "--set", change)


@pytest.mark.slow
def test_the_root_study_is_the_quickstart():
    config = ROOT / "pipelines/config"
    # Here the code is the project's own, so DVC watches it too.
    stages = (ROOT / "dvc.yaml").read_text().replace("      - wauc\n      - pipelines\n", "")
    assert stages == (config / "templates/stages.yaml").read_text()
    assert (ROOT / "params.yaml").read_text() == (ROOT / "wauc/settings/preset_files/quickstart.yaml").read_text()
    assert "prepare@digits" in run("dvc", "stage", "list", "--all", "--fail", cwd=ROOT)
