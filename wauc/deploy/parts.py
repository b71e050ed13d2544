"""What a model is made of, and the scores that follow from those parts."""

from dataclasses import asdict, dataclass, field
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
from .drift import Profile
from .promise import Promise
from .score_drift import UsualScores


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    trial: str
    method: str
    settings: dict[str, Any]
    model: ModelSpec
    calibration: Calibration
    arrays: Arrays
    weight: float = 1.0
    # Whether it learnt from all rows. If not, its logit is the mean of its folds' models.
    refitted: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Its fields, without the scorers that `folds` builds from them."""
        return {name: value for name, value in vars(self).items() if name != "folds"}

    def to_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("trial", "method", "settings", "weight", "refitted")}
        return own | {"model": asdict(self.model), "calibration": asdict(self.calibration)}

    @cached_property
    def folds(self) -> list[Fitted]:
        return [Fitted(self.model, arrays) for arrays in split_folds(self.arrays)]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelParts:
    dataset: str
    costs: str
    method: str
    synthetic: bool
    shape: list[int]
    # None for images.
    schema: Schema | None
    members: list[Member]
    rule: DecisionRule
    # For images of more than 8 bits: the values that are black and white.
    levels: dict[str, list[float]] | None = None
    # Set where the members take its features of an image, or the schema reads text through it.
    backbone: FrozenBackbone | None = None

    capacity: str | None = None
    roles: Roles = field(default_factory=Roles)
    # Of the training rows' columns of numbers. They stand in for a blank amount.
    medians: dict[str, float] = field(default_factory=dict)
    profile: Profile | None = None
    promise: Promise | None = None
    # Its costs, if they are a table; and the share of each class, for costs that balance them.
    table: CostTable | None = None
    class_shares: list[float] | None = None
    usual_scores: UsualScores | None = None
    # None for images, and in a model of format 3 or earlier.
    learnt: LearntRows | None = None
    # Whether `predict` decides each row alone, unless it is told otherwise.
    live: bool = False
    # Its model card, in Markdown.
    card: str = ""
    # Whether it was chosen before its sweep had ended.
    partial: bool = False
    # What the report advised in place of using it, if it did.
    advised_instead: str = ""
    # How many real rows a day of training had, if the rows had dates.
    usual_day: float | None = None

    @property
    def import_paths(self) -> list[str]:
        """The user's own code that it needs."""
        names = (own.method if own.model.kind == "estimator" else own.model.kind for own in self.members)
        return [name for name in names if is_import_path(name)]

    @property
    def classes(self) -> int:
        return max(self.members[0].model.outputs, 2)

    @property
    def actions(self) -> Actions:
        return actions_of(self.table)

    @property
    def unflagged(self) -> int:
        """The action of a row that does not count as flagged."""
        return self.actions.unflagged(self.promise.constant if self.promise else 0)

    @property
    def passing(self) -> int:
        """The action that lets a row through, so that its label shows: the cheapest for the usual outcome."""
        return self.passing_under(self.table)

    def passing_under(self, table: CostTable | None) -> int:
        if table is None or table.is_binary:
            return PASS
        usual = int(np.argmax(self.class_shares)) if self.classes > 2 and self.class_shares else 0
        typical_costs = table.of(lambda name: np.full(1, self.medians.get(name, 1.0)), 1)
        return int(typical_costs[0, usual].argmin())

    @property
    def doubts(self) -> list[str]:
        """What speaks against using it on any row."""
        doubts = []
        if self.advised_instead:
            doubts.append(f"the report advised against this model: {self.advised_instead}")
        if self.partial:
            doubts.append("this model was chosen before its sweep had ended")
        return doubts

    @property
    def trained_on(self) -> str:
        data = f"synthetic {self.dataset}" if self.synthetic else self.dataset
        return f"{data} (partial sweep)" if self.partial else data

    @property
    def specs(self) -> list[ModelSpec]:
        """The descriptions of its members and its backbone."""
        return [member.model for member in self.members] + ([self.backbone.spec] if self.backbone else [])

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The scores of typed rows, or of pixels."""
        folds = [fold for member in self.members for fold in member.folds]
        logits = fitted_logits(folds, self.backbone(rows) if self.backbone and not self.schema else rows)
        by_member = np.split(logits, np.cumsum([len(member.folds) for member in self.members[:-1]], dtype=int))
        calibrations = [member.calibration for member in self.members]
        return blend(calibrations, [own.mean(axis=0) for own in by_member], [member.weight for member in self.members])

    def score_images(self, images: np.ndarray, mapper: Mapper = map) -> np.ndarray:
        from ..data.images.files import read_image

        if not images.size:
            raise InputError("there are no images to score")
        if images.dtype.kind not in "OU":
            if list(channels_first(images).shape[1:]) != self.shape:
                raise InputError(f"expected images of shape (n, {', '.join(map(str, self.shape))}), got {images.shape}")
            return self.scores(as_pixels(images, self.levels))
        chunks = np.array_split(images.flatten(), range(IMAGES_AT_A_TIME, images.size, IMAGES_AT_A_TIME))
        pixels = (np.stack([read_image(Path(path), self.shape, self.levels) for path in paths]) for paths in chunks)
        return np.concatenate(list(mapper(self.scores, pixels)))
