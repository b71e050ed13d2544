"""What the report calls each row, and the group that the row stands in."""

from ..comparison.comparison import Comparison
from ..comparison.result import BASELINE, ENSEMBLE, Result

OTHER = "Other"
# By group, each method's label. The first four groups are those of Shao et al. (2023, B.5), in their order.
_GROUPS = {
    "Common": {"ce": "CE", "bce": "BCE", "exauc": "ExAUC", "sqauc": "SqAUC", "nwauc": "NWAUC"},
    "Partial AUC": {"pauc-exp": "PAUC-exp", "pauc-poly": "PAUC-poly", "pauci": "PAUCI"},
    "Cost-sensitive": {"cs-hinge": "CS-hinge", "adacos": "AdaCOS", "ecl": "ECL", "tailored": "tailored"},
    "WAUC": {"wauc-gau": "WAUC-Gau", "wauc-log": "WAUC-Log"},
    "Deep AUC": {"pga": "PGA", "ppd-sg": "PPD-SG", "ppd-adagrad": "PPD-AdaGrad", "aucm": "AUCM"},
    "One-pass AUC": {"pdsg": "PDSG", "pdsg-l1": "PDSG-L1", "fsauc": "FSAUC", "opauc": "OPAUC"},
    "Linear": {name: name for name in ("logistic", "scorecard")},
    "Trees": {name: name for name in ("gbdt", "gbdt-tailored", "catboost", "forest")},
    OTHER: {},
    "Ensemble": {ENSEMBLE: ENSEMBLE},
    "Present": {BASELINE: BASELINE},
}
_LABELS = {method: label for labels in _GROUPS.values() for method, label in labels.items()}


def short_label(comparison: Comparison, result: Result) -> str:
    """The label that its recipe gives, or else the papers' spelling of its method, or else its name."""
    recipe = comparison.params.recipes.get(result.family)
    if recipe and recipe.label:
        # The rest of the name holds the settings that the recipe varies.
        return recipe.label + result.name.removeprefix(result.family)
    return _LABELS.get(result.name, result.name) if result.name == result.method else result.name
