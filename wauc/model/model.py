"""A model that scores and decides new rows."""

import warnings
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from ..common.files import replacing_folder, to_json
from ..comparison.ensemble import blend
from ..data.costs import RowCosts, read_cost_set
from ..data.images import Levels, read_image
from ..data.schema import Doubts, Schema
from ..data.table.cost_file import read_amounts
from ..data.table.frames import read_frame
from ..data.table.sheet import Sheet
from ..decisions.rule import DecisionRule
from ..errors import InputError, InputWarning
from ..importing import is_import_path
from ..models.fitted import IMAGES_AT_A_TIME, Fitted, split_folds
from ..models.frozen import FOLDER, FrozenBackbone
from ..models.spec import ModelSpec
from ..models.tabular import Arrays
from ..settings.datasets import Dialect
from ..thresholds import Calibration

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

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return np.mean([fold(rows) for fold in self._folds], axis=0)

    @cached_property
    def _folds(self) -> list[Fitted]:
        return [Fitted(self.model, arrays) for arrays in split_folds(self.arrays)]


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
    levels: Levels | None = None
    # Set where the members take its features of an image.
    backbone: FrozenBackbone | None = None

    def predict(self, rows: Any, costs: str | float | None = None) -> pd.DataFrame:
        """`score` and `decision` (1 to flag) for each row, under a data frame's own index.

        `rows` is a data frame or an Arrow table. For images it holds their paths, or is an array of (images, channels,
        height, width) from 0 to 255.
        `costs` is a specification, and by default the one that the model was chosen for.
        """
        doubts = Doubts()
        if self.schema is None:
            rule, per_row, _ = self.rule_for(costs)
            if per_row:
                raise InputError("per-row costs need a table, and images have no columns")
            predicted = _decided(rule, self._score_images(np.asarray(rows)))
        else:
            predicted = self.predict_sheet(read_frame(rows, Dialect(missing=self.schema.missing)), costs, doubts)
        if doubts.counts:
            # With a new registry, Python shows it on every call, and not just the first.
            warnings.warn_explicit(str(doubts), InputWarning, "wauc", 0, registry={})
        return predicted.set_axis(rows.index) if isinstance(rows, pd.DataFrame | pd.Series) else predicted

    def predict_sheet(self, sheet: Sheet, costs: str | float | None, doubts: Doubts) -> pd.DataFrame:
        assert self.schema is not None
        (rule, per_row, _), amounts = self.rule_for(costs), None
        if per_row:
            amounts = per_row.amounts(partial(read_amounts, sheet, marks=self.schema.marks(sheet)), len(sheet))
        return _decided(rule, self._scores(self.schema.read(sheet, doubts)), amounts)

    def rule_for(self, costs: str | float | None) -> tuple[DecisionRule, RowCosts | None, str]:
        """The rule under these costs, the amounts that it needs of each row, and a sentence that states it."""
        spec, rule = self.costs if costs is None else str(costs), self.rule
        basis = spec
        if spec != self.costs or rule.threshold is None:
            if per_row := RowCosts.parse(spec):
                if not per_row.known:
                    raise InputError(
                        "amounts that are known only afterwards cannot decide a row; add those costs to the study"
                    )
                return (
                    rule.by_row(),
                    per_row,
                    f"Deciding row by row: a miss costs {per_row.miss}, a false alarm {per_row.alarm}",
                )
            other = read_cost_set(spec, Path(spec))
            rule, basis = rule.at_cost(other.mean), other.description
        return rule, None, f"Flagging scores above {rule.threshold:.6g}, for the costs: {basis}"

    def save(self, folder: str | Path) -> None:
        """As JSON and safetensors, which `wauc.load_model` and `wauc predict` open. It may replace an earlier model."""
        folder = Path(folder).resolve()
        ours = folder.is_dir() and all(
            it.name in (DESCRIPTION, FOLDER) or it.match("member-*.safetensors") for it in folder.iterdir()
        )
        if folder.exists() and not ours:
            raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")
        description = {
            name: getattr(self, name) for name in ("dataset", "costs", "method", "synthetic", "shape", "levels")
        } | {
            "schema": self.schema and self.schema.to_json(),
            "members": [member.to_json() for member in self.members],
            "rule": self.rule.to_json(),
        }
        with replacing_folder(folder) as partial_folder:
            description["backbone"] = self.backbone and self.backbone.save(partial_folder)
            (partial_folder / DESCRIPTION).write_text(to_json(FORMAT, description))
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

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        rows = self.backbone(rows) if self.backbone else rows
        calibrations, weights = [it.calibration for it in self.members], [it.weight for it in self.members]
        return blend(calibrations, [member.logits(rows) for member in self.members], weights)

    def _score_images(self, images: np.ndarray) -> np.ndarray:
        if not images.size:
            raise InputError("there are no images to score")
        if images.dtype.kind not in "OU":
            if list(images.shape[1:]) != self.shape:
                raise InputError(f"expected images of shape (n, {', '.join(map(str, self.shape))}), got {images.shape}")
            return self._scores(images)
        chunks = np.array_split(images.flatten(), range(IMAGES_AT_A_TIME, images.size, IMAGES_AT_A_TIME))
        return np.concatenate(
            [
                self._scores(np.stack([read_image(Path(it), self.shape, self.levels) for it in paths]))
                for paths in chunks
            ]
        )


def _decided(
    rule: DecisionRule, scores: np.ndarray, amounts: tuple[np.ndarray, np.ndarray] | None = None
) -> pd.DataFrame:
    return pd.DataFrame({"score": scores, "decision": rule.decide(scores, amounts).astype(np.int8)})
