"""Any method as a scikit-learn classifier."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from .decisions.calibration import Calibration, to_scores
from .decisions.cost_sets import CostSet, as_costs, cost_set
from .decisions.rule import DecisionRule
from .errors import InputError, InputWarning, suggest
from .methods import get_method
from .methods.base import Method, Task
from .methods.loss import LossMethod
from .methods.searchable_options import SEARCHABLE, not_a_loss_text, option_space, requirement_text, switched_off
from .metrics import evaluate
from .models.network import Network, restore_network
from .models.rows import Rows
from .models.spec import describe_model
from .options import TrainOptions
from .space import Settings, defaults
from .training.loop import Outcome, Trainer

__all__ = ["WAUCClassifier"]

# With fewer rows of a class to hold out, the epoch is chosen on the training rows.
_LEAST_HELD_OUT = 5
# A cost of 0 or 1 puts the threshold at infinite log-odds, and a decision function must be finite.
_LARGEST_LOG_ODDS = 1e3


class WAUCClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier that trains with any of wauc's methods, and decides at the mean of `costs`.

    It standardises the features, which must be numbers with none missing. It trains an MLP, unless the method has a
    model of its own, as "gbdt" has. Held-out rows then choose the epoch and calibrate the scores.

    Args:
        method: One of `wauc.methods.METHOD_NAMES`, or `module:Class` for a method of your own.
        costs: What errors cost, as miss / (miss + false alarm): a number, several, a `CostSet`, or a specification
            such as "uniform(0.5,1)" or "miss=200..500,alarm=50".
        hidden: The widths of the MLP's hidden layers. `()` makes the model linear.
        epochs: How many passes are made over the training rows. A few methods, such as "forest", fix their own.
        batch_size: How many rows a network sees in one step.
        settings: Hyperparameters to use in place of the method's defaults, such as `{"lr": 0.01}`. A loss also takes
            `optimizer`, `momentum`, `nesterov`, `schedule`, `step_epochs` and `step_factor` here.
        validation_fraction: The share of each class that is held out, from 0 to 0.5. If that is under 5 rows of a
            class, the training rows take the held-out rows' place.
        random_state: Seeds the split and the training.
        positive: The label that is costly to miss. By default the greater label, with a warning if that is also the
            commoner one.

    Attributes:
        classes_: The two labels, in order.

    Example:
        >>> from sklearn.datasets import make_classification
        >>> X, y = make_classification(1000, weights=[0.9], class_sep=2, random_state=0)
        >>> classifier = WAUCClassifier(costs="miss=200..500,alarm=50", epochs=5, random_state=0).fit(X, y)
        >>> classifier.predict_proba(X).shape
        (1000, 2)
        >>> classifier.score(X, y) > 0.9
        True
    """

    def __init__(
        self,
        method: str = "wauc-gau",
        costs: ArrayLike | CostSet = "uniform(0,1)",
        hidden: tuple[int, ...] = (128, 64),
        epochs: int = 20,
        batch_size: int = 256,
        settings: Mapping[str, Any] | None = None,
        validation_fraction: float = 0.15,
        random_state: int | None = None,
        positive: Hashable | None = None,
    ) -> None:
        self.method = method
        self.costs = costs
        self.hidden = hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.settings = settings
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.positive = positive

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains the model, keeps the epoch of least cost on the held-out rows, and calibrates its scores there.

        Args:
            X: The features, as (rows, features).
            y: A label for each row. There must be exactly two different labels.

        Returns:
            This classifier.
        """
        features, targets = validate_data(self, X, y, dtype=np.float64)
        labels = self._fit_labels(targets)
        costs = as_costs(self.costs)
        method = get_method(self.method)
        epochs = method.fixed_epochs or self.epochs
        options = TrainOptions(hidden=tuple(self.hidden), epochs=epochs, batch_size=self.batch_size)
        settings = self._checked_settings(method, options)

        random = check_random_state(self.random_state)
        training, validation = self._split(labels, random)
        self._scaler = StandardScaler().set_output(transform="default").fit(features[training])
        rows = self._scaler.transform(features).astype(np.float32)
        self._model = describe_model(options, rows.shape[1:])
        if method.fixed_model:
            self._model = replace(self._model, kind=method.fixed_model, hidden=())
        task = Task(
            rows=rows[training],
            labels=labels[training],
            costs=costs if method.uses_costs else None,
            model=self._model,
            options=options,
            seed=int(random.randint(2**31)),
        )

        outcome = _train(method, task, settings, rows[validation], labels[validation], costs)
        if outcome.diverged:
            raise InputError(f"{self.method} diverged with these settings; lower its rate")
        self._weights = {name: tensor.numpy() for name, tensor in outcome.weights.items()}
        if method.fixed_thresholds:
            self._calibration = Calibration()
        else:
            self._calibration = Calibration.fit(labels[validation], to_scores(outcome.validation_logits))
        self._threshold_log_odds = logit(1 - self._mean_cost())
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The calibrated probability of each class. At a cost c, flag the rows where the positive's is above 1 - c.

        Args:
            X: The features, as (rows, features).

        Returns:
            An array of (rows, 2), in the order of `classes_`.
        """
        of_second_class = expit(self._log_odds(X) * self._sign)
        return np.column_stack([1 - of_second_class, of_second_class])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """How far each row's calibrated log-odds lie from the threshold.

        Args:
            X: The features, as (rows, features).

        Returns:
            A number for each row. It is above 0 where deciding for `classes_[1]` is the cheaper choice.
        """
        log_odds = self._log_odds(X)
        threshold = np.clip(self._threshold_log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        return (log_odds - threshold) * self._sign

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The decision of least expected cost for each row, at the mean of `costs`.

        Args:
            X: The features, as (rows, features).

        Returns:
            One of `classes_` for each row.
        """
        scores = to_scores(self._logits(X))
        mean_cost = float(expit(-self._threshold_log_odds))
        rule = DecisionRule("calibrated", self._calibration).under(cost_set(mean_cost))
        is_flagged = rule.priorities(scores) > -np.inf
        return self.classes_[np.where(is_flagged, self._positive_index, 1 - self._positive_index)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _sign(self) -> int:
        """1 if the positive label is the greater one, which scikit-learn's scores are for. Otherwise -1."""
        return 1 if self._positive_index == 1 else -1

    def _fit_labels(self, targets: np.ndarray) -> np.ndarray:
        """Learns the two classes, and returns 1 for each positive row and 0 for each other."""
        check_classification_targets(targets)
        target_type = type_of_target(targets)
        if target_type != "binary":
            raise InputError(f"Only binary classification is supported. The type of the target is {target_type}.")
        self.classes_, class_indices = np.unique(targets, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError("y holds only one class; two are needed")

        names = self.classes_.tolist()
        if self.positive is None:
            self._positive_index = 1
            if class_indices.mean() > 0.5:
                problem = f"the positive label is {names[1]!r}, the commoner one, so the costs guard against missing it"
                warnings.warn(f"{problem}. Say which you mean, with `positive`", InputWarning, stacklevel=3)
        elif self.positive in names:
            self._positive_index = names.index(self.positive)
        else:
            raise InputError(f"positive is {self.positive!r}, and y holds {names[0]!r} and {names[1]!r}")
        return (class_indices == self._positive_index).astype(int)

    def _checked_settings(self, method: type[Method], options: TrainOptions) -> Settings:
        """The method's defaults, with the user's settings in their place."""
        space = dict(method.search_space(options))
        if issubclass(method, LossMethod):
            all_options = option_space(options)
            space |= {name: all_options[name] for name in method.searchable_options()}
        given = {}
        for name, value in (self.settings or {}).items():
            if name in SEARCHABLE and name not in space:
                raise InputError(not_a_loss_text(self.method, name))
            if name not in space:
                raise InputError(f"{self.method} has no setting {name!r}. {suggest(name, space)}")
            try:
                space[name].check(value)
            except InputError as error:
                raise InputError(f"the setting {name!r} of {self.method} {error}") from None
            # A parameter grid often holds numpy's scalars.
            given[name] = value.item() if isinstance(value, np.generic) else value
        if issubclass(method, LossMethod):
            options = method.options_at(options, given)
            for name in method.searchable_options():
                if name in given and name in switched_off(asdict(options)):
                    raise InputError(f"the setting {requirement_text(name)}")
        settings = defaults(method.search_space(options)) | given
        conflict = method.conflict_in(settings)
        if conflict:
            raise InputError(f"{self.method}: {conflict}")
        return settings

    def _split(self, labels: np.ndarray, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the training rows, and of the validation rows, with each class in proportion."""
        if not 0 <= self.validation_fraction <= 0.5:
            raise InputError(f"validation_fraction must lie in [0, 0.5], got {self.validation_fraction}")
        held_out_by_class = []
        for label in (0, 1):
            shuffled = random.permutation(np.flatnonzero(labels == label))
            held_out_by_class.append(shuffled[: round(self.validation_fraction * len(shuffled))])
        all_rows = np.arange(len(labels))
        if min(map(len, held_out_by_class)) < _LEAST_HELD_OUT:
            return all_rows, all_rows
        validation = np.concatenate(held_out_by_class)
        return np.setdiff1d(all_rows, validation), validation

    def _mean_cost(self) -> float:
        costs = cost_set(self.costs) if isinstance(self.costs, str) else self.costs
        if isinstance(costs, CostSet):
            return costs.mean
        return as_costs(costs).mean()

    def _log_odds(self, X: ArrayLike) -> np.ndarray:
        """The calibrated log-odds of the positive label."""
        logits = self._logits(X)
        return self._calibration.slope * logits + self._calibration.offset

    def _logits(self, X: ArrayLike) -> np.ndarray:
        """The model's own output, before calibration."""
        check_is_fitted(self)
        rows = self._scaler.transform(validate_data(self, X, reset=False, dtype=np.float64))
        model = restore_network(self._model, {name: torch.tensor(array) for name, array in self._weights.items()})
        if isinstance(model, Network):
            # Float64 makes a row's score independent of the rows that it is scored with. `Network` gives float32.
            model = model.body.double()
        (logits,) = Rows(rows, torch.device("cpu")).logits(model)
        return logits.astype(np.float64)


def _train(
    method: type[Method],
    task: Task,
    settings: Settings,
    validation_rows: np.ndarray,
    validation_labels: np.ndarray,
    costs: np.ndarray,
) -> Outcome:
    """Trains one model, and returns its epoch of least cost. The caller's torch generator is left as it was."""

    def score_epoch(scores: np.ndarray) -> dict[str, float]:
        metrics = evaluate(validation_labels, scores, costs)
        return {"objective": metrics.cost, "auc": metrics.auc}

    with torch.random.fork_rng(devices=[]):
        trainer = Trainer(method, task, [settings], validation_rows, [score_epoch])
        while not trainer.finished:
            trainer.run_epoch()
    (outcomes_of_trial,) = trainer.outcomes
    (outcome,) = outcomes_of_trial
    return outcome
