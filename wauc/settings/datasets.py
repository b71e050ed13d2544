"""The settings of each kind of dataset, and the datasets that are known by name."""

import codecs
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ..common.durations import parse_duration
from ..common.names import normal_name
from ..errors import suggest
from ..options import TrainOptions
from .schema import Overrides, Params, with_overrides
from .section import Section, bad_setting, check_name


def _as_text(given: Any) -> Any:
    return str(given) if isinstance(given, int | float | date) else given


def _as_share(given: Any) -> Any:
    match = re.fullmatch(r"\s*((?:\d*\.)?\d+(?:e-\d+)?)\s*(%?)\s*", given) if isinstance(given, str) else None
    return float(match[1]) / (100 if match[2] else 1) if match else given


# YAML types a bare 1 or true, which may well be a column's name or a label.
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


def _as_pairs(given: Any) -> Any:
    """A mapping, as the command line spells it."""
    if isinstance(given, dict):
        return [f"{key}={value}" for key, value in given.items()]
    return given if isinstance(given, list) else [given]


# Each is NAME=VALUE.
Pairs = Annotated[list[Text], BeforeValidator(_as_pairs)]
_DIRECTIONS = {"+": 1, "1": 1, "+1": 1, "-": -1, "-1": -1, "\N{MINUS SIGN}": -1}


class Dialect(Section):
    """What a file cannot always say about itself."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: Texts = []
    sheet: Text | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"unknown encoding {name!r}; try utf-8, cp1252 or cp1251") from None


class DatasetSettings(Section):
    kind: str
    seed: int = Field(0, ge=0)
    split: list[Annotated[float, Field(gt=0)]] = Field([0.7, 0.15, 0.15], min_length=3, max_length=3)
    synthetic: bool = False
    train: Overrides = {}

    @property
    def has_images(self) -> bool:
        """Whether models get pixels."""
        return isinstance(self, Pictures) and self.backbone is None

    @property
    def takes_folds(self) -> bool:
        """Images and Jane Street's trades keep a single split."""
        return self.kind in ("table", "members", "randhie")

    @field_validator("split")
    @classmethod
    def _sums_to_one(cls, shares: list[float]) -> list[float]:
        if abs(sum(shares) - 1) > 1e-6:
            raise ValueError(f"the training, validation and test shares must sum to 1, got {sum(shares):g}")
        return shares


class TableSettings(DatasetSettings, Dialect):
    path: str
    label: Text
    positive: Texts = []
    drop: Texts = []
    keep: Texts = []
    categories: Texts = []
    id: Text | None = None
    group: Text | None = None
    time: Text | None = None
    weight: Text | None = None
    true_share: Annotated[float, Field(gt=0, lt=1), BeforeValidator(_as_share)] | None = None
    baselines: Texts = []
    test: str | None = None
    cuts: Texts = []
    text: Texts = []
    backbone: str | None = None
    entity: Texts = []
    label_delay: Text | None = None
    as_of: Text | None = None
    windows: Texts = []
    amounts: Texts = []
    rows_are: str = Field("rows", min_length=1, max_length=40)
    monotone: Pairs = []
    segments: Texts = []
    protected: Texts = []
    reasons: Pairs = []
    champion: str | None = None

    @property
    def directions(self) -> dict[str, int]:
        """By column, 1 if the score may only rise with it, and -1 if it may only fall."""
        return {
            name.strip(): _DIRECTIONS[sign.strip()] for name, _, sign in (it.rpartition("=") for it in self.monotone)
        }

    @field_validator("monotone")
    @classmethod
    def _signed(cls, given: list[str]) -> list[str]:
        for name, _, sign in (entry.rpartition("=") for entry in given):
            if not name.strip() or sign.strip() not in _DIRECTIONS:
                raise ValueError(
                    f"write COLUMN=+ if more of it may only raise the score, or COLUMN=-; got {name}={sign}"
                )
        if len({normal_name(entry.rpartition("=")[0]) for entry in given}) < len(given):
            raise ValueError("a column is listed twice")
        return given

    @field_validator("reasons")
    @classmethod
    def _worded(cls, given: list[str]) -> list[str]:
        for entry in (entry for entry in given if not all(map(str.strip, entry.partition("=")))):
            raise ValueError(f"write COLUMN=WORDING, or COLUMN,COLUMN=WORDING; got {entry!r}")
        return given

    @field_validator("label_delay", "windows")
    @classmethod
    def _lengths_of_time(cls, given: Any) -> Any:
        for window in given if isinstance(given, list) else ():
            if not parse_duration(window)[0]:
                raise ValueError("a window must be longer than 0")
        if isinstance(given, str):
            parse_duration(given)
        return given

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        if (self.entity or self.label_delay or self.as_of) and not self.time:
            raise ValueError("an entity's history, a label delay and `as_of` need the `time` column (--time)")
        if both := {*map(normal_name, self.keep)} & {*map(normal_name, [self.label, self.group or ""])}:
            raise ValueError(f"the column {min(both)!r} is the label or the group, so it cannot also be kept")
        if self.id and normal_name(self.id) in map(normal_name, [self.label, *self.entity, *self.keep]):
            raise ValueError("the id names one row, so it cannot also be the label, an entity or kept as a feature")
        if (self.windows or self.amounts) and not self.entity:
            raise ValueError("windows and amounts are those of an entity's history, so name the `entity` (--entity)")
        if {*map(normal_name, (self.label, self.time or ""))} & {*map(normal_name, self.entity)}:
            raise ValueError("the label and the time cannot also be an entity")
        if {*map(normal_name, self.text)} & {*map(normal_name, (*self.categories, *self.drop, self.label))}:
            raise ValueError("a column of text cannot also be a category, dropped or the label")
        for name in {*map(normal_name, self.protected)} & {
            *map(normal_name, [*self.entity, *self.amounts, *self.text, *self.directions, self.time or ""])
        }:
            raise ValueError(f"the column {name!r} is protected, so the model cannot also learn from it")
        if {*map(normal_name, self.directions)} & {*map(normal_name, self.amounts)}:
            raise ValueError("a monotone column cannot be an amount of the history, whose comparisons would undo that")
        if self.cuts and (not self.time or self.test or len(self.cuts) > 2):
            raise ValueError("cuts are one or two times of the `time` column, and take the place of a `test` file")
        if normal_name(self.label) in map(normal_name, [*self.baselines, self.weight or ""]):
            raise ValueError("the label cannot also be a baseline or the weight")
        return self


