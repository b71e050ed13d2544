"""The keys of params.yaml, apart from those of a dataset. docs/settings.md explains each.

A field declares its setting once: its type, the stages that it affects, and any option. See declarations.py.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, create_model, field_validator

from ..decisions.capacity import limits_text, parse_limits
from ..decisions.metrics import built_in_metrics
from ..decisions.ranking import MAX_FPR
from ..errors import suggest
from ..importing import is_import_path
from ..options import OptionError, TrainOptions
from .cost_lists import rejoined_costs
from .declarations import HelpGroup, Option, Stage, Trait
from .section import Section, bad_setting, check_name
from .shared_options import CAPACITY, COSTS_HELP, LIVE, MAX_FPR_OPTION

# The most rows that one recipe's `vary` may make.
_MOST_VARIED_ROWS = 1000


def _empty_if_null(given: Any) -> Any:
    return {} if given is None else given


def _check_metric(name: str, built_in: list[str]) -> str:
    if name not in built_in and not is_import_path(name):
        raise ValueError(f"{name!r} is neither built in nor your own module:function. {suggest(name, built_in)}")
    return name


def _check_criterion(name: str) -> str:
    return _check_metric(name, [metric.name for metric in built_in_metrics().values() if metric.is_criterion])


def _check_column(name: str) -> str:
    return _check_metric(name, [metric.name for metric in built_in_metrics().values() if metric.is_column])


Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0)]
Name = Annotated[str, AfterValidator(check_name)]
Heading = Annotated[str, Field(min_length=1, max_length=60, pattern=r"\S")]
Rule = Literal["auto", "empirical", "calibrated"]
Analysis = Literal["convergence", "rates", "sensitivity", "penalty-gap", "robustness"]
# A mapping whose keys are checked where it is applied.
Overrides = Annotated[dict[str, Any], BeforeValidator(_empty_if_null)]


class StudySection(Section):
    """`study`: what is compared, under which costs, and how the winner is chosen."""

    name: Annotated[str, Stage.REPORT] = Field("wauc", min_length=1, max_length=200)
    datasets: Annotated[list[Name], Stage.SWEEP] = Field(min_length=1)
    methods: Annotated[
        list[str],
        Stage.SWEEP,
        Option(
            HelpGroup.COMMON,
            "A,B",
            "The methods to compare, such as gbdt,logistic,ensemble. Default: those that suit the data.",
            command_type=str,
            python_type=str | Sequence[str],
        ),
    ] = Field(min_length=1)
    costs: Annotated[
        list[str],
        Stage.PREPARE | Stage.SWEEP,
        Option(HelpGroup.COMMON, "SPEC", f"{COSTS_HELP} Default: uniform(0,1), or `errors` for more than two classes."),
    ] = Field(min_length=1)
    capacity: Annotated[str | None, Stage.PREPARE | Stage.REPORT, CAPACITY] = None
    live: Annotated[bool, Stage.REPORT, LIVE] = False
    seeds: Annotated[
        Count, Stage.SWEEP, Option(HelpGroup.SEARCH, "N", "Train each method's best trial with this many seeds.")
    ] = Field(3, le=1000)
    cost_set_size: Annotated[int, Stage.SWEEP] = Field(50, ge=1, le=10_000)
    cost_seed: Annotated[Annotated[int, Field(ge=0)] | None, Stage.SWEEP] = None
    select_by: Annotated[
        str,
        AfterValidator(_check_criterion),
        Stage.SWEEP,
        Option(
            HelpGroup.METRICS,
            "METRIC",
            "What chooses epochs, trials and the winner, such as log-loss, cost, auc, pauc or your module:function.",
            python_type=str | Callable[..., float],
        ),
    ] = "cost"
    max_fpr: Annotated[float, Stage.SWEEP | Stage.REPORT, MAX_FPR_OPTION] = Field(MAX_FPR, gt=0, le=1)
    folds: Annotated[
        int,
        Stage.PREPARE | Stage.SWEEP,
        Option(HelpGroup.SPLIT, "N", "Folds of cross-validation. Default: 5, or fewer if large. 1 is a single split."),
    ] = Field(1, ge=1, le=100)
    refit: Annotated[
        bool, Stage.SWEEP, Option(HelpGroup.SEARCH, None, "Train the winner again on all rows. Default: for tables.")
    ] = False
    sample: Annotated[
        bool,
        Stage.PREPARE | Stage.SWEEP,
        Option(HelpGroup.SEARCH, None, "Thin out a large table's common class. Default: yes."),
    ] = False
    sample_cells: Annotated[Count, Stage.PREPARE | Stage.SWEEP] = 40_000_000
    thresholds: Annotated[Rule, Stage.SWEEP] = "auto"
    ensemble_size: Annotated[Count, Stage.SWEEP, Option(HelpGroup.SEARCH, "N", "The most members of the ensemble.")] = (
        Field(5, le=1000)
    )
    analyses: Annotated[list[Analysis], Stage.REPORT, Trait.NEEDS_STUDY] = []

    @field_validator("costs", mode="before")
    @classmethod
    def _rejoin_costs(cls, given: object) -> object:
        return rejoined_costs(given)

    @field_validator("capacity", mode="before")
    @classmethod
    def _capacity_as_text(cls, given: object) -> str | None:
        return limits_text(given) if parse_limits(given) else None

    @field_validator("datasets", "methods", "costs", "analyses")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name!r} is listed twice; remove one")
        return names

    @field_validator("datasets")
    @classmethod
    def _distinct_folders(cls, names: list[str]) -> list[str]:
        for first, second in combinations(names, 2):
            if first.lower() == second.lower():
                raise ValueError(f"{first!r} and {second!r} would share a folder on a Mac; rename one")
        return names


class SweepSection(Section):
    """`sweep`: how the methods' settings are searched, and where the trials run."""

    trials: Annotated[Count, Stage.SWEEP, Option(HelpGroup.SEARCH, "N", "Trials for each method.")] = Field(
        default=8, le=100_000
    )
    race: Annotated[
        bool, Stage.SWEEP, Option(HelpGroup.SEARCH, None, "Give beaten methods less time. Default: for tables.")
    ] = False
    search: Annotated[str, Stage.SWEEP, Trait.NEEDS_STUDY] = "random"
    search_args: Annotated[Overrides, Stage.SWEEP, Trait.NEEDS_STUDY] = {}
    search_batch: Annotated[Count, Stage.SWEEP] = 4
    scheduler: Annotated[str | None, Stage.SWEEP, Trait.NEEDS_STUDY] = None
    scheduler_args: Annotated[Overrides, Stage.SWEEP, Trait.NEEDS_STUDY] = {}
    asha: Annotated[bool, Stage.SWEEP, Trait.NEEDS_STUDY] = False
    seed: Annotated[int, Stage.SWEEP] = Field(default=0, ge=0)
    space: Annotated[Overrides, Stage.SWEEP] = {}
    stack: Annotated[Count, Stage.NONE] = Field(default=16, le=1024)
    workers_per_trial: Annotated[Count, Stage.SWEEP, Trait.NEEDS_STUDY] = Field(default=1, le=1024)
    cpus_per_trial: Annotated[Count, Stage.NONE] = 1
    gpus_per_trial: Annotated[Annotated[float, Field(ge=0, le=1)] | Literal["auto"], Stage.NONE] = "auto"
    cpus: Annotated[Annotated[int, Field(ge=1, le=4096)] | None, Stage.NONE] = None
    gpus: Annotated[Annotated[int, Field(ge=0, le=1024)] | None, Stage.NONE] = None
    address: Annotated[str | None, Stage.NONE, Trait.NEEDS_STUDY] = None
    autoscale: Annotated[bool, Stage.NONE, Trait.NEEDS_STUDY] = False
    storage: Annotated[str, Stage.SWEEP, Trait.NEEDS_STUDY] = Field(default="trials", min_length=1)
    time_limit: Annotated[Seconds | None, Stage.SWEEP, Trait.NEEDS_STUDY] = None
    time_budget: Annotated[
        Seconds | None,
        Stage.SWEEP,
        Option(HelpGroup.SEARCH, "SECONDS", "Search for this many seconds, in place of equal trials."),
    ] = None
    checkpoint_seconds: Annotated[float, Stage.NONE, Trait.NEEDS_STUDY] = Field(default=5, ge=0)

    @property
    def has_searcher(self) -> bool:
        """Whether one of Ray Tune's searchers proposes the settings."""
        return self.search not in ("random", "grid")

    @property
    def scheduler_name(self) -> str | None:
        """The scheduler, if there is one. `asha: true` also means `scheduler: asha`."""
        if self.scheduler:
            return self.scheduler
        return "asha" if self.asha else None

    @property
    def pruner(self) -> str | None:
        """The scheduler with its arguments, as text that tells its pruned trials from another scheduler's."""
        name = self.scheduler_name
        if name and self.scheduler_args:
            return f"{name} {json.dumps(self.scheduler_args, sort_keys=True)}"
        return name

    @field_validator("search", "scheduler")
    @classmethod
    def _known_or_importable(cls, name: str | None, field: ValidationInfo) -> str | None:
        known = ("random", "grid", "optuna") if field.field_name == "search" else ("asha",)
        if name is not None and name not in known and not is_import_path(name):
            raise ValueError(f"must be {', '.join(known)} or a Ray Tune class as module:Class, got {name!r}")
        return name


