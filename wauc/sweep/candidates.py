"""The rows of a comparison: each name in `study.methods`, with its recipe and search space resolved."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from ..common.sources import has_source, is_installed, user_source, user_sources
from ..comparison.result import ENSEMBLE, SCORECARD
from ..errors import InputError, suggest
from ..importing import import_named, is_import_path
from ..methods import METHOD_NAMES, get_method
from ..models.backbones import find_backbone
from ..models.spec import ModelSpec, describe_model, is_backbone
from ..options import TrainOptions
from ..settings.datasets import DatasetSettings, JaneStreet
from ..settings.schema import Params, Recipe, with_overrides
from ..settings.section import bad_setting
from ..settings.spaces import overridden
from ..space import Argument, Settings, Space, defaults, draw

_EVERY_METHOD = "all"
_REDRAWS = 1000
_TABM_SPACE = {"lr": {"low": 0.002, "high": 0.02, "default": 0.008}}
_RECIPES = {"tabm": Recipe(method="ce", train={"model": "tabm", "optimizer": "adamw"}, space=_TABM_SPACE)}
# From a path in the settings to where it points.
Locate = Callable[[str], Path]


@dataclass(frozen=True)
class Candidate:
    name: str
    method: str
    options: TrainOptions
    space: Space
    thresholds: str
    backbone: Path | None
    # The recipe's name, and the settings that set this row apart from its siblings.
    family: str
    varied: dict[str, Any]

    def model(self, shape: tuple[int, ...], classes: int = 2) -> ModelSpec:
        spec, method = describe_model(self.options, shape, self.backbone), get_method(self.method)
        if classes > 2:
            spec = replace(spec, outputs=classes, against_rest=method.way_with_classes() == "against-rest")
        return replace(spec, kind=method.own_model, hidden=()) if method.own_model else spec

    def drawn(self, seed: int, index: int) -> Settings:
        """The defaults first, then known good settings, then random ones to which the method has no objection."""
        method = get_method(self.method)
        known = [{}, *method.known_settings(self.options)]
        if index < len(known):
            settings = defaults(self.space) | {name: it for name, it in known[index].items() if it in self.space[name]}
        else:
            settings = draw(self.space, seed, index, 0)
        for attempt in range(1, _REDRAWS):
            if not (objection := method.objection(settings)):
                return settings
            settings = draw(self.space, seed, index, attempt)
        raise bad_setting(f"sweep.space.{self.name}", f"no usable settings in these ranges: {objection}")

    def user_sources(self) -> list[Path]:
        return user_sources([self.options.model] if self.library else [self.options.model, self.method])

    @property
    def library(self) -> str:
        """The installed package of a scikit-learn classifier. It counts by its version, as it is large."""
        is_classifier = get_method(self.method).own_model == "estimator" and has_source(self.method)
        return re.split("[.:]", self.method)[0] if is_classifier and is_installed(user_source(self.method)) else ""


def candidates(
    params: Params, dataset: str, settings: DatasetSettings, locate: Locate, with_files: bool = True
) -> list[Candidate]:
    """Without files, the rows that need a user's module or a backbone are left out."""
    names = [name for name in params.study.methods if name != ENSEMBLE]
    if not names:
        raise bad_setting("study.methods", "an ensemble needs other methods to draw on")
    if params.study.select_by == "profit" and not isinstance(settings, JaneStreet):
        problem = f"profit needs each trade's return, which only Jane Street data has, and {dataset} has none"
        raise bad_setting("study.select_by", f"{problem}. Use cost, which is in money if the costs are")
    for reserved in {ENSEMBLE, _EVERY_METHOD} & params.recipes.keys():
        raise bad_setting(f"recipes.{reserved}", "this name is reserved; choose another")
    known = [_EVERY_METHOD, *METHOD_NAMES, *params.recipes, *names, *(it.method for it in params.recipes.values())]
    for name in params.sweep.space.keys() - known:
        raise bad_setting(f"sweep.space.{name}", f"no such method. {suggest(name, known)}")

    options = with_overrides(TrainOptions(), params.train, "train")
    options = with_overrides(options, settings.train, f"datasets.{dataset}.train")
    if options.features == "auto":
        options = replace(options, features="typed" if settings.takes_folds and params.study.folds > 1 else "one-hot")
    if settings.has_images:
        # The built-in recipes are for tables, and a study may have both kinds of data.
        names = [name for name in names if name not in _RECIPES or name in params.recipes] or names
    ready = [name for name in names if with_files or not _needs_files(params, name, options)]
    rows = [row for name in ready for row in _expand(params, name, options, locate)]
    everywhere = params.sweep.space.get(_EVERY_METHOD, {})
    searched = {name: None for row in rows for name in row.space}
    for name in everywhere.keys() - searched if ready == names else ():
        raise bad_setting(f"sweep.space.all.{name}", f"no method has this setting. {suggest(str(name), searched)}")
    if any(row.method == SCORECARD for row in rows) and not settings.takes_folds:
        raise bad_setting("study.methods", f"a scorecard needs the columns of a table, which {dataset} lacks")
    if getattr(settings, "monotone", None) and ready == names:
        rows = [row for row in rows if get_method(row.method).keeps_monotone]
        if not rows:
            raise bad_setting(
                "study.methods", "none of these can promise a monotone score. Use gbdt, catboost or scorecard"
            )
    return rows


