"""The rows of a comparison: each name in `study.methods`, with its recipe and search space resolved."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from ..common.sources import has_source, is_installed, user_source, user_sources
from ..comparison.result import ENSEMBLE, SCORECARD
from ..errors import InputError, suggest
from ..importing import import_named, is_import_path
from ..methods import METHOD_NAMES, get_method
from ..methods.base import Method
from ..methods.loss import LossMethod
from ..methods.searchable_options import REQUIREMENTS, SEARCHABLE, not_a_loss_text, requirement_text
from ..models.backbones import find_backbone
from ..models.spec import ModelSpec, describe_model, is_backbone
from ..options import TrainOptions
from ..settings.datasets import DatasetSettings, JaneStreet
from ..settings.schema import Params, Recipe, with_overrides
from ..settings.section import bad_setting
from ..space import Settings, Space, defaults, draw
from .grid import Grid, make_grid, most_combinations, narrowed
from .spaces import Override, Variant, searchable_options, unused_options, variant_spaces, widest

# The key of `sweep.space` whose ranges apply to every method.
_EVERY_METHOD = "all"
# Settings that a method objects to are drawn again, up to this often.
_REDRAWS = 1000
_BUILT_IN_RECIPES = {
    "tabm": Recipe(
        method="ce",
        train={"model": "tabm", "optimizer": "adamw"},
        space={"lr": {"low": 0.002, "high": 0.02, "default": 0.008}},
    )
}
# From a path in the settings to where it points.
Locate = Callable[[str], Path]


@dataclass(frozen=True)
class Candidate:
    """A row of the table: a method with its model, training options and search space."""

    name: str
    method: str
    options: TrainOptions
    # Where the optimiser is searched, each range here holds that under every optimiser.
    space: Space
    thresholds: str
    backbone: Path | None
    # The recipe's name, and the settings that set this row apart from the recipe's other rows.
    family: str
    varied: dict[str, Any]
    # The space under each optimiser and schedule that its trials may have.
    variants: dict[Variant, Space] = field(default_factory=dict)
    # Set in a grid search.
    grid: Grid | None = None

    def model(self, shape: tuple[int, ...], classes: int = 2) -> ModelSpec:
        """The model that it trains on rows of this shape."""
        method = get_method(self.method)
        spec = describe_model(self.options, shape, self.backbone)
        if classes > 2:
            spec = replace(spec, outputs=classes, against_rest=method.multiclass_strategy() == "against-rest")
        if method.fixed_model:
            spec = replace(spec, kind=method.fixed_model, hidden=())
        return spec

    def options_at(self, settings: Settings) -> TrainOptions:
        """The training options of its trial at these settings, which may hold an optimiser or a schedule."""
        method = get_method(self.method)
        return method.options_at(self.options, settings) if issubclass(method, LossMethod) else self.options

    def space_at(self, settings: Settings) -> Space:
        """The space under the optimiser and the schedule of these settings."""
        if len(self.variants) < 2:
            return self.space
        options = self.options_at(settings)
        return self.variants.get((options.optimizer, options.schedule), self.space)

    def trial_count(self, trials: int) -> int:
        """How many settings it is given, if `sweep.trials` is `trials`. A grid has its own size."""
        return len(self.grid.points) if self.grid else trials

    def drawn(self, seed: int, index: int) -> Settings:
        """The settings of a search's trial: a grid's, or the defaults, then known good ones and then random draws."""
        if self.grid:
            return dict(self.grid.points[index])
        method = get_method(self.method)
        known = [{}, *method.known_settings(self.options)]
        if index < len(known):
            allowed = {name: value for name, value in known[index].items() if value in self.space[name]}
            settings = defaults(self.space) | allowed
        else:
            settings = self._draw(seed, index, 0)
        for attempt in range(1, _REDRAWS):
            conflict = method.conflict_in(settings)
            if not conflict:
                return settings
            settings = self._draw(seed, index, attempt)
        raise bad_setting(f"sweep.space.{self.name}", f"no usable settings in these ranges: {conflict}")

    def user_sources(self) -> list[Path]:
        """The files and folders of the user's own method and model."""
        return user_sources([self.options.model] if self.library else [self.options.model, self.method])

    @property
    def library(self) -> str:
        """The installed package of a scikit-learn classifier, if any. It counts by its version, as it is large."""
        is_classifier = get_method(self.method).fixed_model == "estimator" and has_source(self.method)
        if is_classifier and is_installed(user_source(self.method)):
            return re.split("[.:]", self.method)[0]
        return ""

    def _draw(self, *key: int) -> Settings:
        settings = draw(self.space, *key)
        space = self.space_at(settings)
        # Each setting is drawn by its own name, so the optimiser comes out the same in its own space.
        return settings if space is self.space else draw(space, *key)


