import sys
import time

import pytest

from wauc.common.messages import ProgressLine, spoken_time


def test_a_log_gets_a_line_every_few_minutes_of_a_long_run(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    line = ProgressLine()
    for now[0] in range(5 * 3600):
        if line.is_due:
            line.show(str(now[0]))
    shown = [int(seconds) for seconds in capsys.readouterr().err.split()]
    assert shown[:2] == [15, 30]
    assert shown[-1] - shown[-2] == 300
    assert len(shown) < 100


def test_a_terminals_line_never_wraps_and_covers_the_one_before(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "11")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    line = ProgressLine()
    line.show("a" * 30)
    line.show("bb")
    line.show("c" * 30, last=True)
    assert capsys.readouterr().err.split("\r") == ["", "a" * 10, "bb".ljust(10), "c" * 30 + "\n"]


@pytest.mark.parametrize(("seconds", "text"), [(40, "40 s"), (720, "12 min"), (9000, "2.5 h"), (450 * 3600, "19 days")])
def test_a_time_is_given_in_a_fitting_unit(seconds, text):
    assert spoken_time(seconds) == text
