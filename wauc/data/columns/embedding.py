"""A column of vectors of one length: a user's own embedding, or a pretrained encoder's of a column of text."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..splitting.folds import FoldRows, against_rest
from ..table.numbers import is_typed_number
from ..table.sheet import Sheet, flags, is_text
from .base import Problems
from .scored import Scored, cross_fit, linear, parts_of, rows_to_learn_from
from .text import read_texts

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# As JSON and NumPy write a vector into a file of text.
_WRITTEN = rf"^\[\s*{_NUMBER}([,\s]+{_NUMBER})+\s*\]$"
_COMPONENTS = 32
# scikit-learn's C, for vectors whose mean square length is 1.
_INVERSE_PENALTIES = (0.5, 3.0, 20.0)


@dataclass(frozen=True)
class Embedding(Scored):
    """Its features are a vector's logit and its first principal components."""

    kind = "embedding"

    length: int = 0

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        column = sheet.column(name)
        if not is_text(column.type):
            return _is_list(column) and is_typed_number(pc.list_flatten(column))
        sample = sheet.sample(name, 200)
        if not len(sample) or not flags(pc.match_substring_regex(sample, _WRITTEN)).all():
            return False
        return len(pc.list_value_length(_as_lists(sample)).unique()) == 1

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        lengths = pc.list_value_length(_lists(sheet, name)).drop_null().to_numpy()
        column = cls(name, length=int(np.bincount(lengths[lengths > 0], minlength=2).argmax()) or 1)
        return column, column.vectors(sheet)

    def vectors(self, sheet: Sheet) -> np.ndarray:
        """The cells as (rows, length), with NaN for a blank."""
        lists = _lists(sheet, self.name)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        problem = f"{{}} is no vector of {self.length:,} numbers, as the others are. Correct it, or drop the column"
        sheet.require(self.name, (lengths == 0) | (lengths == self.length), problem)
        numbers = pc.list_flatten(lists).cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
        vectors = np.full((len(sheet), self.length), np.nan, np.float32)
        vectors[lengths > 0] = np.where(np.isfinite(numbers), numbers, np.nan).reshape(-1, self.length)
        return vectors

    def keys(self, values: np.ndarray) -> np.ndarray:
        return pd.factorize(np.array([vector.tobytes() for vector in values], object))[0] + 0.0

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        some, by_fold = rows_to_learn_from(labels, folds, weights)
        # The components take no label, so all folds share them.
        column = self._with_components(values[some[~folds.test[some]]])
        features, parts = column._standardised(values[some]), parts_of(vector.tobytes() for vector in values[some])
        targets = against_rest(labels).values()
        fits = [_best_fit(features, target[some], parts, in_fold) for in_fold in by_fold for target in targets]
        slopes, logits = (np.column_stack(of_fits) for of_fits in zip(*fits, strict=True))
        column = replace(column, arrays=column.arrays | {"weights": slopes}, logits=len(targets))
        fitted = column._reduced(values)
        fitted[some, -len(fits) :] = logits
        return column, fitted

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return self._reduced(self.vectors(sheet)), {}

    @property
    def features(self) -> int:
        return 1 + _COMPONENTS

    def describe(self, values: np.ndarray) -> str:
        return f"{self.name} ({self.length:,} numbers)"

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return "are blank" if low is None else "lie far from the training rows' centre"

    def as_cell(self, value: Any) -> str:
        return str([0.0] * self.length)

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        return f"{sheet.headers[self.name]} = {'blank' if np.isnan(value[0]) else 'this vector'}"

    def _with_components(self, vectors: np.ndarray) -> Self:
        centre = np.nan_to_num(pd.DataFrame(vectors, dtype=float).mean().to_numpy())
        centred = np.nan_to_num(vectors - centre)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
        components = np.ascontiguousarray(axes[:, ::-1][:, :_COMPONENTS])
        scale = np.array([np.sqrt(variances.sum()) or 1.0])
        return replace(self, arrays={"centre": centre, "scale": scale, "components": components})

    def _standardised(self, vectors: np.ndarray) -> np.ndarray:
        return np.nan_to_num((vectors - self.arrays["centre"]) / self.arrays["scale"])

    def _reduced(self, vectors: np.ndarray) -> np.ndarray:
        features = self._standardised(vectors)
        distances = np.where(np.isnan(vectors).all(axis=1), np.nan, np.linalg.norm(features, axis=1))
        parts = [distances, features @ self.arrays["components"], linear(features, self.arrays["weights"])]
        return np.column_stack(parts).astype(np.float32)


@dataclass(frozen=True)
class Meaning(Embedding):
    """A pretrained encoder's vectors of a column of text. That column is watched for drift, so this one is not."""

    kind = "encoded text"

    source: str = ""

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        column = cls(f"the meaning of {name}", source=name)
        vectors = column.vectors(sheet)
        return replace(column, length=vectors.shape[1]), vectors

    @property
    def inputs(self) -> list[str]:
        return [self.source]

    def vectors(self, sheet: Sheet) -> np.ndarray:
        assert sheet.encoder is not None
        codes, texts = pd.factorize(read_texts(sheet, self.source))
        return sheet.encoder(list(texts))[codes]

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Any]:
        return []

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        return f"the meaning of {sheet.headers[self.source]}"


def _is_list(column: pa.Array) -> bool:
    kinds = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(is_kind(column.type) for is_kind in kinds)


def _lists(sheet: Sheet, name: str) -> pa.Array:
    """A column as Arrow's lists of numbers, whether it holds those or their text."""
    column = sheet.column(name)
    if _is_list(column) and is_typed_number(pc.list_flatten(column)):
        return column
    text = sheet.text(name)
    sheet.require(name, flags(pc.match_substring_regex(text, _WRITTEN)) | flags(text.is_null()), "{} is no vector")
    return _as_lists(text)


def _as_lists(text: pa.Array) -> pa.Array:
    numbers = pc.split_pattern_regex(pc.utf8_trim(text, "[] \n\t"), r"[,\s]+")
    return numbers.cast(pa.list_(pa.float64()))


def _best_fit(
    features: np.ndarray, labels: np.ndarray, parts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `cross_fit` under the penalty whose logits lose least on the training rows."""
    fits = [cross_fit(features, labels, parts, weights, partial(_learn, inverse)) for inverse in _INVERSE_PENALTIES]
    return min(fits, key=lambda fit: np.logaddexp(0, np.where(labels, -fit[1], fit[1])) @ weights)


def _learn(inverse_penalty: float, features: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=inverse_penalty, max_iter=300)
    model.fit(features.astype(np.float32), labels, sample_weight=weights)
    return np.append(model.coef_[0], model.intercept_)
