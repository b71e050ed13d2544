"""What the report calls each row, and the group that the row stands in."""

from ...comparison.comparison import Comparison
from ...comparison.result import BASELINE, ENSEMBLE, Result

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


def method_label(method: str) -> str:
    """The papers' spelling of a method's name."""
    return _LABELS.get(method, method)


def short_label(comparison: Comparison, result: Result) -> str:
    """The label that its recipe gives, or else the papers' spelling of its method, or else its name."""
    recipe = comparison.params.recipes.get(result.family)
    if recipe and recipe.label:
        # The rest of the name holds the settings that the recipe varies.
        return recipe.label + result.name.removeprefix(result.family)
    return method_label(result.name) if result.name == result.method else result.name


def row_label(comparison: Comparison, result: Result) -> str:
    """Its short label, with what that leaves unsaid."""
    return with_notes(short_label(comparison, result), notes_on(result))


def notes_on(result: Result) -> list[str]:
    """What a reader must know of a row, beside its method."""
    notes = {
        result.row["form"]: bool(result.row["form"]),
        "pretrained": result.pretrained,
        "linear": result.model == "linear",
        "yours": result.model == BASELINE,
        "first folds": result.beaten,
    }
    return [note for note, applies in notes.items() if applies]


def with_notes(label: str, notes: list[str]) -> str:
    """The notes that a label does not make already go in brackets, or into those that it ends with."""
    unsaid = ", ".join(note for note in notes if note not in label.lower())
    if not unsaid:
        return label
    return f"{label[:-1]}, {unsaid})" if label.endswith(")") else f"{label} ({unsaid})"


def group_of(comparison: Comparison, result: Result) -> str:
    """The group that its recipe gives, or else its method's. The rows of a recipe that varies a setting stand apart."""
    recipe = comparison.params.recipes.get(result.family)
    if recipe and recipe.group:
        return recipe.group
    if result.varied:
        return "Varied"
    return next((group for group, labels in _GROUPS.items() if result.method in labels), OTHER)


def place_in_table(group: str, result: Result) -> tuple[int, int]:
    """A key that sorts the built-in groups and their methods as above. Other groups come just before `OTHER`."""
    groups = list(_GROUPS)
    if group not in _GROUPS:
        return 2 * groups.index(OTHER) - 1, 0
    methods = list(_GROUPS[group])
    return 2 * groups.index(group), methods.index(result.method) if result.method in methods else len(methods)
