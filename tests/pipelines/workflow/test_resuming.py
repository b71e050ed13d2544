"""Which settings a repeated `wauc compare` may change."""

import pytest

from studies import SMALL, StudyFolder
from wauc.errors import InputError
from wauc_pipelines.workflow.resuming import resume


def test_the_columns_may_change_and_the_criterion_may_not(tmp_path):
    study = StudyFolder.create(tmp_path / "study")
    assert resume(study.folder, "quickstart", SMALL | {"report.metrics": ["average_precision"]}, any_folds=False)
    assert "average_precision" in (study / "params.yaml").read_text()
    assert resume(study.folder, "quickstart", SMALL, any_folds=False)
    assert "average_precision" in (study / "params.yaml").read_text()
    with pytest.raises(InputError, match=r"differs from this command in study\.select_by,"):
        resume(study.folder, "quickstart", SMALL | {"study.select_by": "pauc"}, any_folds=False)
