"""A study: a folder with params.yaml, and where its stages put things."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ruamel.yaml import YAMLError

from wauc.common.escaping import slug
from wauc.common.files import all_files, is_file
from wauc.common.sources import is_installed, python_files, user_sources
from wauc.decisions.costs import costs_name
from wauc.errors import InputError
from wauc.settings.datasets import DatasetSettings, ImageList, Pictures, TableSettings
from wauc.settings.declarations import Trait
from wauc.settings.named_datasets import study_datasets
from wauc.settings.presets import parse_yaml
from wauc.settings.schema import Params
from wauc.settings.section import bad_setting

from .champions import NONE, Address, Champions, is_address
from .migration import name_costs_of_many_classes

if TYPE_CHECKING:
    from wauc.decisions.cost_table import CostTable
    from wauc.sweep.candidates import Candidate

# The folder through which dvc.yaml depends on settings and on the user's files.
INPUTS = ".inputs"


@dataclass(frozen=True)
class Study:
    """A study's checked settings, the files that they name, and the paths of its outputs."""

    folder: Path
    # Under `dvc exp run --temp` the folder is a throwaway copy, and this is the real one. Otherwise they are the same.
    home: Path
    params: Params
    # The settings of the datasets that the study compares, by name.
    datasets: dict[str, DatasetSettings]
    # Where a study that is not made yet prepares its data.
    aside: Path | None = None
    # While a dataset is prepared: its champions from MLflow.
    champions: Champions | None = None

    @classmethod
    def open(cls, folder: Path) -> "Study":
        """Reads and checks the folder's params.yaml."""
        path = folder / "params.yaml"
        if not path.is_file():
            raise InputError(f"{folder.absolute()} has no params.yaml. Start a study with `wauc init DIR`")
        try:
            given = parse_yaml(path.read_bytes())
        except YAMLError as error:
            raise InputError(f"params.yaml is not valid YAML: {describe_yaml_error(error)}") from None
        study = cls.from_settings(folder, given)
        was_rewritten = name_costs_of_many_classes(folder, study.params.study)
        return cls.open(folder) if was_rewritten else study

    @classmethod
    def from_settings(cls, folder: Path, given: object) -> "Study":
        """The study that a parsed params.yaml describes. The user's modules in its folder can then be imported."""
        folder = folder.resolve()
        params = Params.parse(given)
        study = cls(folder, _home_of(folder), params, study_datasets(params))
        for root in (study.folder, study.home):
            # Last on the path, so that a folder of the user's never hides an installed package.
            if str(root) not in sys.path:
                sys.path.append(str(root))
        return study

    # The study's inputs.

    def locate(self, given: str) -> Path:
        """Finds a path from params.yaml. An experiment's copy lacks untracked files, which the real folder then has."""
        path = Path(given).expanduser()
        here = self.folder / path
        at_home = self.home / path
        if path.parts[:1] == ("..",):
            # The study's folder may not exist yet, and the system could then not follow the path out of it.
            here = Path(os.path.normpath(here))
            at_home = Path(os.path.normpath(at_home))
        return here if os.path.exists(here) else at_home

    def paths_with(self, trait: Trait) -> dict[str, str]:
        """The settings of this trait that are set, by dotted key. The paths are as params.yaml spells them."""
        paths = {setting.key: setting.value for setting in self.params.settings_with(trait)}
        for name, dataset in self.datasets.items():
            for setting in dataset.settings_with(trait):
                paths[f"datasets.{name}.{setting.key}"] = setting.value
        return {key: path for key, path in paths.items() if path}

    def candidates(self, dataset: str, with_files: bool = True) -> "list[Candidate]":
        """The rows of a dataset's comparison. Without files, a backbone need not be there yet."""
        from wauc.sweep.candidates import candidates

        return candidates(self.params, dataset, self.datasets[dataset], self.locate, with_files)

    def backbone(self, dataset: str) -> Path | None:
        """The folder of the frozen backbone that makes a dataset's features, if the dataset has one."""
        from wauc.models.backbones import find_backbone

        settings = self.datasets[dataset]
        if not isinstance(settings, Pictures | TableSettings) or settings.backbone is None:
            return None
        is_for_text = isinstance(settings, TableSettings)
        try:
            return find_backbone(settings.backbone, self.locate(settings.backbone), is_for_text)
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.backbone", error) from None

    def cost_tables(self) -> "list[CostTable]":
        """Those of the study's costs that are cost tables."""
        from wauc.data.cost_tables import study_tables

        return study_tables(self.params.study.costs, self.locate)

    def test_files(self, dataset: str) -> list[Path]:
        """The files of a dataset's test rows, if its settings name any."""
        settings = self.datasets[dataset]
        if not isinstance(settings, TableSettings | ImageList) or not settings.test:
            return []
        path = self.locate(settings.test)
        return all_files(path) if path.is_dir() else [path]

    def listed_images(self, dataset: str) -> list[Path]:
        """The images that a dataset's table of paths names."""
        settings = self.datasets[dataset]
        if not isinstance(settings, ImageList):
            return []
        from wauc.data.images.lists import image_paths, read_lists

        sheet, _ = read_lists(settings, self.locate)
        return image_paths(sheet, settings.image)

    def sweep_files(self) -> list[Path]:
        """The files that the trials depend on, beside the data: costs, backbones and the user's code."""
        from wauc.comparison.study_metrics import criterion_sources
        from wauc.models.backbones import BACKBONE_FILES

        candidates = [candidate for name in self.datasets for candidate in self.candidates(name)]
        cost_paths = [self.locate(spec) for spec in self.params.study.costs]
        files = [path for path in cost_paths if is_file(path)]

        backbones = [self.backbone(name) for name in self.datasets]
        backbones += [candidate.backbone for candidate in candidates]
        for backbone in backbones:
            if backbone:
                files += [backbone / name for name in BACKBONE_FILES]

        plugins = [self.params.sweep.search, self.params.sweep.scheduler or ""]
        sources = [source for source in user_sources(plugins) if not is_installed(source)]
        for candidate in candidates:
            sources += candidate.user_sources()
        sources += criterion_sources(self.params)
        for source in sources:
            files += python_files(source)
        return list(dict.fromkeys(files))

    def metric_files(self) -> list[Path]:
        """The files of the user's metrics that are columns of the report."""
        from wauc.comparison.study_metrics import column_sources

        return [file for source in column_sources(self.params) for file in python_files(source)]

    # Its champions.

    def registered_names(self, dataset: str) -> dict[str, str]:
        """The names that a dataset's winners are registered under, by their costs."""
        base = self.params.tracking.register_as
        if not base:
            return {}
        all_costs = [costs_name(spec) for spec in self.params.study.costs]
        names = {}
        for costs in all_costs:
            suffix = slug(f"{dataset}-{slug(costs)}")
            names[costs] = f"{base}-{suffix}"
        if dataset == self.params.study.datasets[0]:
            # The study's first comparison has no suffix.
            names[all_costs[0]] = base
        return names

    def named_champion(self, dataset: str) -> str | None:
        """A path, an MLflow address or `none`. If nothing is named, the registered winner is the champion."""
        given: str | None = getattr(self.datasets[dataset], "champion", None)
        if given:
            return given
        return NONE if self.params.tracking.champion == NONE else None

    def champion_address(self, dataset: str) -> Address | None:
        """The MLflow address of the model that a dataset's winner is compared with, if an address is named."""
        given = self.named_champion(dataset)
        if not given or not is_address(given):
            return None
        try:
            return Address.parse(given)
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
        """The file that changes whenever the model in a champion's folder does, if a folder is named."""
        folder = self.champion(dataset)
        return [folder / "model.json"] if folder else []

    # Where its stages put things.

    def prepared(self, dataset: str) -> Path:
        """The folder of a dataset's prepared rows."""
        return (self.aside or self.folder) / "data" / dataset

    @property
    def has_stages(self) -> bool:
        """Whether the study has a dvc.yaml. Without one, its stages can still be run by hand."""
        return (self.folder / "dvc.yaml").is_file()

    @property
    def project(self) -> Path:
        """The root of the study's DVC project."""
        return _dvc_root(self.folder)

    @property
    def status(self) -> Path:
        """The file that `wauc status` reads."""
        return self.home / "tune" / ".status.json"

    @property
    def inputs(self) -> Path:
        """The folder of links and digests that `wauc check` writes."""
        return self.folder / INPUTS

    @property
    def manifest(self) -> Path:
        """The sweep's output, which says which records make up each result."""
        return self.folder / "sweep.json"

    @property
    def reports(self) -> Path:
        """The folder of the report's page, tables and plots."""
        return self.folder / "reports"

    @property
    def models(self) -> Path:
        """The folder of the exported winners."""
        return self.folder / "model"

    @property
    def storage(self) -> str:
        """Where the trials are kept: a folder's absolute path, or a bucket's URL."""
        given = self.params.sweep.storage.removeprefix("file://")
        if "://" in given:
            return given
        return str(self.home / Path(given).expanduser())


def describe_yaml_error(error: YAMLError) -> str:
    """The error's line number and problem, without the line itself or a value, which may hold a password."""
    described = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
    problem, _, _value = str(described).partition(" with value")
    mark = getattr(error, "problem_mark", None)
    return f"line {mark.line + 1}: {problem}" if mark else problem


def _dvc_root(folder: Path) -> Path:
    """The root of the DVC project that the folder lies in, or the folder itself if there is none."""
    for root in (folder, *folder.parents):
        if (root / ".dvc").is_dir():
            return root
    return folder


def _home_of(folder: Path) -> Path:
    """The real folder of a study that is an experiment's copy, or else the folder itself."""
    # In an experiment's copy, DVC sets this to the root of the real project.
    if not os.environ.get("DVC_ROOT"):
        return folder
    real_root = Path(os.environ["DVC_ROOT"]).resolve()
    if not folder.is_relative_to(real_root / ".dvc" / "tmp" / "exps"):
        return folder
    return real_root / folder.relative_to(_dvc_root(folder))
