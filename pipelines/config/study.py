"""A study: a folder with params.yaml, and where its stages put things."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAMLError

from wauc.common.files import all_files
from wauc.common.sources import is_installed, python_files, user_sources
from wauc.errors import InputError
from wauc.settings.datasets import DatasetSettings, Pictures, Table, study_datasets
from wauc.settings.presets import parse_yaml
from wauc.settings.schema import Params
from wauc.settings.section import bad_setting

if TYPE_CHECKING:
    from wauc.comparison.candidates import Candidate

INPUTS = ".inputs"


@dataclass(frozen=True)
class Study:
    folder: Path
    # Under `dvc exp run --temp` the folder is a throwaway copy, and this is the real one.
    home: Path
    params: Params
    datasets: dict[str, DatasetSettings]

    @classmethod
    def open(cls, folder: Path) -> "Study":
        path = folder / "params.yaml"
        if not path.is_file():
            raise InputError(f"{folder.absolute()} has no params.yaml. Start a study with `wauc init DIR`")
        try:
            given = parse_yaml(path.read_bytes())
        except YAMLError as error:
            raise InputError(f"params.yaml is not valid YAML: {describe_yaml_error(error)}") from None
        return cls.from_settings(folder, given)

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
        return self.folder / path if os.path.exists(self.folder / path) else self.home / path

    def candidates(self, dataset: str, with_files: bool = True) -> "list[Candidate]":
        from wauc.comparison.candidates import candidates

        return candidates(self.params, dataset, self.datasets[dataset], self.locate, with_files)

    def backbone(self, dataset: str) -> Path | None:
        """The folder of the frozen backbone that makes a dataset's features, if it has one."""
        from wauc.models.backbones import find_backbone

        settings = self.datasets[dataset]
        if not isinstance(settings, Pictures) or settings.backbone is None:
            return None
        try:
            return find_backbone(settings.backbone, self.locate(settings.backbone))
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.backbone", error) from None

    def test_files(self, dataset: str) -> list[Path]:
        settings = self.datasets[dataset]
        if not (isinstance(settings, Table) and settings.test):
            return []
        return all_files(path) if (path := self.locate(settings.test)).is_dir() else [path]

    def sweep_files(self) -> list[Path]:
        """The files that the trials depend on, beside the data: costs, code and backbones."""
        from wauc.data.costs import is_file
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
        return self.folder / "data" / dataset

    @property
    def stages_version(self) -> int | None:
        """Of its dvc.yaml, if it has one. Version 1 depends on links to wauc's installation."""
        path = self.folder / "dvc.yaml"
        return None if not path.is_file() else 1 if b".wauc/inputs" in path.read_bytes() else 2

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
        given = self.params.sweep.storage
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
