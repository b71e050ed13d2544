import pytest

from studies import ROOT, call
from wauc.errors import InputError
from wauc.settings.presets import params_text, parse_yaml, preset_names
from wauc.space import Range
from wauc_pipelines.study.outputs import STAGES
from wauc_pipelines.study.study import Study
from wauc_pipelines.workflow.creation import new_study


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_is_valid_and_is_not_overwritten(preset, tmp_path):
    new_study(tmp_path, preset, {})
    assert "analytics = False" in (tmp_path / ".dvc/config").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        new_study(tmp_path, preset, {})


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


def test_jane_street_searches_what_cifar_lt_does_under_the_same_names(tmp_path):
    def spaces(preset):
        study = Study.from_settings(tmp_path, parse_yaml(params_text(preset, {})))
        return {row.name: row.space for row in study.candidates(study.params.study.datasets[0])}

    images = spaces("cifar-lt")
    trades = spaces("jane-street")
    # Each preset has its own row of cross-entropy outside the paper's ranges.
    del images["ce-faster"]
    assert images == {name: trades[name] for name in images}
    ranges = {name: (span.low, span.high) for name, span in trades["wauc-gau"].items() if isinstance(span, Range)}
    appendix_b4 = {"lr": (1e-5, 1e-2), "weight_decay": (1e-5, 1e-3), "bandwidth": (0.1, 0.5), "beta": (1, 10)}
    assert appendix_b4.items() <= ranges.items()


def test_the_root_study_is_the_quickstart():
    from dvc.repo import Repo

    # Here the code is the project's own, so DVC watches it too.
    stages = (ROOT / "dvc.yaml").read_text().replace("      - wauc\n      - pipelines\n", "")
    assert stages == STAGES.read_text()
    assert (ROOT / "params.yaml").read_text() == (ROOT / "wauc/settings/preset_files/quickstart.yaml").read_text()
    # This reads every dvc.yaml in the repository, and fails at one that is broken.
    with Repo(str(ROOT)) as repo:
        assert "prepare@digits" in [stage.name for stage in repo.index.stages]
