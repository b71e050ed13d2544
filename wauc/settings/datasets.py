"""The settings of each kind of dataset.

A field declares its setting once: its type, the stages that it affects, and any option. See declarations.py.
"""

import codecs
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..common.durations import parse_duration
from ..common.names import normal_name
from .declarations import HelpGroup, Option, Stage, Trait
from .schema import Overrides
from .section import Section
from .shared_options import AS_OF, DAY_FIRST, DECIMAL, ENCODING, POSITIVE, SHEET
from .value_types import Pairs, Share, Text, Texts

# The ways to spell the sign of a monotone column.
_DIRECTIONS = {"+": 1, "1": 1, "+1": 1, "-": -1, "-1": -1, "\N{MINUS SIGN}": -1}


class Dialect(Section):
    """How to read a table's file, where the file cannot say that itself."""

    encoding: Annotated[str | None, Stage.PREPARE, ENCODING] = None
    decimal: Annotated[Literal[".", ","] | None, Stage.PREPARE, DECIMAL] = None
    day_first: Annotated[bool | None, Stage.PREPARE, DAY_FIRST] = None
    missing: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.FILE, "VALUE", "A value that means missing.", python_type=str | float | Sequence[str | float]),
    ] = []
    sheet: Annotated[Text | None, Stage.PREPARE, SHEET] = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if not name:
            return name
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"unknown encoding {name!r}; try utf-8, cp1252 or cp1251") from None


class DatasetSettings(Section):
    """An entry of `datasets`: the keys that every kind has."""

    kind: Annotated[str, Stage.PREPARE]
    seed: Annotated[int, Stage.PREPARE] = Field(0, ge=0)
    split: Annotated[list[Annotated[float, Field(gt=0)]], Stage.PREPARE] = Field(
        [0.7, 0.15, 0.15], min_length=3, max_length=3
    )
    synthetic: Annotated[bool, Stage.PREPARE] = False
    train: Annotated[Overrides, Stage.SWEEP] = {}

    @property
    def has_images(self) -> bool:
        """Whether models get pixels."""
        return isinstance(self, Pictures) and self.backbone is None

    @property
    def takes_folds(self) -> bool:
        """Whether `study.folds` applies. Images and Jane Street's trades keep a single split."""
        return self.kind in ("table", "members", "randhie")

    @field_validator("split")
    @classmethod
    def _sums_to_one(cls, shares: list[float]) -> list[float]:
        if abs(sum(shares) - 1) > 1e-6:
            raise ValueError(f"the training, validation and test shares must sum to 1, got {sum(shares):g}")
        return shares


