"""What the report calls each row, and the group that the row stands in."""

from ...comparison.comparison import Comparison
from ...comparison.result import BASELINE, ENSEMBLE, Result

_OTHER = "Other"
# By group, each method's label. The first four groups are those of Shao et al. (2023, B.5), in their order.
_GROUPS = {
    "Common": {"ce": "CE", "bce": "BCE", "exauc": "ExAUC", "sqauc": "SqAUC", "nwauc": "NWAUC"},
    "Partial AUC": {"pauc-exp": "PAUC-exp", "pauc-poly": "PAUC-poly", "pauci": "PAUCI", "pauci-loss": "PAUCI-loss"},
    "Cost-sensitive": {"cs-hinge": "CS-hinge", "adacos": "AdaCOS", "ecl": "ECL", "tailored": "tailored"},
    "WAUC": {"wauc-gau": "WAUC-Gau", "wauc-log": "WAUC-Log"},
    "Deep AUC": {"pga": "PGA", "ppd-sg": "PPD-SG", "ppd-adagrad": "PPD-AdaGrad", "aucm": "AUCM"},
    "One-pass AUC": {"pdsg": "PDSG", "pdsg-l1": "PDSG-L1", "fsauc": "FSAUC", "opauc": "OPAUC"},
    "Linear": {name: name for name in ("logistic", "scorecard")},
    "Trees": {name: name for name in ("gbdt", "gbdt-tailored", "catboost", "forest")},
    _OTHER: {},
    "Ensemble": {ENSEMBLE: ENSEMBLE},
    "Present": {BASELINE: BASELINE},
}
_LABEL_OF_METHOD = {method: label for labels in _GROUPS.values() for method, label in labels.items()}
_GROUP_OF_METHOD = {method: group for group, labels in _GROUPS.items() for method in labels}


def method_label(method: str) -> str:
    """The papers' spelling of a method's name."""
    return _LABEL_OF_METHOD.get(method, method)


def short_label(comparison: Comparison, result: Result) -> str:
    """A result's label: the one that its recipe gives, or else the papers' spelling of its method, or else its name."""
    recipe = comparison.params.recipes.get(result.family)
    if recipe and recipe.label:
        varied_settings = result.name.removeprefix(result.family)
        return recipe.label + varied_settings
    if result.name == result.method:
        return method_label(result.method)
    return result.name


def row_label(comparison: Comparison, result: Result) -> str:
    """A result's short label, with the notes that the label leaves unsaid."""
    return with_notes(short_label(comparison, result), notes_on(result))


def notes_on(result: Result) -> list[str]:
    """What a reader must know of a row, beside its method."""
    notes = []
    if result.row["form"]:
        notes.append(result.row["form"])
    if result.pretrained:
        notes.append("pretrained")
    if result.model == "linear":
        notes.append("linear")
    if result.model == BASELINE:
        notes.append("yours")
    if result.beaten:
        notes.append("first folds")
    return notes


def with_notes(label: str, notes: list[str]) -> str:
    """The label with the notes that it does not make already: in brackets, or within the brackets that end it."""
    unsaid = ", ".join(note for note in notes if note not in label.lower())
    if not unsaid:
        return label
    if label.endswith(")"):
        return f"{label.removesuffix(')')}, {unsaid})"
    return f"{label} ({unsaid})"


def group_of(comparison: Comparison, result: Result) -> str:
    """A result's group: its recipe's, or else its method's. The rows of a recipe that varies a setting stand apart."""
    recipe = comparison.params.recipes.get(result.family)
    if recipe and recipe.group:
        return recipe.group
    if result.varied:
        return "Varied"
    return _GROUP_OF_METHOD.get(result.method, _OTHER)


def place_of_group(group: str) -> float:
    """A key that sorts the built-in groups as they are listed here. Any other group comes just before "Other"."""
    groups = list(_GROUPS)
    if group in groups:
        return groups.index(group)
    return groups.index(_OTHER) - 0.5


def place_in_group(group: str, method: str) -> int:
    """A key that sorts a built-in group's methods as they are listed here. Any other method comes after them."""
    methods = list(_GROUPS.get(group, {}))
    return methods.index(method) if method in methods else len(methods)