def candidates(
    params: Params, dataset: str, settings: DatasetSettings, locate: Locate, with_files: bool = True
) -> list[Candidate]:
    """A dataset's candidates, in the order of `study.methods`.

    Without files, those that need a user's module or a backbone are left out.
    """
    names = [name for name in params.study.methods if name != ENSEMBLE]
    if not names:
        raise bad_setting("study.methods", "an ensemble needs other methods to draw on")
    if params.study.select_by == "profit" and not isinstance(settings, JaneStreet):
        problem = f"profit needs each trade's return, which only Jane Street data has, and {dataset} has none"
        raise bad_setting("study.select_by", f"{problem}. Use cost, which is in money if the costs are")
    _check_names(params, names)

    options = _dataset_options(params, dataset, settings)
    if settings.has_images:
        # The built-in recipes are for tables, and a study may have both kinds of data.
        names = [name for name in names if name not in _BUILT_IN_RECIPES or name in params.recipes] or names
    ready = [name for name in names if with_files or not _needs_files(params, name, options)]
    rows = [row for name in ready for row in _recipe_rows(params, name, options, locate)]
    has_all_rows = ready == names
    if has_all_rows:
        _check_options_are_read(params, dataset, settings, rows)
        _check_shared_ranges(params, rows)
    if any(row.method == SCORECARD for row in rows) and not settings.takes_folds:
        raise bad_setting("study.methods", f"a scorecard needs the columns of a table, which {dataset} lacks")
    if getattr(settings, "monotone", None) and has_all_rows:
        rows = [row for row in rows if get_method(row.method).keeps_monotone]
        if not rows:
            problem = "none of these can promise a monotone score. Use gbdt, catboost or scorecard"
            raise bad_setting("study.methods", problem)
    return rows


def most_trials(params: Params, name: str) -> int:
    """The most trials that a row of this name in `study.methods` has, going by the settings alone."""
    if params.sweep.search != "grid":
        return params.sweep.trials
    recipe = _recipe(params, name)
    return most_combinations(_overrides(params, name, dict.fromkeys(recipe.vary)))


def require_classes(params: Params, dataset: str, rows: list[Candidate], classes: int) -> None:
    """Refuses the settings, methods and models that cannot learn this many classes."""
    if classes == 2:
        return
    fact = f"{dataset} has {classes} classes"
    if params.study.select_by == "weighted-log-loss":
        raise bad_setting("study.select_by", f"weighted-log-loss is for two classes, and {fact}. Use log-loss or cost")
    unable = [row.name for row in rows if not get_method(row.method).multiclass_strategy()]
    if unable:
        raise bad_setting("study.methods", f"{fact}, and these methods learn only two: {', '.join(unable)}")
    for row in rows:
        model = row.options.model
        if is_import_path(model) and "outputs" not in inspect.signature(import_named(model)).parameters:
            raise bad_setting("train.model", f"{fact}, so {model} must take `outputs`, and give that many logits a row")


def _check_names(params: Params, names: list[str]) -> None:
    """Refuses a recipe with a reserved name, and ranges for a method that does not exist."""
    for name in params.recipes:
        if name in (ENSEMBLE, _EVERY_METHOD):
            raise bad_setting(f"recipes.{name}", "this name is reserved; choose another")
    recipe_methods = [recipe.method for recipe in params.recipes.values()]
    known = [_EVERY_METHOD, *METHOD_NAMES, *params.recipes, *names, *recipe_methods]
    for name in params.sweep.space:
        if name not in known:
            raise bad_setting(f"sweep.space.{name}", f"no such method. {suggest(name, known)}")


def _check_shared_ranges(params: Params, rows: list[Candidate]) -> None:
    """Refuses a setting under `sweep.space.all` that no candidate has."""
    names = [name for row in rows for name in (*row.space, *searchable_options(get_method(row.method)))]
    known = list(dict.fromkeys(names))
    for name in params.sweep.space.get(_EVERY_METHOD, {}):
        if name in SEARCHABLE and name not in known:
            raise bad_setting(f"sweep.space.all.{name}", not_a_loss_text("each of these methods", name))
        if name not in known:
            raise bad_setting(f"sweep.space.all.{name}", f"no method has this setting. {suggest(str(name), known)}")


def _check_options_are_read(params: Params, dataset: str, settings: DatasetSettings, rows: list[Candidate]) -> None:
    """Refuses an option such as `momentum`, if none of the losses that it is given to has the optimiser to read it."""
    # By the key in params.yaml and the option's name.
    is_read: dict[tuple[str, str], bool] = {}
    for row in rows:
        method = get_method(row.method)
        overrides = _overrides(params, row.family, row.varied)
        given = [(override.key, name) for override in overrides for name in override.names]
        if not issubclass(method, LossMethod):
            # Its own setting of such a name is read.
            is_read |= {(key, name): True for key, name in given if name in row.space}
            continue
        sections = {
            "train": params.train,
            f"datasets.{dataset}.train": settings.train,
            f"recipes.{row.family}.train": _recipe(params, row.family).train,
        }
        unused = unused_options(list(row.variants))
        for key, section in sections.items():
            # `nesterov: false` is true of any optimiser.
            for name in section.keys() & REQUIREMENTS.keys() - {"nesterov"}:
                is_default = section[name] == getattr(TrainOptions, name)
                is_read[key, name] = is_read.get((key, name)) or is_default or name not in unused
        for key, name in given:
            is_read[key, name] = is_read.get((key, name)) or name in row.space or name not in unused
    for (key, name), has_effect in sorted(is_read.items(), key=str):
        if not has_effect:
            raise bad_setting(f"{key}.{name}", f"{requirement_text(name)}, which none of its methods has on {dataset}")


