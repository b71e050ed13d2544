"""The keys of params.yaml. docs/settings.md explains each."""

import dataclasses
import json
import math
import re
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, create_model, field_validator

from ..decisions.capacity import limits_text, parse_limits
from ..errors import InputError
from ..importing import is_import_path
from ..options import TrainOptions
from .section import Section, bad_setting, check_name

Count = Annotated[int, Field(ge=1)]
Name = Annotated[str, AfterValidator(check_name)]
Heading = Annotated[str, Field(min_length=1, max_length=60, pattern=r"\S")]
Rule = Literal["auto", "empirical", "calibrated"]
Analysis = Literal["convergence", "rates", "sensitivity", "penalty-gap", "robustness"]
Metric = Literal["wauc", "cost", "auc", "savings", "money_saved", "profit", "utility"]
Overrides = Annotated[dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)]
_CONTINUATION = re.compile(r"(?i)\s*(?:(?:a\s+)?(?:false[ _-])?alarm\s*(?:=|costs?|\d)|known\s*=)")
_OUTCOME = re.compile(r"(?i)(?:^|,)\s*(fn|fp|tp|tn|miss|alarm)\s*=")


def _continues(spec: str, part: str) -> bool:
    """A matrix goes on until an outcome comes again."""
    before, now = (_OUTCOME.findall(it.lower().replace("miss", "fn").replace("alarm", "fp")) for it in (spec, part))
    return not {*before} & {*now} if before and _OUTCOME.match(part) else bool(_CONTINUATION.match(part))


class StudySection(Section):
    name: str = Field("wauc", min_length=1, max_length=200)
    datasets: list[Name] = Field(min_length=1)
    methods: list[str] = Field(min_length=1)
    costs: list[str] = Field(min_length=1)
    capacity: str | None = None
    live: bool = False
    seeds: Count = Field(3, le=1000)
    cost_set_size: int = Field(50, ge=1, le=10_000)
    cost_seed: Annotated[int, Field(ge=0)] | None = None
    select_by: Literal["cost", "log-loss", "weighted-log-loss", "wauc", "auc", "profit"] = "cost"
    folds: int = Field(1, ge=1, le=100)
    refit: bool = False
    sample: bool = False
    sample_cells: Count = 40_000_000
    thresholds: Rule = "auto"
    ensemble_size: Count = Field(5, le=1000)
    analyses: list[Analysis] = []

    @field_validator("costs", mode="before")
    @classmethod
    def _rejoin(cls, given: Any) -> Any:
        """YAML cuts [beta(2,4)] at its comma. A cost table that is a mapping is kept as its JSON."""
        given = [given] if isinstance(given, dict) else given
        if not isinstance(given, list):
            return given
        specs: list[Any] = []
        for part in given:
            part = str(part) if type(part) in (int, float) else part
            if specs and isinstance(part, str) and isinstance(specs[-1], str):
                if specs[-1].count("(") > specs[-1].count(")") or _continues(specs[-1], part):
                    part = f"{specs.pop()},{part}"
            specs.append(json.dumps(part, ensure_ascii=False, default=str) if isinstance(part, dict) else part)
        return specs

    @field_validator("capacity", mode="before")
    @classmethod
    def _readable(cls, given: Any) -> str | None:
        return limits_text(given) if parse_limits(given) else None

    @field_validator("datasets", "methods", "costs", "analyses")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name!r} is listed twice; remove one")
        return names


class SweepSection(Section):
    trials: Count = Field(default=8, le=100_000)
    race: bool = False
    search: str = "random"
    search_args: Overrides = {}
    search_batch: Count = 4
    scheduler: str | None = None
    scheduler_args: Overrides = {}
    asha: bool = False
    seed: int = Field(default=0, ge=0)
    space: Overrides = {}
    stack: Count = Field(default=16, le=1024)
    cpus_per_trial: Count = 1
    gpus_per_trial: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = "auto"
    cpus: Annotated[int, Field(ge=1, le=4096)] | None = None
    gpus: Annotated[int, Field(ge=0, le=1024)] | None = None
    address: str | None = None
    autoscale: bool = False
    storage: str = Field(default="trials", min_length=1)
    time_limit: Annotated[float, Field(gt=0)] | None = None
    time_budget: Annotated[float, Field(gt=0)] | None = None
    checkpoint_seconds: float = Field(default=5, ge=0)

    @field_validator("search", "scheduler")
    @classmethod
    def _known_or_importable(cls, name: str | None, field: ValidationInfo) -> str | None:
        known = ("random", "optuna") if field.field_name == "search" else ("asha",)
        if name is not None and name not in known and not is_import_path(name):
            raise ValueError(f"must be {', '.join(known)} or a Ray Tune class as module:Class, got {name!r}")
        return name

    @property
    def scheduler_name(self) -> str | None:
        """`asha: true` is short for `scheduler: asha`."""
        return self.scheduler or ("asha" if self.asha else None)

    @property
    def pruner(self) -> str | None:
        """Tells one scheduler's pruned trials from another's."""
        name = self.scheduler_name
        return f"{name} {json.dumps(self.scheduler_args, sort_keys=True)}" if name and self.scheduler_args else name


class TrackingSection(Section):
    uri: str | None = None
    register_as: Name | None = None
    champion: Literal["winner", "none"] = "winner"


class ReportSection(Section):
    # The columns of the comparison's tables. Without any, they follow from the costs and the data.
    metrics: Annotated[list[Metric], Field(min_length=1)] | None = None


class SourcesSection(Section):
    cifar10: str | None = None
    cifar100: str | None = None
    jane_street: str | None = None


class Recipe(Section):
    method: str
    train: Overrides = {}
    space: Overrides = {}
    thresholds: Rule | None = None
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    # What the report's tables call the row, and the heading that it stands under. Neither changes a trial.
    label: Heading | None = None
    group: Heading | None = None

    @field_validator("vary")
    @classmethod
    def _not_too_many_rows(cls, varied: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if (rows := math.prod(map(len, varied.values()))) > 1000:
            raise ValueError(f"these values make {rows:,} rows; the limit is 1,000")
        return varied


class Params(Section):
    study: StudySection
    train: Overrides = {}
    sweep: SweepSection = SweepSection()
    tracking: TrackingSection = TrackingSection()
    report: ReportSection = ReportSection()
    sources: SourcesSection = SourcesSection()
    datasets: Overrides = {}
    recipes: dict[Name, Recipe] = {}


_TRAIN_FIELDS: dict[str, Any] = {
    field.name: (list[int] if field.name == "hidden" else get_type_hints(TrainOptions)[field.name], field.default)
    for field in dataclasses.fields(TrainOptions)
}
_Train = create_model("_Train", __base__=Section, **_TRAIN_FIELDS)


def with_overrides(options: TrainOptions, overrides: dict[str, Any], key: str) -> TrainOptions:
    checked = _Train.parse(overrides, key).model_dump(exclude_unset=True)
    if "hidden" in checked:
        checked["hidden"] = tuple(checked["hidden"])
    try:
        return dataclasses.replace(options, **checked)
    except InputError as error:
        name, problem = str(error).split(" ", 1)
        raise bad_setting(f"{key}.{name}", problem) from None