class Pictures(DatasetSettings):
    """With a backbone, the rows are its features of the images."""

    backbone: str | None = None
    backbone_size: Annotated[int, Field(ge=8, le=1024)] | None = None


class Images(Pictures):
    path: str
    positive: Texts = []
    image_size: int = Field(32, ge=8, le=1024)


class ImageList(Images, Dialect):
    """A table with a row for each image."""

    image: Text
    label: Text
    group: Text | None = None
    test: str | None = None
    drop: Texts = []


class Cifar(Pictures):
    # Without any, each class is its own.
    positive: list[Annotated[int, Field(ge=0)]] = []
    imbalance: float = Field(0.01, gt=0, le=1)


class Randhie(DatasetSettings):
    at_least: int = Field(8, ge=1)


class Members(DatasetSettings):
    at_least: int = Field(8, ge=1)


class Digits(Pictures):
    positive: list[Annotated[int, Field(ge=0, le=9)]] = [8]


class JaneStreet(DatasetSettings):
    gap_days: int = Field(5, ge=0)
    first_day: int = Field(0, ge=0)
    last_day: Annotated[int, Field(ge=0)] | None = None


_KINDS: dict[str, type[DatasetSettings]] = {
    "table": TableSettings,
    "images": Images,
    "image-list": ImageList,
    "cifar10": Cifar,
    "cifar100": Cifar,
    "randhie": Randhie,
    "members": Members,
    "digits": Digits,
    "jane-street": JaneStreet,
}
_NAMED: dict[str, dict[str, Any]] = {
    "cifar10-lt-1": {"kind": "cifar10", "positive": [2]},
    "cifar10-lt-2": {"kind": "cifar10", "positive": [1]},
    "cifar10-lt-3": {"kind": "cifar10", "positive": [3]},
    "cifar100-lt-1": {"kind": "cifar100", "positive": [6, 7, 14, 18, 24]},
    "cifar100-lt-2": {"kind": "cifar100", "positive": [0, 51, 53, 57, 83]},
    "cifar100-lt-3": {"kind": "cifar100", "positive": [15, 19, 21, 32, 38]},
    "cifar10-lt": {"kind": "cifar10"},
    "cifar100-lt": {"kind": "cifar100"},
    "randhie": {"kind": "randhie"},
    "members": {"kind": "members"},
    "digits": {"kind": "digits"},
    "jane-street": {"kind": "jane-street"},
}


def paper_subset(settings: Cifar) -> str | None:
    """The name of the subset in Table 4 of Shao et al. (2023) that has these images and positive classes, if any."""
    wanted = {"kind": settings.kind, "positive": sorted(set(settings.positive))}
    return next((name for name, named in _NAMED.items() if named == wanted), None)


def study_datasets(params: Params) -> dict[str, DatasetSettings]:
    """Those that the study compares. The others are checked too."""
    with_overrides(TrainOptions(), params.train, "train")
    datasets = {}
    for name in [*params.datasets, *params.study.datasets]:
        try:
            check_name(name)
        except ValueError as error:
            raise bad_setting("datasets", error) from None
        datasets[name] = own = _dataset_settings(params, name)
        for clash in {*map(normal_name, getattr(own, "baselines", ()))} & {*map(normal_name, params.study.methods)}:
            raise bad_setting(f"datasets.{name}.baselines", f"{clash!r} is also a method's name; rename the column")
    return {name: datasets[name] for name in params.study.datasets}


def _dataset_settings(params: Params, name: str) -> DatasetSettings:
    if name not in _NAMED and name not in params.datasets:
        known = suggest(name, [*params.datasets, *_NAMED])
        raise bad_setting("study.datasets", f"unknown dataset {name!r}. {known} Your own go under `datasets`")
    given = params.datasets.get(name) or {}
    if not isinstance(given, dict):
        raise bad_setting(f"datasets.{name}", f"must be a mapping such as {{path: a.csv, label: y}}, got {given!r}")
    if "path" not in given:
        given = _NAMED.get(name, {}) | given
    is_folder = "path" in given and set(given) <= set(Images.model_fields)
    if "positive" in given and "path" in given and not given.keys() & {"label", "kind", "image"} and not is_folder:
        other = min(given.keys() - Images.model_fields.keys())
        fix = "List the images and their labels in a table, and give that. For a table, give `label`"
        raise bad_setting(f"datasets.{name}.{other}", f"a folder of images for each class takes no `{other}`. {fix}")
    kind = given.get("kind", "images" if is_folder else "image-list" if "image" in given else "table")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise bad_setting(f"datasets.{name}.kind", f"unknown kind {kind!r}. {suggest(str(kind), _KINDS)}")
    return _KINDS[kind].parse(given | {"kind": kind}, f"datasets.{name}")