def require_classes(params: Params, dataset: str, rows: list[Candidate], classes: int) -> None:
    """Refuses what cannot learn this many classes."""
    if classes == 2:
        return
    has = f"{dataset} has {classes} classes"
    if params.study.select_by == "weighted-log-loss":
        raise bad_setting("study.select_by", f"weighted-log-loss is for two classes, and {has}. Use log-loss or cost")
    if unable := [row.name for row in rows if not get_method(row.method).way_with_classes()]:
        raise bad_setting("study.methods", f"{has}, and these methods learn only two: {', '.join(unable)}")
    for model in (row.options.model for row in rows if is_import_path(row.options.model)):
        if "outputs" not in inspect.signature(import_named(model)).parameters:
            raise bad_setting("train.model", f"{has}, so {model} must take `outputs`, and give that many logits a row")


def _recipe(params: Params, name: str) -> Recipe:
    return params.recipes.get(name) or _RECIPES.get(name) or Recipe(method=name)


def _needs_files(params: Params, name: str, options: TrainOptions) -> bool:
    recipe = _recipe(params, name)
    model = with_overrides(options, recipe.train, f"recipes.{name}.train").model
    return is_import_path(recipe.method) or is_import_path(model) or "/" in model


def _expand(params: Params, name: str, options: TrainOptions, locate: Locate) -> list[Candidate]:
    recipe = _recipe(params, name)
    key = f"recipes.{name}.method" if name in params.recipes else "study.methods"
    if recipe.method not in METHOD_NAMES and not is_import_path(recipe.method):
        known = [*METHOD_NAMES, *([] if name in params.recipes else [*params.recipes, *_RECIPES, ENSEMBLE])]
        raise bad_setting(key, f"unknown method {recipe.method!r}. {suggest(recipe.method, known)}")
    try:
        method = get_method(recipe.method)
    except InputError as error:
        raise bad_setting(key, error) from None
    options = with_overrides(options, recipe.train, f"recipes.{name}.train")
    if method.own_model:
        options = replace(options, model="linear", input_size=None, epochs=method.own_epochs or options.epochs)
    try:
        backbone = find_backbone(options.model, locate(options.model)) if is_backbone(options.model) else None
        if is_import_path(options.model):
            import_named(options.model)
    except InputError as error:
        raise bad_setting(f"recipes.{name}.train.model" if "model" in recipe.train else "train.model", error) from None

    space = method.search_space(options)
    if name not in params.recipes:
        # A built-in recipe's ranges give way to all of the user's.
        space = overridden(space, recipe.space, name)
    everywhere = params.sweep.space.get(_EVERY_METHOD, {})
    if isinstance(everywhere, dict):
        ours = {setting for setting in space if not isinstance(space[setting], Argument)}
        everywhere = {setting: given for setting, given in everywhere.items() if setting in ours}
    space = overridden(space, everywhere, "sweep.space.all")
    for owner in dict.fromkeys((recipe.method, name)):
        space = overridden(space, params.sweep.space.get(owner, {}), f"sweep.space.{owner}")
    if name in params.recipes:
        space = overridden(space, recipe.space, f"recipes.{name}.space")

    thresholds = "fixed" if method.fixed_thresholds else recipe.thresholds or params.study.thresholds
    rows = []
    for values in product(*recipe.vary.values()):
        varied = dict(zip(recipe.vary, values, strict=True))
        label = " ".join([name, *(f"{setting}={value}" for setting, value in varied.items())])
        fixed = overridden(space, varied, f"recipes.{name}.vary")
        rows.append(Candidate(label, recipe.method, options, fixed, thresholds, backbone, name, varied))
        rows[-1].drawn(params.sweep.seed, 0)
    return rows
