"""Any method as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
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
from .metrics import evaluate
from .models.network import restore_network
from .models.spec import describe_model
from .options import TrainOptions
from .space import Settings, defaults
from .training.batches import Rows
from .training.loop import Trainer

__all__ = ["WAUCClassifier"]

# With fewer rows of a class to hold out, the epoch is chosen on the training rows.
_LEAST_HELD_OUT = 5


class WAUCClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier that decides at the mean of `costs`.

    `positive` is the label that is costly to miss, and by default the greater one.
    `settings` overrides the method's default hyperparameters, and `hidden=()` makes the model linear.
    A stratified `validation_fraction` of the rows chooses the epoch and calibrates the scores.
    """

    # For classifiers that were pickled before there was a choice.
    positive, _positive = None, 1

    def __init__(
        self,
        method: str = "wauc-gau",
        costs: Any = "uniform(0,1)",
        hidden: tuple[int, ...] = (128, 64),
        epochs: int = 20,
        batch_size: int = 256,
        settings: Mapping[str, Any] | None = None,
        validation_fraction: float = 0.15,
        random_state: int | None = None,
        positive: Any = None,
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
        features, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        if (kind := type_of_target(targets)) != "binary":
            raise InputError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError("y holds only one class; two are needed")
        self._positive = self._positive_index(labels)
        labels = (labels == self._positive).astype(int)
        costs, method = as_costs(self.costs), get_method(self.method)
        epochs = method.own_epochs or self.epochs
        options = TrainOptions(hidden=tuple(self.hidden), epochs=epochs, batch_size=self.batch_size)
        settings = self._checked_settings(method, options)

        random = check_random_state(self.random_state)
        train, held = self._split(labels, random)
        self._scaler = StandardScaler().set_output(transform="default").fit(features[train])
        rows = self._scaler.transform(features).astype(np.float32)
        self._model = describe_model(options, rows.shape[1:])
        if method.own_model:
            self._model = replace(self._model, kind=method.own_model, hidden=())
        task = Task(
            rows=rows[train],
            labels=labels[train],
            costs=costs if method.uses_costs else None,
            model=self._model,
            options=options,
            seed=int(random.randint(2**31)),
        )

        def judge(scores: np.ndarray) -> dict[str, float]:
            metrics = evaluate(labels[held], scores, costs)
            return {"objective": metrics.cost, "auc": metrics.auc}

        with torch.random.fork_rng(devices=[]):
            trainer = Trainer(method, task, [settings], rows[held], [judge])
            while not trainer.finished:
                trainer.run_epoch()
        outcome = trainer.outcomes[0][0]
        if outcome.diverged:
            raise InputError(f"{self.method} diverged with these settings; lower its rate")
        self._weights = {name: tensor.numpy() for name, tensor in outcome.weights.items()}
        scores = to_scores(outcome.validation_logits)
        self._calibration = Calibration() if method.fixed_thresholds else Calibration.fit(labels[held], scores)
        given = cost_set(self.costs) if isinstance(self.costs, str) else self.costs
        self._cut = logit(1 - (given.mean if isinstance(given, CostSet) else costs.mean()))
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Calibrated chances, in the order of `classes_`. At cost c, flag where the positive's is above 1 - c."""
        chances = expit(self._log_odds(X) * self._sign)
        return np.column_stack([1 - chances, chances])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Above 0 where deciding for `classes_[1]` is the cheaper choice."""
        return (self._log_odds(X) - np.clip(self._cut, -1e3, 1e3)) * self._sign

    def predict(self, X: ArrayLike) -> np.ndarray:
        scores = to_scores(self._logits(X))
        rule = DecisionRule("calibrated", self._calibration).under(cost_set(float(expit(-self._cut))))
        return self.classes_[np.where(rule.priorities(scores) > -np.inf, self._positive, 1 - self._positive)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _sign(self) -> int:
        """scikit-learn scores the greater label."""
        return 2 * self._positive - 1

    def _positive_index(self, labels: np.ndarray) -> int:
        names = self.classes_.tolist()
        if self.positive is None:
            if labels.mean() > 0.5:
                problem = f"the positive label is {names[1]!r}, the commoner one, so the costs guard against missing it"
                warnings.warn(f"{problem}. Say which you mean, with `positive`", InputWarning, stacklevel=3)
            return 1
        if self.positive not in names:
            raise InputError(f"positive is {self.positive!r}, and y holds {names[0]!r} and {names[1]!r}")
        return names.index(self.positive)

    def _checked_settings(self, method: type[Method], options: TrainOptions) -> Settings:
        space = method.search_space(options)
        settings = defaults(space)
        for name, value in (self.settings or {}).items():
            if name not in space:
                raise InputError(f"{self.method} has no setting {name!r}. {suggest(name, space)}")
            try:
                space[name].check(value)
            except InputError as error:
                raise InputError(f"the setting {name!r} of {self.method} {error}") from None
            # A parameter grid often holds numpy's scalars.
            settings[name] = value.item() if isinstance(value, np.generic) else value
        if objection := method.objection(settings):
            raise InputError(f"{self.method}: {objection}")
        return settings

    def _log_odds(self, X: ArrayLike) -> np.ndarray:
        logits = self._logits(X)
        return self._calibration.slope * logits + self._calibration.offset

    def _logits(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = self._scaler.transform(validate_data(self, X, reset=False, dtype=np.float64))
        network = restore_network(self._model, {name: torch.tensor(it) for name, it in self._weights.items()})
        # Float64 makes a row's score independent of the rows that it is scored with.
        logits = Rows(rows, torch.device("cpu")).logits(getattr(network, "body", network).double())[0]
        return logits.astype(np.float64)

    def _split(self, labels: np.ndarray, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        if not 0 <= self.validation_fraction <= 0.5:
            raise InputError(f"validation_fraction must lie in [0, 0.5], got {self.validation_fraction}")
        classes = [random.permutation(np.flatnonzero(labels == label)) for label in (0, 1)]
        held = [rows[: round(self.validation_fraction * len(rows))] for rows in classes]
        everything = np.arange(len(labels))
        if min(map(len, held)) < _LEAST_HELD_OUT:
            return everything, everything
        return np.setdiff1d(everything, np.concatenate(held)), np.concatenate(held)