class TableSettings(DatasetSettings, Dialect):
    """A table of the user's, and the roles of its columns."""

    path: Annotated[str, Stage.PREPARE, Trait.DATA_PATH]
    label: Annotated[Text, Stage.PREPARE, Option(HelpGroup.COMMON, "COL", "The column to predict.")]
    positive: Annotated[Texts, Stage.PREPARE, POSITIVE] = []
    drop: Annotated[Texts, Stage.PREPARE, Option(HelpGroup.COMMON, "COL", "A column that is no feature.")] = []
    keep: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.COLUMNS, "COL", "Confirm that a column will be there, and like this, when rows are decided."),
    ] = []
    categories: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.COLUMNS, "COL", "Read a column as categories, not numbers.", name="category"),
    ] = []
    id: Annotated[
        Text | None,
        Stage.PREPARE,
        Option(
            HelpGroup.COLUMNS, "COL", "Each row's id, by which later rows are told from these.", python_type=str | int
        ),
    ] = None
    group: Annotated[
        Text | None, Stage.PREPARE, Option(HelpGroup.SPLIT, "COL", "Keep rows that share this in one split.")
    ] = None
    time: Annotated[
        Text | None,
        Stage.PREPARE,
        Option(HelpGroup.COMMON, "COL", "Each row's time: train on the past, and test on the future."),
    ] = None
    weight: Annotated[
        Text | None, Stage.PREPARE, Option(HelpGroup.COLUMNS, "COL", "How many real rows each row stands for.")
    ] = None
    true_share: Annotated[
        Share | None,
        Stage.PREPARE,
        Option(
            HelpGroup.COLUMNS,
            "SHARE",
            "The real share of positives, if downsampled.",
            command_type=str,
            python_type=str | float,
        ),
    ] = None
    baselines: Annotated[
        Texts,
        Stage.PREPARE,
        Option(
            HelpGroup.DECISION, "COL", "The column of your present score or rule, to compare with.", name="baseline"
        ),
    ] = []
    test: Annotated[
        str | None,
        Stage.PREPARE,
        Trait.DATA_PATH,
        Option(HelpGroup.SPLIT, "FILE", "The test rows. No model learns from them.", command_type=Path),
    ] = None
    cuts: Annotated[
        Texts,
        Stage.PREPARE,
        Option(
            HelpGroup.SPLIT,
            "DATE",
            "The time at which the test rows start. A second, earlier one starts validation.",
            name="cut",
            python_type=str | float | date | Sequence[str | float | date],
        ),
    ] = []
    text: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.COLUMNS, "COL", "Read a column as free text, if that is not found by itself."),
    ] = []
    backbone: Annotated[
        str | None,
        Stage.PREPARE,
        Trait.MODEL_PATH,
        Option(HelpGroup.COLUMNS, "NAME", "A pretrained model of the images, or of the text.", python_type=str | Path),
    ] = None
    entity: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.HISTORY, "COL", "The column of a customer or card, whose history gives features."),
    ] = []
    label_delay: Annotated[
        Text | None,
        Stage.PREPARE,
        Option(
            HelpGroup.HISTORY,
            "LENGTH",
            "How long a label takes to be known, as 7d or 3mo.",
            python_type=str | float | timedelta,
        ),
    ] = None
    as_of: Annotated[Text | None, Stage.PREPARE, Trait.MONTHLY, AS_OF] = None
    windows: Annotated[
        Texts,
        Stage.PREPARE,
        Option(
            HelpGroup.HISTORY,
            "LENGTH",
            "A window of the history. Default: by the data.",
            name="window",
            python_type=str | float | timedelta | Sequence[str | float | timedelta],
        ),
    ] = []
    amounts: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.HISTORY, "COL", "Compare this column with the entity's usual. Default: found.", name="amount"),
    ] = []
    rows_are: Annotated[
        str, Stage.PREPARE, Option(HelpGroup.HISTORY, "NOUN", "What reasons call the rows, such as payments.")
    ] = Field("rows", min_length=1, max_length=40)
    monotone: Annotated[
        Pairs,
        Stage.PREPARE,
        Option(
            HelpGroup.DECISION,
            "COL=+|-",
            "More of a column may only raise the score (COL=+), or only lower it (COL=-).",
            python_type=str | Sequence[str] | Mapping[str, str | int],
        ),
    ] = []
    segments: Annotated[
        Texts,
        Stage.PREPARE,
        Option(HelpGroup.DECISION, "COL", "Give the figures for each of a column's groups.", name="segment"),
    ] = []
    protected: Annotated[
        Texts,
        Stage.PREPARE,
        Option(
            HelpGroup.DECISION,
            "COL",
            "Give the figures for each of a column's groups, and keep the column from the model.",
            name="protect",
        ),
    ] = []
    reasons: Annotated[
        Pairs,
        Stage.PREPARE,
        Option(
            HelpGroup.DECISION,
            "COL,COL=TEXT",
            "Your wording of the reason that some columns give, as COL,COL=TEXT.",
            name="reason",
            python_type=str | Sequence[str] | Mapping[str, str],
        ),
    ] = []
    champion: Annotated[
        str | None,
        Stage.PREPARE,
        Trait.MODEL_PATH,
        Trait.MONTHLY,
        Option(
            HelpGroup.DECISION,
            "MODEL",
            "The model in use: a folder, or an address like models:/claims@winner. Says whether to switch. "
            "Default: any registered winner, which `none` replaces unchecked.",
        ),
    ] = None

    @property
    def directions(self) -> dict[str, int]:
        """By column, 1 if the score may only rise with the column, and -1 if the score may only fall."""
        directions = {}
        for entry in self.monotone:
            column, _, sign = entry.rpartition("=")
            directions[column.strip()] = _DIRECTIONS[sign.strip()]
        return directions

    @field_validator("monotone")
    @classmethod
    def _each_column_has_one_sign(cls, entries: list[str]) -> list[str]:
        columns = []
        for entry in entries:
            column, _, sign = entry.rpartition("=")
            if not column.strip() or sign.strip() not in _DIRECTIONS:
                raise ValueError(
                    f"write COLUMN=+ if more of it may only raise the score, or COLUMN=-; got {column}={sign}"
                )
            columns.append(column)
        if len(_normal_names(*columns)) < len(columns):
            raise ValueError("a column is listed twice")
        return entries

    @field_validator("reasons")
    @classmethod
    def _each_reason_has_a_wording(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            columns, _, wording = entry.partition("=")
            if not columns.strip() or not wording.strip():
                raise ValueError(f"write COLUMN=WORDING, or COLUMN,COLUMN=WORDING; got {entry!r}")
        return entries

    @field_validator("label_delay")
    @classmethod
    def _delay_is_a_length_of_time(cls, delay: str | None) -> str | None:
        if delay is not None:
            parse_duration(delay)
        return delay

    @field_validator("windows")
    @classmethod
    def _windows_are_lengths_of_time(cls, windows: list[str]) -> list[str]:
        for window in windows:
            length, _ = parse_duration(window)
            if not length:
                raise ValueError("a window must be longer than 0")
        return windows

    @model_validator(mode="after")
    def _roles_fit_together(self) -> Self:
        if (self.entity or self.label_delay or self.as_of) and not self.time:
            raise ValueError("an entity's history, a label delay and `as_of` need the `time` column (--time)")

        wrongly_kept = _normal_names(*self.keep) & _normal_names(self.label, self.group or "")
        if wrongly_kept:
            raise ValueError(f"the column {min(wrongly_kept)!r} is the label or the group, so it cannot also be kept")
        if self.id and normal_name(self.id) in _normal_names(self.label, *self.entity, *self.keep):
            raise ValueError("the id names one row, so it cannot also be the label, an entity or kept as a feature")

        if (self.windows or self.amounts) and not self.entity:
            raise ValueError("windows and amounts are those of an entity's history, so name the `entity` (--entity)")
        if _normal_names(self.label, self.time or "") & _normal_names(*self.entity):
            raise ValueError("the label and the time cannot also be an entity")
        if _normal_names(*self.text) & _normal_names(*self.categories, *self.drop, self.label):
            raise ValueError("a column of text cannot also be a category, dropped or the label")

        learnt_from = _normal_names(*self.entity, *self.amounts, *self.text, *self.directions, self.time or "")
        unprotected = _normal_names(*self.protected) & learnt_from
        if unprotected:
            raise ValueError(f"the column {min(unprotected)!r} is protected, so the model cannot also learn from it")
        if _normal_names(*self.directions) & _normal_names(*self.amounts):
            raise ValueError("a monotone column cannot be an amount of the history, whose comparisons would undo that")

        if self.cuts and (not self.time or self.test or len(self.cuts) > 2):
            raise ValueError("cuts are one or two times of the `time` column, and take the place of a `test` file")
        if normal_name(self.label) in _normal_names(*self.baselines, self.weight or ""):
            raise ValueError("the label cannot also be a baseline or the weight")
        return self


class Pictures(DatasetSettings):
    """Any dataset of images. With a backbone, the rows are the backbone's features of the images."""

    backbone: Annotated[str | None, Stage.PREPARE, Trait.MODEL_PATH] = None
    backbone_size: Annotated[Annotated[int, Field(ge=8, le=1024)] | None, Stage.PREPARE] = None


class Images(Pictures):
    """The user's images, in a folder for each class."""

    path: Annotated[str, Stage.PREPARE, Trait.DATA_PATH]
    positive: Annotated[Texts, Stage.PREPARE] = []
    image_size: Annotated[int, Stage.PREPARE] = Field(32, ge=8, le=1024)


class ImageList(Images, Dialect):
    """The user's images, listed in a table with a row for each."""

    image: Annotated[
        Text,
        Stage.PREPARE,
        Option(
            HelpGroup.COLUMNS, "COL", "The table lists images, and this column has their paths.", python_type=str | int
        ),
    ]
    label: Annotated[Text, Stage.PREPARE]
    group: Annotated[Text | None, Stage.PREPARE] = None
    test: Annotated[str | None, Stage.PREPARE, Trait.DATA_PATH] = None
    drop: Annotated[Texts, Stage.PREPARE] = []


class Cifar(Pictures):
    """Long-tailed CIFAR-10 or CIFAR-100."""

    # The numbers of the positive classes. Without any, all classes stay apart.
    positive: Annotated[list[Annotated[int, Field(ge=0)]], Stage.PREPARE] = []
    imbalance: Annotated[float, Stage.PREPARE] = Field(0.01, gt=0, le=1)


class Randhie(DatasetSettings):
    """The RAND Health Insurance Experiment. A row is positive with `at_least` this many doctor visits."""

    at_least: Annotated[int, Stage.PREPARE] = Field(8, ge=1)


class Members(DatasetSettings):
    """The quick start's table. A row is positive with `at_least` this many doctor visits in the next year."""

    at_least: Annotated[int, Stage.PREPARE] = Field(8, ge=1)


class Digits(Pictures):
    """The handwritten digits that ship with scikit-learn."""

    positive: Annotated[list[Annotated[int, Field(ge=0, le=9)]], Stage.PREPARE] = [8]


class JaneStreet(DatasetSettings):
    """The trades of either Jane Street competition, split by day."""

    gap_days: Annotated[int, Stage.PREPARE] = Field(5, ge=0)
    first_day: Annotated[int, Stage.PREPARE] = Field(0, ge=0)
    last_day: Annotated[Annotated[int, Field(ge=0)] | None, Stage.PREPARE] = None


def _normal_names(*names: str) -> set[str]:
    return {normal_name(name) for name in names}
