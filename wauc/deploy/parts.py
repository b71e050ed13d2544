"""What a model is made of, and the scores that follow from those parts.

Scoring and saving work on these parts. `Model` adds the methods that users call.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..common.mapping import Mapper
from ..comparison.ensemble import blend
from ..data.images.arrays import as_pixels, channels_first
from ..data.learnt import LearntRows
from ..data.roles import Roles
from ..data.schema import Schema
from ..data.table.categories import normal_value
from ..data.table.label_cells import typed_labels
from ..decisions.actions import PASS
from ..decisions.calibration import Calibration
from ..decisions.cost_table import CostTable
from ..decisions.naming import Actions, actions_of
from ..decisions.rule import DecisionRule
from ..errors import InputError
from ..importing import is_import_path
from ..models.fitted import IMAGES_AT_A_TIME, Fitted, fitted_logits, split_folds
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from ..models.tabular import Arrays
from ..settings.datasets import Dialect
from .drift import Profile
from .promise import Promise
from .score_drift import UsualScores


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    """One trained trial of a model. A model has several members if it is an ensemble."""

    trial: str
    method: str
    settings: dict[str, Any]
    model: ModelSpec
    calibration: Calibration
    arrays: Arrays
    weight: float = 1.0
    # Whether the member learnt from all rows. If not, its logit is the mean of its folds' models.
    refitted: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """The fields to pickle, without the scorers that `folds` builds from them."""
        return {name: value for name, value in vars(self).items() if name != "folds"}

    def to_json(self) -> dict[str, Any]:
        """The member's entry in model.json. Its arrays go in a file of their own."""
        return {
            "trial": self.trial,
            "method": self.method,
            "settings": self.settings,
            "weight": self.weight,
            "refitted": self.refitted,
            "model": asdict(self.model),
            "calibration": asdict(self.calibration),
        }

    @cached_property
    def folds(self) -> list[Fitted]:
        """A scorer for each fold, or a single one for a refit."""
        return [Fitted(self.model, arrays) for arrays in split_folds(self.arrays)]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelParts:
    """A model's schema, members and decision rule, with what it knows of its training.

    The fields' names are the keys of model.json.
    """

    dataset: str
    # The specification of the costs that the model was chosen under.
    costs: str
    method: str
    synthetic: bool
    # The shape of one row's features, or of one image.
    shape: list[int]
    # How each column is read. None for images.
    schema: Schema | None
    members: list[Member]
    rule: DecisionRule
    # For images of more than 8 bits: the values that are black and white.
    levels: dict[str, list[float]] | None = None
    # Set where the members take a backbone's features of an image, or the schema reads text through one.
    backbone: FrozenBackbone | None = None

    capacity: str | None = None
    roles: Roles = field(default_factory=Roles)
    # The median of each column of numbers in the training rows, which stands in for a blank amount.
    medians: dict[str, float] = field(default_factory=dict)
    profile: Profile | None = None
    promise: Promise | None = None
    # The costs, if they are a table.
    table: CostTable | None = None
    # The share of each class, for costs that balance the classes.
    class_shares: list[float] | None = None
    usual_scores: UsualScores | None = None
    # None for images, and in a model of format 3 or earlier.
    learnt: LearntRows | None = None
    # Whether `predict` decides each row alone, unless it is told otherwise.
    live: bool = False
    # The model card, in Markdown.
    card: str = ""
    # Whether the model was chosen before its sweep had ended.
    partial: bool = False
    # What the report advised in place of using the model, if it did.
    advised_instead: str = ""
    # How many real rows a day of training had, if the rows had dates.
    usual_day: float | None = None

    @property
    def classes(self) -> int:
        """How many classes the label has."""
        return max(self.members[0].model.outputs, 2)

    @property
    def dialect(self) -> Dialect:
        """How new rows are read by default: with the missing codes of training."""
        return Dialect(missing=self.schema.missing if self.schema else [])

    @property
    def actions(self) -> Actions:
        """The actions that the model chooses among, under its own costs."""
        return self.actions_under(self.table)

    def actions_under(self, table: CostTable | None) -> Actions:
        """The actions of a cost table, or of flag-or-pass costs if it is None. Classes have the label's own type."""
        actions = actions_of(table)
        classes = {normal_value(outcome) for outcome in self.roles.outcomes}
        if self.roles.label_type and classes.issuperset(map(normal_value, actions.names)):
            return replace(actions, as_labels=typed_labels(actions.names, self.roles.label_type))
        return actions

    @property
    def unflagged(self) -> int:
        """The action of a row that does not count as flagged."""
        return self.actions.unflagged(self.promise.constant if self.promise else 0)

    @property
    def passing(self) -> int:
        """The action that lets a row through, so that its label shows: the cheapest for the usual outcome."""
        return self.passing_under(self.table)

    def passing_under(self, table: CostTable | None) -> int:
        """The action that lets a row through under this cost table, or under flag-or-pass costs if it is None."""
        if table is None or table.is_binary:
            return PASS
        usual_outcome = 0
        if self.classes > 2 and self.class_shares:
            usual_outcome = int(np.argmax(self.class_shares))
        (typical_costs,) = table.of(lambda name: np.full(1, self.typical_amount(name)), 1)
        return int(typical_costs[usual_outcome].argmin())

    def typical_amount(self, column: str) -> float:
        """The median of a column of money in training, or 1 if training had no such column."""
        return self.medians.get(column, 1.0)

    @property
    def doubts(self) -> list[str]:
        """What speaks against using the model on any row, as a sentence each."""
        doubts = []
        if self.advised_instead:
            doubts.append(f"the report advised against this model: {self.advised_instead}")
        if self.partial:
            doubts.append("this model was chosen before its sweep had ended")
        return doubts

    @property
    def trained_on(self) -> str:
        """The dataset's name for a message, which also says if the data was synthetic or the sweep partial."""
        data = f"synthetic {self.dataset}" if self.synthetic else self.dataset
        return f"{data} (partial sweep)" if self.partial else data

    @property
    def specs(self) -> list[ModelSpec]:
        """The descriptions of the members, and of any backbone."""
        specs = [member.model for member in self.members]
        if self.backbone:
            specs.append(self.backbone.spec)
        return specs

    @property
    def import_paths(self) -> list[str]:
        """The user's own classifiers and networks that the model needs, each as `module:Name`."""
        names = [member.method if member.model.kind == "estimator" else member.model.kind for member in self.members]
        return [name for name in names if is_import_path(name)]

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The scores of typed rows or of pixels: as (rows,), or as (rows, classes) for more than two classes."""
        if self.backbone and not self.schema:
            rows = self.backbone(rows)
        fold_logits = fitted_logits([fold for member in self.members for fold in member.folds], rows)
        member_ends = np.cumsum([len(member.folds) for member in self.members[:-1]], dtype=int)
        member_logits = [logits.mean(axis=0) for logits in np.split(fold_logits, member_ends)]
        calibrations = [member.calibration for member in self.members]
        weights = [member.weight for member in self.members]
        return blend(calibrations, member_logits, weights)

    def score_images(self, images: np.ndarray, mapper: Mapper = map) -> np.ndarray:
        """The scores of an array of images, or of their paths. `mapper` may score batches of files elsewhere."""
        if not images.size:
            raise InputError("there are no images to score")
        are_paths = images.dtype.kind in "OU"
        if are_paths:
            return np.concatenate(list(mapper(self.scores, self._read_images(images.flatten()))))
        if list(channels_first(images).shape[1:]) != self.shape:
            raise InputError(f"expected images of shape (n, {', '.join(map(str, self.shape))}), got {images.shape}")
        return self.scores(as_pixels(images, self.levels))

    def _read_images(self, paths: np.ndarray) -> Iterator[np.ndarray]:
        """The pixels of these files, a batch at a time."""
        from ..data.images.pixels import read_image

        for start in range(0, len(paths), IMAGES_AT_A_TIME):
            batch = paths[start : start + IMAGES_AT_A_TIME]
            yield np.stack([read_image(Path(path), self.shape, self.levels) for path in batch])
