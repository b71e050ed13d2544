"""Figures that a second process draws."""

from concurrent.futures import wait

import psutil
import pytest

from wauc.common.messages import StageError
from wauc.report.plots.style import draw, new_figure, plain_log
from wauc_pipelines.report.plotter import Plotter


def curve(top):
    figure = new_figure()
    axes = figure.add_subplot()
    axes.plot([1, 10, 100], [0, 1, top])
    plain_log(axes, "x")
    return figure


@pytest.fixture(autouse=True)
def with_a_child(monkeypatch):
    monkeypatch.setenv("TEST_SHORTCUTS", "0")


def test_a_drawing_is_the_same_whichever_process_makes_it():
    earlier_children = psutil.Process().children()
    with Plotter() as plotter:
        plotter.add("by the child", curve(2))
        ((_, by_child),) = plotter._figures.values()
        wait([by_child])
        for top in (3, 4):
            plotter.add(f"by either {top}", curve(top))
        drawings = plotter.drawings()
    assert drawings == {"by the child": draw(curve(2)), "by either 3": draw(curve(3)), "by either 4": draw(curve(4))}
    assert set(psutil.Process().children()) <= set(earlier_children)


def test_the_death_of_the_child_is_named():
    with Plotter() as plotter:
        plotter.start().kill()
        plotter.add("lost", curve(2))
        wait([by_child for _, by_child in plotter._figures.values()])
        with pytest.raises(StageError, match="the process that draws the plots was killed"):
            plotter.drawings()
