"""The Ray that `wauc compare` starts while it prepares a table."""

import re
from contextlib import suppress

import psutil
import pytest

from samples import claims_frame
from studies import Command, run

pytestmark = pytest.mark.slow
OPTIONS = ["--label", "fraud", "--methods", "ce,gbdt", "--trials", 2, "--epochs", 2, "--set", "sweep.cpus=2"]


def test_the_first_workers_train_every_trial_and_no_file_of_the_users_hides_a_package(tmp_path):
    claims_frame(600).to_csv(tmp_path / "claims.csv", index=False)
    (tmp_path / "lightgbm.py").write_text("raise ImportError('this is a script of the user')")
    command = Command("wauc", "compare", "claims.csv", *OPTIONS, "--out", "study", cwd=tmp_path)
    programs = {}

    def has_ended():
        for process in command.processes():
            with suppress(psutil.Error):
                programs[process.pid] = " ".join(process.cmdline()[:3]) or programs.get(process.pid, "")
        return command.process.poll() is not None

    command.wait_for(has_ended)
    assert "failed" not in command.finish()
    workers = [name for name in programs.values() if name.startswith("ray::") and "Agent" not in name]
    assert len(workers) == 2
    assert not re.search(r"dashboard/|DashboardAgent|monitor\.py", "\n".join(programs.values()))


def test_a_bad_table_gets_one_error_and_leaves_neither_ray_nor_a_study(tmp_path):
    claims_frame(600).assign(fraud=0).to_csv(tmp_path / "claims.csv", index=False)
    output = run("wauc", "compare", "claims.csv", *OPTIONS, "--out", "study", cwd=tmp_path, status=2)
    assert output.count("error:") == 1
    assert "Traceback" not in output
    assert not (tmp_path / "study").exists()
