"""A study: a folder with params.yaml, and where its stages put things."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAMLError

from wauc.common.escaping import slug
from wauc.common.files import all_files, is_file
from wauc.common.sources import is_installed, python_files, user_sources
from wauc.decisions.costs import costs_name
from wauc.errors import InputError
from wauc.settings.datasets import DatasetSettings, ImageList, Pictures, TableSettings, study_datasets
from wauc.settings.declarations import Trait
from wauc.settings.presets import parse_yaml
from wauc.settings.schema import Params
from wauc.settings.section import bad_setting

from .champions import NONE, Address, Champions, is_address
from .migration import name_costs_of_many_classes

if TYPE_CHECKING:
    from wauc.decisions.cost_table import CostTable
    from wauc.sweep.candidates import Candidate

INPUTS = ".inputs"


@dataclass(frozen=True)
class Study:
    folder: Path
    # Under `dvc exp run --temp` the folder is a throwaway copy, and this is the real one.
    home: Path
    params: Params
    datasets: dict[str, DatasetSettings]
    # Where a study that is not made yet prepares its data.
    aside: Path | None = None
    # While a dataset is prepared: its champions from MLflow.
    champions: Champions | None = None

    @classmethod
    def open(cls, folder: Path) -> "Study":
        path = folder / "params.yaml"
        if not path.is_file():
            raise InputError(f"{folder.absolute()} has no params.yaml. Start a study with `wauc init DIR`")
        try:
            given = parse_yaml(path.read_bytes())
        except YAMLError as error:
            raise InputError(f"params.yaml is not valid YAML: {describe_yaml_error(error)}") from None
        study = cls.from_settings(folder, given)
        return cls.open(folder) if name_costs_of_many_classes(folder, study.params.study) else study

    @classmethod
    def from_settings(cls, folder: Path, given: Any) -> "Study":
        folder, params = folder.resolve(), Params.parse(given)
        study = cls(folder, _home_of(folder), params, study_datasets(params))
        # Last on the path, so that a folder of the user's never hides an installed package.
        sys.path += [path for path in dict.fromkeys(map(str, (folder, study.home))) if path not in sys.path]
        return study

    def locate(self, given: str) -> Path:
        """A path from params.yaml. An experiment's copy lacks untracked files, so the real folder serves those."""
        path = Path(given).expanduser()
        here, at_home = (root / path for root in (self.folder, self.home))
        if path.parts[:1] == ("..",):
            # The study's own folder may not exist yet.
            here, at_home = (Path(os.path.normpath(it)) for it in (here, at_home))
        return here if os.path.exists(here) else at_home

    def paths_with(self, trait: Trait) -> dict[str, str]:
        """The settings of this trait that are set, by dotted key. The paths are as params.yaml spells them."""
        paths = {setting.key: setting.value for setting in self.params.settings_with(trait)}
        for name, dataset in self.datasets.items():
            for setting in dataset.settings_with(trait):
                paths[f"datasets.{name}.{setting.key}"] = setting.value
        return {key: path for key, path in paths.items() if path}

    def candidates(self, dataset: str, with_files: bool = True) -> "list[Candidate]":
        from wauc.sweep.candidates import candidates

        return candidates(self.params, dataset, self.datasets[dataset], self.locate, with_files)

    def backbone(self, dataset: str) -> Path | None:
        """The folder of the frozen backbone that makes a dataset's features, if it has one."""
        from wauc.models.backbones import find_backbone

        settings = self.datasets[dataset]
        if not isinstance(settings, Pictures | TableSettings) or settings.backbone is None:
            return None
        try:
            return find_backbone(settings.backbone, self.locate(settings.backbone), isinstance(settings, TableSettings))
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.backbone", error) from None

    def cost_tables(self) -> "list[CostTable]":
        from wauc.data.cost_tables import study_tables

        return study_tables(self.params.study.costs, self.locate)

    def test_files(self, dataset: str) -> list[Path]:
        settings = self.datasets[dataset]
        if not (isinstance(settings, TableSettings | ImageList) and settings.test):
            return []
        return all_files(path) if (path := self.locate(settings.test)).is_dir() else [path]

    def registered_names(self, dataset: str) -> dict[str, str]:
        """The names that a dataset's winners are registered under, by their costs. The study's first has no suffix."""
        if not (base := self.params.tracking.register_as):
            return {}
        costs = list(map(costs_name, self.params.study.costs))
        names = {spec: f"{base}-{slug(f'{dataset}-{slug(spec)}')}" for spec in costs}
        return names | {costs[0]: base} if dataset == self.params.study.datasets[0] else names

    def named_champion(self, dataset: str) -> str | None:
        """A path, an MLflow address or `none`. If nothing is named, the registered winner is the champion."""
        given: str | None = getattr(self.datasets[dataset], "champion", None)
        return given or (NONE if self.params.tracking.champion == NONE else None)

    def champion_address(self, dataset: str) -> Address | None:
        given = self.named_champion(dataset)
        try:
            return Address.parse(given) if given and is_address(given) else None
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.champion", error) from None

    def champion(self, dataset: str) -> Path | None:
        """The folder of the model that a dataset's winner is compared with, if a folder is named."""
        given = self.named_champion(dataset)
        if not given or given == NONE or is_address(given):
            return None
        from wauc.deploy.storage.loading import model_folder

        try:
            folder = model_folder(self.locate(given), None, None, images=False)
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.champion", error) from None
        if folder.resolve().is_relative_to(self.home / "model"):
            fix = "Copy its folder elsewhere, or set tracking.register_as and name no champion"
            raise bad_setting(f"datasets.{dataset}.champion", f"this study would replace it. {fix}")
        return folder

    def champion_files(self, dataset: str) -> list[Path]:
        return [folder / "model.json" for folder in filter(None, [self.champion(dataset)])]

    def listed_images(self, dataset: str) -> list[Path]:
        """The images that a dataset's table of paths names."""
        settings = self.datasets[dataset]
        if not isinstance(settings, ImageList):
            return []
        from wauc.data.images.lists import image_paths, read_lists

        return image_paths(read_lists(settings, self.locate)[0], settings.image)

    def sweep_files(self) -> list[Path]:
        """The files that the trials depend on, beside the data: costs, code and backbones."""
        from wauc.models.backbones import BACKBONE_FILES

        files, sweep = list(filter(is_file, map(self.locate, self.params.study.costs))), self.params.sweep
        sources = user_sources([sweep.search, sweep.scheduler or ""])
        sources = [it for it in sources if not is_installed(it)]
        files += [folder / name for folder in map(self.backbone, self.datasets) if folder for name in BACKBONE_FILES]
        for candidate in (candidate for name in self.datasets for candidate in self.candidates(name)):
            sources += candidate.user_sources()
            files += [candidate.backbone / name for name in BACKBONE_FILES] if candidate.backbone else []
        return list(dict.fromkeys([*files, *(file for source in sources for file in python_files(source))]))

    def prepared(self, dataset: str) -> Path:
        return (self.aside or self.folder) / "data" / dataset

    @property
    def has_stages(self) -> bool:
        """Whether the study has a dvc.yaml. Its stages can also be run by hand, without one."""
        return (self.folder / "dvc.yaml").is_file()

    @property
    def project(self) -> Path:
        """The root of its DVC project."""
        return next((it for it in (self.folder, *self.folder.parents) if (it / ".dvc").is_dir()), self.folder)

    @property
    def status(self) -> Path:
        return self.home / "tune" / ".status.json"

    @property
    def inputs(self) -> Path:
        return self.folder / INPUTS

    @property
    def manifest(self) -> Path:
        return self.folder / "sweep.json"

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def models(self) -> Path:
        return self.folder / "model"

    @property
    def storage(self) -> str:
        given = self.params.sweep.storage.removeprefix("file://")
        return given if "://" in given else str(self.home / Path(given).expanduser())


def describe_yaml_error(error: YAMLError) -> str:
    """Without the quoted line, which may hold a password."""
    mark = getattr(error, "problem_mark", None)
    problem = str(getattr(error, "problem", None) or getattr(error, "reason", "unreadable")).split(" with value")[0]
    return f"line {mark.line + 1}: {problem}" if mark else problem


def _home_of(folder: Path) -> Path:
    if root := os.environ.get("DVC_ROOT"):
        copies = Path(root).resolve() / ".dvc" / "tmp" / "exps"
        if folder.is_relative_to(copies):
            copy_root = next(parent for parent in (folder, *folder.parents) if (parent / ".dvc").is_dir())
            return copies.parents[2] / folder.relative_to(copy_root)
    return folder
