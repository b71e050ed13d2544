"""The letters of a plot's labels."""

import warnings

import pytest

from wauc.report.plots.style import as_png, for_a_page, new_figure


@pytest.mark.parametrize(("label", "kind"), [("金额", "svg"), ("Größe", "png")])
def test_a_plots_labels_are_readable_in_any_script(label, kind):
    figure = new_figure()
    figure.subplots().set_title(label)
    with warnings.catch_warnings(action="error"):
        assert for_a_page(figure, as_png(figure)).startswith(f"data:image/{kind}")
