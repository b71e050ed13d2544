"""The model that users deploy: it scores and decides new rows, and saves itself."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.history.log import Log
from ..data.images.lists import image_paths
from ..data.roles import LABEL_WEIGHT
from ..data.table.frames import read_frame
from ..data.table.sheet import Sheet
from ..errors import InputError, InputWarning
from ..models.frozen import using_gpu
from ..settings.datasets import Dialect
from .arguments import CapacityLike, CostsLike, RowsLike, Table
from .parts import ModelParts
from .scoring.fields import with_known_fields
from .scoring.looking_back import read_log
from .scoring.reasons import REASON
from .scoring.request import Scoring
from .storage.runtime import requirements
from .storage.saving import save_model


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model(ModelParts):
    """The winner of a comparison, ready to decide new rows.

    A model reads each column as training did, scores the row with its members, and gives it the action with the
    least expected cost. Get one from `wauc.compare(...).model`, `wauc.load_model` or `wauc.recalibrate`.

    A model can be pickled, in order to send it to another process. To store one, use `save`.

    Attributes:
        method: The name of the method that won, such as "gbdt" or "ensemble".
        dataset: The name of the data that the model learnt from.
        costs: The specification of the costs that the model decides under by default.
        capacity: The capacity that the model keeps to by default, or None.
        card: The model card, in Markdown.

    Example:
        >>> model = wauc.load_model("claims")
        >>> scored = new_claims.join(model.predict(new_claims))
        >>> to_review = scored[scored.decision == 1]
    """

    def __repr__(self) -> str:
        return f"Model({self.method!r}, trained on {self.trained_on!r}, costs {self.costs!r})"

    def predict(
        self,
        rows: RowsLike,
        costs: CostsLike | None = None,
        capacity: CapacityLike | None = None,
        explain: int = 0,
        history: Table | str | Path | None = None,
        live: bool | None = None,
        explore: float | str | None = None,
        id: str | None = None,
        gpu: bool = True,
    ) -> pd.DataFrame:
        """Scores and decides new rows.

        Args:
            rows: A data frame of pandas or polars, or an Arrow table, with the columns of training. For images, their
                paths; or an array like that of training, or else of (images, channels, height, width) from 0 to 255.
            costs: The costs to decide under, in any form that `wauc.compare` takes. By default, the study's.
            capacity: How many rows may get an action, such as "2%", 50 or "review=5 per day". The rows of one call
                share it. By default, the study's; "none" lifts that.
            explain: How many reasons to give for each row, up to 100.
            history: For a model that was trained with `entity`: the whole log, as a data frame or a path, in place of
                the recent rows that the model carries.
            live: Whether to decide each row alone, by the cut that fills the study's capacity on average. By default
                that is done if the study was live, or if the call is too small to share out the capacity.
            explore: The share of the stopped rows to let through at random, such as "5%" or 0.05.
            id: The column by which exploring draws each row. By default, the id of training, or else the row's cells.
            gpu: Whether a pretrained backbone may run on torch's current GPU. All else scores on the CPU.

        Returns:
            A data frame with a row for each of `rows`, under a data frame's own index. Its columns are:

            - `score`: from 0 to 1. It ranks the rows, and need not be calibrated;
            - `decision`: 1 to flag and 0 to pass or, under a cost table, the action's name. If the actions are the
              classes, it has the label's type;
            - `chance`: the calibrated probability of a positive. With more classes, each has a `chance_CLASS`;
            - `reason_1`, `reason_2` and so on, with `explain`;
            - `label_weight`, with `explore`: how many rows this one's label will stand for. What exploring is
              expected to cost is then in the frame's `attrs["exploring"]`.

        Raises:
            InputError: If a column is missing, an argument cannot be read, or the history is too stale to score with.

        Warns:
            InputWarning: If cells cannot be read, or the rows have drifted from those of training.

        Example:
            >>> model = wauc.load_model("claims")
            >>> list(model.predict(new_claims))
            ['score', 'decision', 'chance']
            >>> list(model.predict(new_claims, costs="miss=300,alarm=60", capacity="2%", explain=1))
            ['score', 'decision', 'chance', 'reason_1']
        """
        log = self.read_history(history)
        scoring = Scoring(self, costs, capacity, explain=explain, log=log, live=live, explore=explore, id=id)
        with using_gpu(gpu):
            return self.predict_with(scoring, rows)

    def predict_with(self, scoring: Scoring, rows: RowsLike | Sheet) -> pd.DataFrame:
        """Does what `predict` does, for a caller that goes on to read the request's doubts, as a server does.

        Args:
            scoring: A new request to this model, which holds the options of `predict`.
            rows: As in `predict`, or a table that has been read already.

        Returns:
            The data frame of `predict`.
        """
        if self.schema is None:
            predicted = scoring.add_scores(self.score_images(self._images_in(rows)))
        else:
            sheet = rows if isinstance(rows, Sheet) else read_frame(rows, self.dialect, may_be_empty=True)
            if len(sheet) == 0:
                return self._no_predictions(scoring)
            predicted = scoring.add(with_known_fields(self, sheet, scoring.id))
        settlement = scoring.settle()
        if settlement:
            predicted = settlement.revised(predicted)
        for warning in scoring.warnings():
            # With a new registry, Python shows the warning on every call, and not just the first.
            warnings.warn_explicit(warning, InputWarning, "wauc", 0, registry={})
        index = rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None
        frame = pd.DataFrame(predicted, index, copy=False)
        if settlement and settlement.exploration:
            frame.attrs["exploring"] = settlement.exploration.figures()
        return frame

    def _no_predictions(self, scoring: Scoring) -> pd.DataFrame:
        """The columns of `predict`, with no rows."""
        chances = [f"chance_{outcome}" for outcome in self.roles.outcomes] if self.classes > 2 else ["chance"]
        columns = {"score": np.empty(0), "decision": scoring.actions.written(np.arange(0))}
        columns |= dict.fromkeys(chances, np.empty(0))
        columns |= {f"{REASON}{number + 1}": np.empty(0, object) for number in range(scoring.explain)}
        if scoring.explore:
            columns[LABEL_WEIGHT] = np.empty(0)
        return pd.DataFrame(columns)

    def _images_in(self, rows: RowsLike | Sheet) -> np.ndarray:
        """The images or their paths. A table of several columns has the paths in the column of training."""
        if self.roles.image and len(getattr(rows, "columns", ())) > 1:
            return np.asarray(image_paths(read_frame(rows, Dialect()), self.roles.image))
        return np.asarray(rows)

    def with_history(self, history: Table | str | Path) -> "Model":
        """The same model, carrying the recent rows of another log in place of its own. Nothing is trained.

        Args:
            history: The whole log, up to date, as a data frame or a path.

        Returns:
            A new model. This one stays as it is.

        Raises:
            InputError: If the model was trained without `entity`, or the log lacks a column or a time.

        Example:
            >>> wauc.load_model("payments").with_history("log.csv").save("payments")
        """
        log = self.read_history(history)
        if not (log and self.schema and self.schema.history):
            raise InputError("give the log, as a data frame or a path")
        return replace(self, schema=replace(self.schema, history=self.schema.history.carrying(log)))

    def read_history(self, history: Table | str | Path | None, dialect: Dialect | None = None) -> Log | None:
        """Reads a log of earlier rows, as this model's history needs them.

        Args:
            history: A data frame, a path or None.
            dialect: How the log spells its values. By default, with the missing codes of training.

        Returns:
            The log, with each repeated row once; or None if `history` is None.
        """
        if history is None:
            return None
        return read_log(self, history, dialect or self.dialect)

    def save(self, folder: str | Path) -> None:
        """Writes the model as a folder that `wauc.load_model` and `wauc predict` open, in later releases too.

        The folder may hold a model that is in use: a reader gets the old model or the new one, whole.

        Args:
            folder: A new folder, an empty one or a model's. Files that you have added to a model's folder stay.

        Raises:
            InputError: If the folder holds something else, or saving would replace a file that you have edited.

        Example:
            >>> wauc.load_model("claims").save("deployed")
        """
        save_model(self, Path(folder).resolve())

    @property
    def requirements(self) -> list[str]:
        """The packages that the model needs in order to score and to follow any log, each as `name==version`."""
        if self.schema is None:
            return requirements(self.specs, [])
        return requirements(self.specs, self.schema.columns, reads_files=self.schema.history is not None)
