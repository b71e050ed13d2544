"""Reports without their plots."""

from unittest.mock import patch


def without_plots():
    """A context in which a report's comparisons get no plots, which would take most of its time."""
    return patch.multiple("wauc_pipelines.report.stage", figures=lambda *_: [], detail_figures=lambda *_: [])
