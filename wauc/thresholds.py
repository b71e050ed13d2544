"""The path by which pickled classifiers of earlier releases name their calibration."""

from .decisions.calibration import Calibration, Rule, choose_rule, fit_thresholds, to_scores

__all__ = ["Calibration", "Rule", "choose_rule", "fit_thresholds", "to_scores"]
