"""A user's own metric: a function of labels and probabilities, as scikit-learn's are, named `module:function`."""

import inspect
import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from ..common.messages import first_line
from ..common.sources import is_installed
from ..decisions.metrics import Format, Metric
from ..decisions.pricing import PricedRows
from ..errors import InputError
from ..importing import import_named

# A metric is tried on made-up rows whose logits have each of these standard deviations: the more, the surer.
_PROBE_SPREADS = (1.5, 3.0, 5.0)
# So many rows are made up, and at least so many for each class.
_PROBE_ROWS = 1000
_PROBE_ROWS_A_CLASS = 10
# Figures this close differ only by the order of a sum.
_ROUNDING = 1e-9
# The characters of a wrong result that a message quotes.
_LONGEST_QUOTE = 60


def user_metric(path: str, classes: int, has_weights: bool) -> Metric:
    """The metric at `module:function`, once it has been tried on made-up rows of this kind."""
    function = _UserFunction(path)
    probed = _probed_direction(function, classes, has_weights)
    greater_is_better = _direction(path, probed)
    _, _, short_name = path.partition(":")
    return Metric(
        path,
        short_name,
        Format.BY_SIZE,
        greater_is_better=greater_is_better,
        function=function,
        needs_probabilities=True,
        is_criterion=True,
        ranks_methods=True,
        phrase=f"the {'highest' if greater_is_better else 'lowest'} {path}",
    )


def import_metric(path: str) -> Callable[..., object]:
    """The function at `module:function`."""
    function = import_named(path)
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"the metric {path} must be a function of (y_true, y_score), and is no function")
    return function


@dataclass(frozen=True)
class _UserFunction:
    """Calls a user's function. It holds only the name, so that a worker imports the function for itself."""

    path: str

    def __call__(self, rows: PricedRows, probabilities: np.ndarray) -> float:
        labelled = rows.labelled()
        weights = None if rows.weights is None else rows.weights[labelled]
        return self.figure(rows.labels[labelled], probabilities[labelled], weights)

    def figure(self, labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
        """What the function gives for these rows. Anything but a finite number is an `InputError`."""
        function = import_metric(self.path)
        keywords = self._keywords(function, probabilities, weights)
        try:
            # Copies, as the function may sort them or write to them.
            result = function(labels.astype(np.int64), np.array(probabilities, dtype=np.float64), **keywords)
        except Exception as error:
            problem = f"raised {first_line(error)}{_users_line(error)}"
            raise InputError(f"the metric {self.path} {problem}. {_what_was_given(probabilities)}") from error
        number = _as_number(result)
        if not math.isfinite(number):
            quoted = " ".join(str(result).split())[:_LONGEST_QUOTE]
            problem = f"must return one finite number, and returned the {type(result).__name__} {quoted}"
            raise InputError(f"the metric {self.path} {problem}. {_what_was_given(probabilities)}")
        return number

    def _keywords(
        self, function: Callable[..., object], probabilities: np.ndarray, weights: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        """The weights, if the rows have any or the function insists; and the classes, if it has a place for them."""
        parameters = _parameters(function)
        weight_parameter = parameters.get("sample_weight")
        keywords: dict[str, np.ndarray] = {}
        if weights is not None:
            takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
            if weight_parameter is None and not takes_any:
                raise InputError(
                    f"the metric {self.path} must take `sample_weight`, as these rows have weights: "
                    "their own, or those of a large table's sample"
                )
            keywords["sample_weight"] = weights.astype(np.float64)
        elif weight_parameter and weight_parameter.default is weight_parameter.empty:
            keywords["sample_weight"] = np.ones(len(probabilities))
        # The rows may lack a class, and scikit-learn could then not tell which column is whose.
        if probabilities.ndim == 2 and "labels" in list(parameters)[2:]:
            keywords["labels"] = np.arange(probabilities.shape[1])
        return keywords


def _direction(path: str, probed: bool | None) -> bool:
    """Whether more is better: as the function's attribute says, or else as trying the function showed."""
    declared = getattr(import_metric(path), "greater_is_better", probed)
    if isinstance(declared, bool):
        return declared
    _, _, name = path.partition(":")
    fix = f"After the function, write `{name}.greater_is_better = True` or `False`"
    if declared is None:
        raise InputError(
            f"cannot tell whether more of the metric {path} is better, from good and shuffled scores. {fix}"
        )
    raise InputError(f"the metric {path} has greater_is_better = {declared!r}. {fix}")


def _probed_direction(function: _UserFunction, classes: int, has_weights: bool) -> bool | None:
    """Whether true probabilities get more than the same ones shuffled. None if they always tie, or the tries differ."""
    random = np.random.default_rng(0)
    rows = max(_PROBE_ROWS, _PROBE_ROWS_A_CLASS * classes)
    directions = set()
    for spread in _PROBE_SPREADS:
        probabilities = softmax(random.normal(0, spread, (rows, classes)), axis=1)
        labels = random.multinomial(1, probabilities).argmax(axis=1)
        # Every class occurs.
        labels[:classes] = np.arange(classes)
        if classes == 2:
            probabilities = probabilities[:, 1]
        weights = np.ones(rows) if has_weights else None
        if_true = function.figure(labels, probabilities, weights)
        if_shuffled = function.figure(labels, random.permutation(probabilities), weights)
        if not math.isclose(if_true, if_shuffled, rel_tol=_ROUNDING, abs_tol=_ROUNDING**2):
            directions.add(if_true > if_shuffled)
    return directions.pop() if len(directions) == 1 else None


def _parameters(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:
        # Compiled code may have no signature.
        return {}


def _as_number(result: Any) -> float:
    """A Python, numpy or torch scalar as a float, and anything else as NaN."""
    if getattr(result, "ndim", None) == 0:
        result = result.item()
    if isinstance(result, bool) or not isinstance(result, Real):
        return math.nan
    return float(result)


def _users_line(error: Exception) -> str:
    """The file and line, in brackets, at which the error left the user's own code. Empty if it never was there."""
    # The first frame is the call of the metric.
    frames = traceback.extract_tb(error.__traceback__)[1:]
    users_frames = [frame for frame in frames if not is_installed(Path(frame.filename))]
    if not users_frames:
        return ""
    return f" ({Path(users_frames[-1].filename).name}, line {users_frames[-1].lineno})"


def _what_was_given(probabilities: np.ndarray) -> str:
    if probabilities.ndim == 2:
        return f"It is given each row's class, from 0, and probabilities as (rows, {probabilities.shape[1]} classes)"
    return "It is given each row's label, 0 or 1, and each row's probability of 1"
