import pytest

from studies import StudyFolder

FAULTY = {
    "study.methods": ["ce", "faulty:Faulty"],
    "study.folds": 2,
    "train.epochs": 4,
    "sweep.checkpoint_seconds": 0,
    "sweep.space": {"faulty:Faulty": {"fault": "none"}},
}


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """What every disturbed run must end up equal to."""
    study = StudyFolder.create(tmp_path_factory.mktemp("undisturbed") / "study", FAULTY)
    study.repro()
    return study


@pytest.fixture
def study(tmp_path):
    return StudyFolder.create(tmp_path / "study", FAULTY)