class TrackingSection(Section):
    """`tracking`: the MLflow store, and the registered model. `prepare` looks its champion up there."""

    uri: Annotated[str | None, Stage.PREPARE | Stage.REPORT, Trait.NEEDS_STUDY] = None
    register_as: Annotated[Name | None, Stage.PREPARE | Stage.REPORT, Trait.NEEDS_STUDY] = None
    champion: Annotated[Literal["winner", "none"], Stage.PREPARE | Stage.REPORT, Trait.NEEDS_STUDY, Trait.MONTHLY] = (
        "winner"
    )


class ReportSection(Section):
    """`report`: what the report shows."""

    # The columns of the comparison's tables. Without any, they follow from the costs and the data.
    metrics: Annotated[
        Annotated[list[Annotated[str, AfterValidator(_check_column)]], Field(min_length=1)] | None,
        Stage.REPORT,
        Trait.MONTHLY,
        Option(
            HelpGroup.METRICS,
            "A,B",
            "The columns of the tables, such as savings,pauc,average_precision or your module:function.",
            command_type=str,
            python_type=str | Sequence[str | Callable[..., float]],
        ),
    ] = None


class SourcesSection(Section):
    """`sources`: where the raw files of the built-in datasets lie."""

    cifar10: Annotated[str | None, Stage.PREPARE, Trait.DATA_PATH] = None
    cifar100: Annotated[str | None, Stage.PREPARE, Trait.DATA_PATH] = None
    jane_street: Annotated[str | None, Stage.PREPARE, Trait.DATA_PATH] = None


