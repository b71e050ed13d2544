"""A model that scores and decides new rows."""

import warnings
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from ..common.files import replacing_folder, to_json
from ..comparison.ensemble import blend
from ..data.roles import Roles
from ..data.schema import Schema
from ..data.table.frames import read_frame
from ..decisions.rule import DecisionRule
from ..errors import InputError, InputWarning
from ..importing import is_import_path
from ..models.fitted import IMAGES_AT_A_TIME, Fitted, fitted_logits, split_folds
from ..models.frozen import FOLDER, FrozenBackbone
from ..models.spec import ModelSpec
from ..models.tabular import Arrays
from ..settings.datasets import Dialect
from ..thresholds import Calibration
from .drift import Profile
from .runtime import CODE, REQUIREMENTS, write_runtime
from .scoring import Scoring

FORMAT = 3
DESCRIPTION = "model.json"


def weights_file(folder: Path, member: int) -> Path:
    return folder / f"member-{member}.safetensors"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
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

    def to_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("trial", "method", "settings", "weight", "refitted")}
        return own | {"model": asdict(self.model), "calibration": asdict(self.calibration)}

    @cached_property
    def folds(self) -> list[Fitted]:
        return [Fitted(self.model, arrays) for arrays in split_folds(self.arrays)]


@dataclass(frozen=True)
class Promise:
    """What the model saved on the test rows, over flagging all of them or none."""

    flags_all: bool
    # Per row, and as a share; each with the ends of its interval.
    saved: list[float]
    share_saved: list[float]
    flagged: float
    # The mean fn, fp, tp and tn, unless each row has its own.
    prices: list[float]
    in_money: bool


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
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
    # Set where the members take its features of an image.
    backbone: FrozenBackbone | None = None

    capacity: str | None = None
    roles: Roles = field(default_factory=Roles)
    # Of the training rows' columns of numbers. They stand in for a blank amount.
    medians: dict[str, float] = field(default_factory=dict)
    profile: Profile | None = None
    promise: Promise | None = None

    def predict(
        self, rows: Any, costs: str | float | None = None, capacity: str | int | None = None, explain: int = 0
    ) -> pd.DataFrame:
        """`score` and `decision` (1 to flag) for each row, and `explain` reasons, under a data frame's own index.

        `rows` is a data frame or an Arrow table. For images it holds their paths, or is an array of (images, channels,
        height, width) from 0 to 255.
        `costs` and `capacity` are by default the study's. One call's rows share a capacity; "none" lifts it.
        """
        scoring = Scoring(self, costs, capacity, explain)
        if self.schema is None:
            predicted = scoring.add_scores(self.score_images(np.asarray(rows)))
        else:
            predicted = scoring.add(read_frame(rows, Dialect(missing=self.schema.missing)))
        if scoring.capacity:
            predicted["decision"] = scoring.within_capacity()
        for warning in scoring.warnings():
            # With a new registry, Python shows it on every call, and not just the first.
            warnings.warn_explicit(warning, InputWarning, "wauc", 0, registry={})
        return pd.DataFrame(predicted, rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None, copy=False)

    def save(self, folder: str | Path) -> None:
        """As JSON and safetensors, which `wauc.load_model` and `wauc predict` open. It may replace an earlier model."""
        folder = Path(folder).resolve()
        ours = (
            folder.is_dir()
            and (not any(folder.iterdir()) or (folder / DESCRIPTION).exists())
            and all(
                it.name in (DESCRIPTION, FOLDER, CODE, REQUIREMENTS) or it.match("member-*.safetensors")
                for it in folder.iterdir()
            )
        )
        if folder.exists() and not ours:
            raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")
        description = {
            name: getattr(self, name)
            for name in ("dataset", "costs", "method", "synthetic", "shape", "levels", "capacity", "medians")
        } | {
            "schema": self.schema and self.schema.to_json(),
            "members": [member.to_json() for member in self.members],
            "rule": self.rule.to_json(),
            **{name: (it := getattr(self, name)) and asdict(it) for name in ("roles", "profile", "promise")},
        }
        with replacing_folder(folder) as partial_folder:
            description["backbone"] = self.backbone and self.backbone.save(partial_folder)
            (partial_folder / DESCRIPTION).write_text(to_json(FORMAT, description))
            write_runtime(partial_folder, self.specs)
            for index, member in enumerate(self.members):
                save_file(member.arrays, weights_file(partial_folder, index))

    @property
    def import_paths(self) -> list[str]:
        """The user's own code that it needs."""
        names = (it.method if it.model.kind == "estimator" else it.model.kind for it in self.members)
        return [name for name in names if is_import_path(name)]

    def __repr__(self) -> str:
        return (
            f"Model({self.method!r}, trained on {'synthetic ' * self.synthetic}{self.dataset!r}, costs {self.costs!r})"
        )

    @property
    def specs(self) -> list[ModelSpec]:
        """Of all its parts."""
        return [it.model for it in self.members] + ([self.backbone.spec] if self.backbone else [])

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """From typed rows, or pixels."""
        logits = fitted_logits(
            [fold for it in self.members for fold in it.folds], self.backbone(rows) if self.backbone else rows
        )
        by_member = np.split(logits, np.cumsum([len(it.folds) for it in self.members[:-1]], dtype=int))
        calibrations, weights = [it.calibration for it in self.members], [it.weight for it in self.members]
        return blend(calibrations, [it.mean(axis=0) for it in by_member], weights)

    def score_images(self, images: np.ndarray) -> np.ndarray:
        from ..data.images import read_image

        if not images.size:
            raise InputError("there are no images to score")
        if images.dtype.kind not in "OU":
            if list(images.shape[1:]) != self.shape:
                raise InputError(f"expected images of shape (n, {', '.join(map(str, self.shape))}), got {images.shape}")
            return self.scores(images)
        chunks = np.array_split(images.flatten(), range(IMAGES_AT_A_TIME, images.size, IMAGES_AT_A_TIME))
        return np.concatenate(
            [self.scores(np.stack([read_image(Path(it), self.shape, self.levels) for it in paths])) for paths in chunks]
        )
