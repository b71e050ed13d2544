"""A column of vectors of one length: a user's own embedding, or a pretrained encoder's of a column of text."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..splitting.folds import FoldRows
from ..table.lists import is_list
from ..table.numbers import is_typed_number
from ..table.sheet import Sheet, flags, is_text, matches
from .base import Bin, Problems, Value
from .cross_fitting import LinearFit, cross_fit, learning_sample, linear_logits, parts_of
from .scored import UNUSUALNESS, Scored
from .text import read_texts

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# As JSON and NumPy write a vector into a file of text.
_WRITTEN_VECTOR = rf"^\[\s*{_NUMBER}([,\s]+{_NUMBER})+\s*\]$"
# The cells that must all be vectors, for a column of text to be taken as an embedding.
_SAMPLE_CELLS = 200
# If more than this share of the lists have one length, the others are faulty vectors.
_SHARE_OF_ONE_LENGTH = 0.9
# The principal components that are features.
_COMPONENTS = 32
# The values of scikit-learn's C that are tried, for vectors whose mean square length is 1.
_INVERSE_PENALTIES = (0.5, 3.0, 20.0)


@dataclass(frozen=True)
class Embedding(Scored):
    """A column of vectors. Its features are a vector's logit and its first principal components."""

    kind = "embedding"

    # How many numbers each vector has.
    length: int = 0

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        column = sheet.column(name)
        if not is_text(column.type):
            return _holds_lists_of_numbers(column) and _have_one_length(column)
        sample = sheet.sample(name, _SAMPLE_CELLS)
        if len(sample) == 0 or not matches(sample, _WRITTEN_VECTOR).all():
            return False
        return _have_one_length(_parse_lists(sample))

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        lengths = pc.list_value_length(_read_lists(sheet, name)).drop_null().to_numpy()
        lengths = lengths[lengths > 0]
        commonest_length = int(np.bincount(lengths).argmax()) if len(lengths) else 1
        column = cls(name, length=commonest_length)
        return column, column.vectors(sheet)

    def vectors(self, sheet: Sheet) -> np.ndarray:
        """The cells as an array of (rows, length), with NaN for a blank."""
        lists = _read_lists(sheet, self.name)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        is_blank = lengths == 0
        problem = f"{{}} is no vector of {self.length:,} numbers, as the others are. Correct it, or drop the column"
        sheet.require(self.name, is_blank | (lengths == self.length), problem)
        numbers = pc.list_flatten(lists).cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
        vectors = np.full((len(sheet), self.length), np.nan, np.float32)
        vectors[~is_blank] = np.where(np.isfinite(numbers), numbers, np.nan).reshape(-1, self.length)
        return vectors

    def describe(self, values: np.ndarray) -> str:
        return f"{self.name} ({self.length:,} numbers)"

    def keys(self, values: np.ndarray) -> np.ndarray:
        codes, _ = pd.factorize(np.array([vector.tobytes() for vector in values], object))
        return codes.astype(float)

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        sample = learning_sample(labels, folds, weights)
        # The components take no label, so all folds share them.
        outside_test = sample.rows[~folds.test[sample.rows]]
        column = self._with_components(values[outside_test])

        features = column._standardised(values[sample.rows])
        parts = parts_of(vector.tobytes() for vector in values[sample.rows])
        models = sample.fit_all(lambda target, fold_weights: _best_fit(features, target, parts, fold_weights))
        column = column.with_models(models.coefficients, logits=len(sample.targets))

        fitted = column._fitted_values(values)
        sample.hide_labels(fitted[:, column._first_logit(fitted) :], models, lambda: self.keys(values))
        return column, fitted

    @property
    def features(self) -> int:
        return 1 + _COMPONENTS

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return self._fitted_values(self.vectors(sheet)), {}

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are blank" if low is None else "lie far from the training rows' centre"

    def as_cell(self, value: Value) -> str:
        return str([0.0] * self.length)

    def reason(self, sheet: Sheet, row: int, value: np.ndarray, raises: bool) -> str:
        header = sheet.headers[self.name]
        return f"{header} = blank" if np.isnan(value[UNUSUALNESS]) else f"{header} = this vector"

    def _with_components(self, vectors: np.ndarray) -> Self:
        """The column with the centre, the scale and the principal components of these vectors."""
        # pandas passes over blanks, and does not warn of a place that is blank in every row.
        centre = np.nan_to_num(pd.DataFrame(vectors, dtype=float).mean().to_numpy())
        centred = np.nan_to_num(vectors - centre)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
        widest_first = axes[:, ::-1]
        components = np.ascontiguousarray(widest_first[:, :_COMPONENTS])
        scale = np.sqrt(variances.sum()) or 1.0
        return replace(self, arrays={"centre": centre, "scale": np.array([scale]), "components": components})

    def _standardised(self, vectors: np.ndarray) -> np.ndarray:
        return np.nan_to_num((vectors - self.arrays["centre"]) / self.arrays["scale"])

    def _fitted_values(self, vectors: np.ndarray) -> np.ndarray:
        """Each vector's distance from the centre, its principal components, and its logits."""
        features = self._standardised(vectors)
        is_blank = np.isnan(vectors).all(axis=1)
        distances = np.where(is_blank, np.nan, np.linalg.norm(features, axis=1))
        components = features @ self.arrays["components"]
        logits = linear_logits(features, self.arrays["weights"])
        return np.column_stack([distances, components, logits]).astype(np.float32)


