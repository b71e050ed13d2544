"""A model that scores and decides new rows."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.history.log import Log
from ..data.images.lists import image_paths
from ..data.schema import Schema
from ..data.table.frames import read_frame
from ..data.table.reader import read_table
from ..errors import InputError, InputWarning
from ..settings.datasets import Dialect
from .parts import ModelParts
from .scoring.looking_back import history_of, known_labels, log_of, require_times
from .scoring.request import Scoring
from .storage.runtime import requirements
from .storage.saving import save_model


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model(ModelParts):
    def __repr__(self) -> str:
        return f"Model({self.method!r}, trained on {self.trained_on!r}, costs {self.costs!r})"

    def predict(
        self,
        rows: Any,
        costs: Any = None,
        capacity: Any = None,
        explain: int = 0,
        history: Any = None,
        live: bool | None = None,
        explore: float | str | None = None,
        id: str | None = None,
    ) -> pd.DataFrame:
        """Each row's `score`, `decision` (1 to flag), `chance` and `explain` reasons, under a data frame's own index.

        Under a cost table, `decision` is the action's name. With more than two classes, each has its `chance_CLASS`.
        `rows` is a data frame or an Arrow table. For images it holds their paths, or is an array like that of training,
        or else of (images, channels, height, width) from 0 to 255.
        `costs` and `capacity` are by default the study's. One call's rows share a capacity; "none" lifts it.
        `history` is the whole log, as a data frame or a path, in place of the recent rows that the model carries.
        `live` decides each row alone, by the cut that fills the study's capacity on average. By default that is done
        for a call that is too small to share out the capacity.
        `explore`, such as "5%", lets that share of the stopped rows through, and adds `label_weight`. What that is
        expected to cost is in the result's `attrs["exploring"]`. Each row is drawn by its cells, or by the column `id`.
        """
        log = self.read_history(history)
        return self.predict_with(Scoring(self, costs, capacity, explain, log, live, explore, id), rows)

    def predict_with(self, scoring: Scoring, rows: Any) -> pd.DataFrame:
        if self.schema is None:
            is_list = self.roles.image and len(getattr(rows, "columns", ())) > 1
            images = image_paths(read_frame(rows, Dialect()), self.roles.image) if is_list else rows
            predicted = scoring.add_scores(self.score_images(np.asarray(images)))
        else:
            predicted = scoring.add(read_frame(rows, Dialect(missing=self.schema.missing)))
        if settled := scoring.settle():
            predicted = settled.revised(predicted)
        for warning in scoring.warnings():
            # With a new registry, Python shows it on every call, and not just the first.
            warnings.warn_explicit(warning, InputWarning, "wauc", 0, registry={})
        frame = pd.DataFrame(predicted, rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None, copy=False)
        if settled and settled.exploration:
            frame.attrs["exploring"] = settled.exploration.figures()
        return frame

    def with_history(self, history: Any) -> "Model":
        """The same model, carrying the recent rows of this log in place of its own. Nothing is trained."""
        log = self.read_history(history)
        if not (log and self.schema and self.schema.history):
            raise InputError("give the log, as a data frame or a path")
        return replace(self, schema=replace(self.schema, history=self.schema.history.carrying(log)))

    def read_history(self, history: Any, dialect: Dialect | None = None) -> Log | None:
        """The log in a data frame or at a path, if one is given."""
        if history is None:
            return None
        kept = history_of(self)
        assert self.schema is not None
        dialect = dialect or Dialect(missing=self.schema.missing)
        needed = [self.roles.label, *kept.inputs] if kept.uses_labels else kept.inputs
        is_path = isinstance(history, str | Path)
        sheet = read_table(Path(history), dialect, needed) if is_path else read_frame(history, dialect, "the history")
        log = log_of(self, sheet, known_labels(self, sheet) if kept.uses_labels else None)
        require_times(kept, sheet, log)
        return log.distinct()

    def save(self, folder: str | Path) -> None:
        """Writes a folder that `wauc.load_model` and `wauc predict` open. It may replace a model that is in use."""
        save_model(self, Path(folder).resolve())

    @property
    def requirements(self) -> list[str]:
        """The packages that it needs in order to score, and to follow any log, with their versions."""
        schema = self.schema or Schema([])
        return requirements(self.specs, schema.columns, reads_files=schema.history is not None)
