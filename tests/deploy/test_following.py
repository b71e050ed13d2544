"""A served model that follows a synthetic log, against a batch that is given the same rows as a data frame."""

import os
import time

import numpy as np
import pandas as pd
import pytest

from deployed import FEW_TREES, trained_model
from logs import HISTORY, day, payments
from wauc.data.table.frames import read_frame
from wauc.deploy.scoring.following import FollowedLog
from wauc.deploy.scoring.request import Scoring
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

QUICK = {"methods": "gbdt", "trials": 1, "folds": 2, "set": FEW_TREES}
LOG = payments()
FIRST = int((LOG.When < day(110)).sum())


@pytest.fixture(scope="module")
def model():
    return trained_model(LOG[LOG.When < day(100)], "fraud", "miss=4,alarm=1", refit=False, **HISTORY, **QUICK)


def looked_back(model, log, rows):
    scoring = Scoring(model, log=log)
    return pd.DataFrame(scoring.look_back(read_frame(rows, Dialect()))), " ".join(scoring.tally.history_warnings)


def check(followed, log, warning="", rows=None):
    """The last row's neighbours in time, for every entity, see just the rows of `log`."""
    rows = LOG[-60:].assign(When=log.When.max() + pd.Timedelta("1min")) if rows is None else rows
    found, said = looked_back(followed.model, followed, rows)
    pd.testing.assert_frame_equal(found, looked_back(followed.model, followed.model.read_history(log), rows)[0])
    assert warning in said if warning else not said


def text_of(rows, suffix, header=False):
    if suffix == "jsonl":
        return rows.to_json(orient="records", lines=True, date_format="iso")
    return rows.to_csv(index=False, header=header, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_row_scores_as_in_the_batch_while_the_log_grows(model, suffix, tmp_path, monkeypatch):
    (path := tmp_path / f"log.{suffix}").write_text(text_of(LOG[:FIRST], suffix, header=True))
    followed, expected = FollowedLog(model, path), model.predict(LOG[FIRST:], history=LOG).score
    monkeypatch.setattr("wauc.data.table.growing_file.GrowingFile._read_whole", None)
    for at in range(FIRST, FIRST + 24):
        row = LOG[at : at + 1]
        if at % 2:
            append(path, text_of(row.assign(fraud=None), suffix))
        assert model.predict_with(Scoring(model, log=followed), row).score.item() == pytest.approx(expected[at])
        append(path, text_of(row, suffix))
    append(path, text_of(LOG[FIRST + 20 :], suffix, header=True))
    check(followed, LOG)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_half_written_line_waits(model, suffix, tmp_path):
    log = LOG[["fraud", "When", "Customer", "Terminal", "Amount"]]
    text, path = text_of(log, suffix, header=True), tmp_path / f"log.{suffix}"
    path.write_text(text[:-20])
    followed = FollowedLog(model, path)
    check(followed, log[:-1], rows=(rows := log[-1:].assign(When=day(120))))
    append(path, text[-20:-3])
    os.utime(path, (time.time() + 60,) * 2)
    check(followed, log[:-1], rows=rows)
    append(path, text[-3:-1])
    os.utime(path, (time.time() - 60,) * 2)
    check(followed, log, rows=rows)
    append(path, "\n")
    check(followed, log, rows=rows)


def test_a_cell_may_span_lines_and_bad_lines_are_counted(model, tmp_path):
    (path := tmp_path / "log.csv").write_text(LOG[:-1].assign(note="").to_csv(index=False))
    followed, line = FollowedLog(model, path), LOG[-1:].assign(note="two\nlines").to_csv(index=False, header=False)
    append(path, line[:-4])
    check(followed, LOG[:-1])
    append(path, line[-4:] + "oops\n,1000,T1,5,0,\n")
    check(followed, LOG, "leaves out 2 lines")
    append(path, "2024-04-29,1000,T1,5,perhaps,\n")
    with pytest.raises(InputError, match="labels that the model never learnt: 'perhaps'"):
        check(followed, LOG)
    LOG.to_csv(path, index=False)
    check(followed, LOG)


def test_a_rewritten_or_replaced_file_is_read_again(model, tmp_path):
    LOG[:FIRST].to_csv(path := tmp_path / "log.csv", index=False)
    followed, flipped = FollowedLog(model, path), LOG.assign(fraud=LOG.fraud.mask(LOG.index < FIRST - 200, 1))
    for log in (flipped[:FIRST], LOG, LOG[:FIRST]):
        log.to_csv(path, index=False)
        check(followed, log)
    flipped.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "new.csv").replace(path)
    check(followed, flipped)
    path.unlink()
    with pytest.raises(InputError, match="cannot read"):
        check(followed, flipped)


def test_an_edit_deep_in_a_long_log_is_found_within_a_few_requests(model, tmp_path, monkeypatch):
    for name, value in (("_BLOCK", 4096), ("_BLOCKS_PER_CHECK", 8), ("_CHECKED_PER_NEW_BYTE", 0)):
        monkeypatch.setattr(f"wauc.data.table.growing_file.{name}", value)
    LOG[:-1].to_csv(path := tmp_path / "log.csv", index=False)
    followed, edited = FollowedLog(model, path), LOG.assign(fraud=LOG.fraud.mask(LOG.index == 3650, 1 - LOG.fraud))
    edited.to_csv(path, index=False)
    for _ in range(path.stat().st_size // 4096 // 8 + 2):
        looked_back(model, followed, LOG[-1:])
    check(followed, edited)


def test_a_folders_files_may_come_change_and_go(model, tmp_path):
    LOG[:3000].to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "later").mkdir()
    followed, path = FollowedLog(model, tmp_path), tmp_path / "later/b.parquet"
    check(followed, LOG[:3000])
    LOG[2900:FIRST].to_parquet(path)
    check(followed, LOG[:FIRST])
    LOG[FIRST : FIRST + 30].drop(columns="fraud").to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    check(followed, LOG[: FIRST + 30].assign(fraud=LOG.fraud[:FIRST]))
    (tmp_path / "c.jsonl").unlink()
    path.write_bytes((content := LOG[2900:].to_parquet())[:-100])
    check(followed, LOG[:FIRST], "seems half-written")
    os.utime(path, (time.time() - 600,) * 2)
    with pytest.raises(InputError, match=r"the history cannot be read.*later/b\.parquet"):
        check(followed, LOG[:FIRST])
    path.write_bytes(content)
    check(followed, LOG)
    path.unlink()
    check(followed, LOG[:3000])
    with pytest.raises(InputError, match="leaves a window empty"):
        looked_back(model, followed, LOG[-1:])


def test_rows_that_are_alike_by_nature_count_as_in_the_batch(tmp_path):
    log = LOG.assign(When=LOG.When.dt.floor("D"), Amount=np.log(LOG.Amount).round()).drop(columns="Customer")
    model = trained_model(log[:3000], "fraud", refit=False, **HISTORY | {"entity": "Terminal"}, **QUICK)
    log[log.When < day(110)].to_csv(tmp_path / "a.csv", index=False)
    followed, overlapping = FollowedLog(model, tmp_path), log[log.When >= day(105)]
    overlapping[:-40].to_csv(tmp_path / "b.csv", index=False)
    for at in range(-40, 0, 5):
        check(followed, log[:at])
        append(tmp_path / "b.csv", log[at:][:5].to_csv(index=False, header=False))
    (tmp_path / "a.csv").unlink()
    check(followed, overlapping)
