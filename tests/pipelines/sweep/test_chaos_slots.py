"""A race on enough real workers that idle ones train ahead."""

import pytest

from studies import IN_PROCESS, StudyFolder

pytestmark = pytest.mark.chaos


def test_a_race_on_eight_workers_gives_the_tables_of_one_process(tmp_path):
    changes = {"study.methods": ["gbdt", "logistic", "ensemble"], "study.folds": 3, "study.seeds": 1}
    changes |= {"sweep.race": True, "sweep.cpus": 8}
    alone, spread = (StudyFolder.create(tmp_path / name, changes) for name in "ab")
    alone.repro(env=IN_PROCESS)
    spread.repro()
    assert any(record["folds"] for record in spread.records().values())
    assert spread.tables() == alone.tables()
    assert not list((spread / "trials/traces").iterdir())
    spread.assert_tracked()