class Recipe(Section):
    """An entry of `recipes`: a row of the comparison, which is a method with settings of its own."""

    method: Annotated[str, Stage.SWEEP]
    train: Annotated[Overrides, Stage.SWEEP] = {}
    space: Annotated[Overrides, Stage.SWEEP] = {}
    thresholds: Annotated[Rule | None, Stage.SWEEP] = None
    vary: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Stage.SWEEP] = {}
    # What the report's tables call the row, and the heading that the row stands under.
    label: Annotated[Heading | None, Stage.REPORT] = None
    group: Annotated[Heading | None, Stage.REPORT] = None

    @field_validator("vary")
    @classmethod
    def _not_too_many_rows(cls, varied: dict[str, list[Any]]) -> dict[str, list[Any]]:
        rows = math.prod(len(values) for values in varied.values())
        if rows > _MOST_VARIED_ROWS:
            raise ValueError(f"these values make {rows:,} rows; the limit is {_MOST_VARIED_ROWS:,}")
        return varied


class Params(Section):
    """The whole of params.yaml."""

    study: StudySection
    # `with_overrides` checks its keys.
    train: Annotated[Overrides, Stage.SWEEP] = {}
    sweep: SweepSection = SweepSection()
    tracking: TrackingSection = TrackingSection()
    report: ReportSection = ReportSection()
    sources: SourcesSection = SourcesSection()
    # `study_datasets` parses each entry by its kind, whose fields name their own stages.
    datasets: Annotated[Overrides, Stage.NONE] = {}
    recipes: dict[Name, Recipe] = {}


def _train_section() -> type[Section]:
    """The section that checks the keys and types of a `train` mapping. Its fields are those of TrainOptions."""
    types = get_type_hints(TrainOptions)
    # YAML has no tuples.
    types["hidden"] = list[int]
    types["epochs"] = Annotated[int, Option(HelpGroup.SEARCH, "N", "Epochs of training for each trial.")]
    fields: dict[str, Any] = {
        field.name: (types[field.name], field.default) for field in dataclasses.fields(TrainOptions)
    }
    return create_model("TrainSection", __base__=Section, **fields)


TrainSection = _train_section()


def with_overrides(options: TrainOptions, overrides: dict[str, Any], key: str) -> TrainOptions:
    """The training options with those of a `train` mapping in their place. `key` is where params.yaml has that."""
    checked = TrainSection.parse(overrides, key).model_dump(exclude_unset=True)
    if "hidden" in checked:
        checked["hidden"] = tuple(checked["hidden"])
    try:
        return dataclasses.replace(options, **checked)
    except OptionError as error:
        raise bad_setting(f"{key}.{error.name}", error.problem) from None