def _dataset_options(params: Params, dataset: str, settings: DatasetSettings) -> TrainOptions:
    """The training options of `train`, with the dataset's overrides."""
    options = with_overrides(TrainOptions(), params.train, "train")
    options = with_overrides(options, settings.train, f"datasets.{dataset}.train")
    if options.features == "auto":
        has_folds = settings.takes_folds and params.study.folds > 1
        options = replace(options, features="typed" if has_folds else "one-hot")
    return options


def _recipe(params: Params, name: str) -> Recipe:
    return params.recipes.get(name) or _BUILT_IN_RECIPES.get(name) or Recipe(method=name)


def _needs_files(params: Params, name: str, options: TrainOptions) -> bool:
    recipe = _recipe(params, name)
    model = with_overrides(options, recipe.train, f"recipes.{name}.train").model
    return is_import_path(recipe.method) or is_import_path(model) or "/" in model


def _recipe_rows(params: Params, name: str, options: TrainOptions, locate: Locate) -> list[Candidate]:
    """The candidates of one name in `study.methods`: one for each combination of the values that it varies."""
    recipe = _recipe(params, name)
    method = _find_method(params, name, recipe)
    options = with_overrides(options, recipe.train, f"recipes.{name}.train")
    for option in REQUIREMENTS:
        if option in recipe.train and not issubclass(method, LossMethod):
            raise bad_setting(f"recipes.{name}.train.{option}", not_a_loss_text(recipe.method, option))
    if method.fixed_model:
        options = replace(options, model="linear", input_size=None, epochs=method.fixed_epochs or options.epochs)
    try:
        backbone = find_backbone(options.model, locate(options.model)) if is_backbone(options.model) else None
        if is_import_path(options.model):
            import_named(options.model)
    except InputError as error:
        raise bad_setting(f"recipes.{name}.train.model" if "model" in recipe.train else "train.model", error) from None
    thresholds = "fixed" if method.fixed_thresholds else recipe.thresholds or params.study.thresholds

    rows = []
    for values in product(*recipe.vary.values()):
        varied = dict(zip(recipe.vary, values, strict=True))
        row_name = " ".join([name, *(f"{setting}={value}" for setting, value in varied.items())])
        overrides = _overrides(params, name, varied)
        variants = variant_spaces(method, recipe.method, options, overrides)
        if params.sweep.search == "grid":
            variants = {variant: narrowed(space, overrides) for variant, space in variants.items()}
        space = widest(list(variants.values()))
        row_options = _without_unused(options, method, list(variants))
        row = Candidate(row_name, recipe.method, row_options, space, thresholds, backbone, name, varied, variants)
        if params.sweep.search == "grid":
            row = replace(row, grid=make_grid(row_name, method, space, row.space_at))
        # This raises if the method objects to all of the space.
        row.drawn(params.sweep.seed, 0)
        rows.append(row)
    return rows


def _without_unused(options: TrainOptions, method: type[Method], variants: list[Variant]) -> TrainOptions:
    """The options with those that no trial would read at their defaults, so that they change no trial's id."""
    unused = unused_options(variants) if issubclass(method, LossMethod) else REQUIREMENTS
    return replace(options, **{name: getattr(TrainOptions, name) for name in unused})


def _find_method(params: Params, name: str, recipe: Recipe) -> type[Method]:
    if name in params.recipes:
        key = f"recipes.{name}.method"
        known = list(METHOD_NAMES)
    else:
        key = "study.methods"
        known = [*METHOD_NAMES, *params.recipes, *_BUILT_IN_RECIPES, ENSEMBLE]
    if recipe.method not in METHOD_NAMES and not is_import_path(recipe.method):
        raise bad_setting(key, f"unknown method {recipe.method!r}. {suggest(recipe.method, known)}")
    try:
        return get_method(recipe.method)
    except InputError as error:
        raise bad_setting(key, error) from None


def _overrides(params: Params, name: str, varied: dict[str, Any]) -> list[Override]:
    """What params.yaml changes in a row's space. The more particular overrides come later, and win."""
    recipe = _recipe(params, name)
    is_users_recipe = name in params.recipes
    overrides = []
    if not is_users_recipe:
        overrides.append(Override(name, recipe.space, is_built_in=True))
    overrides.append(Override("sweep.space.all", params.sweep.space.get(_EVERY_METHOD, {}), is_shared=True))
    for owner in dict.fromkeys((recipe.method, name)):
        overrides.append(Override(f"sweep.space.{owner}", params.sweep.space.get(owner, {})))
    if is_users_recipe:
        overrides.append(Override(f"recipes.{name}.space", recipe.space))
    return [*overrides, Override(f"recipes.{name}.vary", varied)]
