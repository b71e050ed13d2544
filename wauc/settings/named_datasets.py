"""From the names in `study.datasets` to each dataset's settings. Some datasets are known by name alone."""

from typing import Any

from ..common.names import normal_name
from ..errors import suggest
from ..options import TrainOptions
from .datasets import Cifar, DatasetSettings, Digits, ImageList, Images, JaneStreet, Members, Randhie, TableSettings
from .schema import Params, with_overrides
from .section import bad_setting, check_name

KINDS: dict[str, type[DatasetSettings]] = {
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
# The datasets that need no entry under `datasets`.
_BUILT_IN: dict[str, dict[str, Any]] = {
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
    for name, built_in in _BUILT_IN.items():
        if built_in == wanted:
            return name
    return None


def study_datasets(params: Params) -> dict[str, DatasetSettings]:
    """The settings of the datasets that the study compares, by name. `train` and the other datasets are checked too."""
    with_overrides(TrainOptions(), params.train, "train")
    datasets = {}
    for name in [*params.datasets, *params.study.datasets]:
        try:
            check_name(name)
        except ValueError as error:
            raise bad_setting("datasets", error) from None
        datasets[name] = _parse_dataset(params, name)
        _check_baseline_names(name, datasets[name], params.study.methods)
    return {name: datasets[name] for name in params.study.datasets}


def _check_baseline_names(name: str, settings: DatasetSettings, methods: list[str]) -> None:
    if not isinstance(settings, TableSettings):
        return
    clashes = set(map(normal_name, settings.baselines)) & set(map(normal_name, methods))
    if clashes:
        raise bad_setting(f"datasets.{name}.baselines", f"{min(clashes)!r} is also a method's name; rename the column")


def _parse_dataset(params: Params, name: str) -> DatasetSettings:
    if name not in _BUILT_IN and name not in params.datasets:
        known = suggest(name, [*params.datasets, *_BUILT_IN])
        raise bad_setting("study.datasets", f"unknown dataset {name!r}. {known} Your own go under `datasets`")
    given = params.datasets.get(name) or {}
    if not isinstance(given, dict):
        raise bad_setting(f"datasets.{name}", f"must be a mapping such as {{path: a.csv, label: y}}, got {given!r}")
    if "path" not in given:
        given = _BUILT_IN.get(name, {}) | given

    kind = given["kind"] if "kind" in given else _kind_by_keys(name, set(given))
    if not isinstance(kind, str) or kind not in KINDS:
        raise bad_setting(f"datasets.{name}.kind", f"unknown kind {kind!r}. {suggest(str(kind), KINDS)}")
    return KINDS[kind].parse(given | {"kind": kind}, f"datasets.{name}")


def _kind_by_keys(name: str, keys: set[str]) -> str:
    """The kind of a user's dataset that has these keys, and names no kind."""
    beyond_a_folder = keys - Images.model_fields.keys()
    if "path" in keys and not beyond_a_folder:
        return "images"
    if "image" in keys:
        return "image-list"
    if "path" in keys and "positive" in keys and "label" not in keys:
        key = min(beyond_a_folder)
        fix = "List the images and their labels in a table, and give that. For a table, give `label`"
        raise bad_setting(f"datasets.{name}.{key}", f"a folder of images for each class takes no `{key}`. {fix}")
    return "table"