@dataclass(frozen=True)
class Meaning(Embedding):
    """A pretrained encoder's vectors of a column of text."""

    kind = "encoded text"

    # The name of the column of text.
    source: str = ""

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        column = cls(f"the meaning of {name}", source=name)
        vectors = column.vectors(sheet)
        return replace(column, length=vectors.shape[1]), vectors

    def vectors(self, sheet: Sheet) -> np.ndarray:
        assert sheet.encoder is not None
        codes, distinct_texts = pd.factorize(read_texts(sheet, self.source))
        return sheet.encoder(list(distinct_texts))[codes]

    @property
    def inputs(self) -> list[str]:
        return [self.source]

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        """No bins, as the column of text is itself watched for drift."""
        return []

    def reason(self, sheet: Sheet, row: int, value: np.ndarray, raises: bool) -> str:
        return f"the meaning of {sheet.headers[self.source]}"


def _holds_lists_of_numbers(column: pa.Array) -> bool:
    return is_list(column.type) and is_typed_number(pc.list_flatten(column))


def _have_one_length(lists: pa.Array) -> bool:
    """Whether nearly all filled lists have the same number of items, and more than one."""
    lengths = pc.list_value_length(lists).drop_null().to_numpy()
    lists_by_length = np.bincount(lengths, minlength=3)
    return bool(lists_by_length[2:].max() > _SHARE_OF_ONE_LENGTH * lists_by_length[1:].sum())


def _read_lists(sheet: Sheet, name: str) -> pa.Array:
    """A column as Arrow's lists of numbers, whether it holds such lists or their text."""
    column = sheet.column(name)
    if _holds_lists_of_numbers(column):
        return column
    text = sheet.text(name)
    sheet.require(name, matches(text, _WRITTEN_VECTOR) | flags(text.is_null()), "{} is no vector")
    return _parse_lists(text)


def _parse_lists(text: pa.Array) -> pa.Array:
    numbers = pc.split_pattern_regex(pc.utf8_trim(text, "[] \n\t"), r"[,\s]+")
    return numbers.cast(pa.list_(pa.float64()))


def _best_fit(features: np.ndarray, labels: np.ndarray, parts: np.ndarray, weights: np.ndarray) -> LinearFit:
    """The `cross_fit` under the penalty whose logits have the least log loss on the training rows."""

    def log_loss(fit: LinearFit) -> float:
        logits_of_wrong_class = np.where(labels, -fit.logits, fit.logits)
        return np.logaddexp(0, logits_of_wrong_class) @ weights

    fits = []
    for inverse_penalty in _INVERSE_PENALTIES:
        learn = partial(_logistic_regression, inverse_penalty)
        fits.append(cross_fit(features, labels, parts, weights, learn))
    return min(fits, key=log_loss)


def _logistic_regression(
    inverse_penalty: float, features: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=inverse_penalty, max_iter=300)
    model.fit(features.astype(np.float32), labels, sample_weight=weights)
    return np.append(model.coef_.ravel(), model.intercept_)
