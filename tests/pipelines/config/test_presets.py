import pytest

from studies import ROOT, run
from wauc.errors import InputError
from wauc.settings.presets import preset_names
from wauc_pipelines.workflow.creation import new_study


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_is_valid_and_is_not_overwritten(preset, tmp_path):
    new_study(tmp_path, preset, {}, with_files=False)
    assert "analytics = False" in (tmp_path / ".dvc/config").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        new_study(tmp_path, preset, {}, with_files=False)


@pytest.mark.slow
def test_the_root_study_is_the_quickstart():
    config = ROOT / "pipelines/config"
    # Here the code is the project's own, so DVC watches it too.
    stages = (ROOT / "dvc.yaml").read_text().replace("      - wauc\n      - pipelines\n", "")
    assert stages == (config / "templates/stages.yaml").read_text()
    assert (ROOT / "params.yaml").read_text() == (ROOT / "wauc/settings/preset_files/quickstart.yaml").read_text()
    assert "prepare@digits" in run("dvc", "stage", "list", "--all", "--fail", cwd=ROOT)
