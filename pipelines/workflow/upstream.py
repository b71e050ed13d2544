"""Ties a study to the user's stages that make its files, and to a DVC project that it shares.

DVC orders stages by the paths in dvc.yaml, and does not follow the links under .inputs/ to do so.
"""

import io
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from wauc.common.files import write_atomically
from wauc.common.messages import StageError, say
from wauc.settings.declarations import Trait

from ..study.credentials import refuse_credentials
from ..study.outputs import check_outputs, stage_names
from ..study.scaffold import track_settings
from ..study.study import Study

_FROM_PARAMS = "${datasets."
_NOTE = "If you rename or remove this dataset, run `wauc check`."


def join_upstream(study: Study) -> list[str]:
    """Makes `check` and `prepare` depend on the study's files that DVC keeps. Returns the new ones that stages make.

    Other files are left out, as an experiment's copy lacks those that are untracked, and DVC would then stop.
    """
    path = study.folder / "dvc.yaml"
    if not study.has_stages:
        return []
    yaml = round_trip_yaml()
    document, named = yaml.load(path.read_text()), _dataset_paths(study)
    stages, is_joined = document["stages"], study.project != study.folder
    if not {"check", "prepare"} <= stages.keys():
        return []
    lists = [stages["check"]["deps"], stages["prepare"]["do"]["deps"]]
    before = list(lists[0])
    has_further_stages = any(name not in stage_names() for name in stages)
    if not (is_joined or has_further_stages or any(str(entry).startswith(_FROM_PARAMS) for entry in before)):
        return []
    if is_joined:
        _show_settings(document)

    def save() -> None:
        yaml.dump(document, text := io.StringIO())
        if text.getvalue() != path.read_text():
            write_atomically(path, text.getvalue())

    # While dvc.yaml names a dataset that is gone, DVC cannot read the project.
    for dependencies in lists:
        for gone in [it for it in dependencies if str(it).startswith(_FROM_PARAMS) and it not in named]:
            dependencies.remove(gone)
    save()
    made, tracked = _other_outputs(study)

    def is_among(outputs: list[Path], given: str) -> bool:
        path = Path(os.path.normpath(study.folder / given))
        return any(path.is_relative_to(output) or output.is_relative_to(path) for output in outputs)

    wanted = {entry: given for entry, given in named.items() if is_among([*made, *tracked], given)}
    wanted |= {given: given for given in _all_paths(study) if given not in named.values() and is_among(made, given)}
    for dependencies in lists:
        for entry in (entry for entry in wanted if entry not in dependencies):
            dependencies.append(entry)
            if entry in named:
                dependencies.yaml_add_eol_comment(_NOTE, len(dependencies) - 1)
    save()
    return [given for entry, given in wanted.items() if entry not in before and is_among(made, given)]


def require_upstream(study: Study) -> None:
    """Brings the study's place in its project up to date, at the start of `check`."""
    refuse_credentials(study.params)
    check_outputs(study)
    track_settings(study.folder)
    _borrow_untracked(study)
    require_joined(study)


def require_joined(study: Study) -> None:
    """DVC has read dvc.yaml by the time that a stage runs, so a new dependency counts only from the next run."""
    if added := join_upstream(study):
        message = f"dvc.yaml now depends on {', '.join(added)}, which another stage makes"
        if "DVC_STAGE" in os.environ:
            raise StageError(f"{message}. Run `dvc repro` again, so that it is up to date first")
        say(f"{message}.")


def round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 120, True
    yaml.indent(sequence=4, offset=2)
    return yaml


def _show_settings(document: Any) -> None:
    """Lists params.yaml at the top of dvc.yaml, as `dvc exp show` reads it unasked only at a project's root.

    Unlike a stage's params, those at the top never reach dvc.lock.
    """
    if "params" not in document:
        document.insert(0, "params", [])
        document.yaml_add_eol_comment("For `dvc exp show`.", "params")
    if "params.yaml" not in document["params"]:
        document["params"].append("params.yaml")


def _borrow_untracked(study: Study) -> None:
    """Links an experiment's copy to the project's untracked tables, so that .inputs/ keeps its relative links."""
    for given in _dataset_paths(study).values():
        path, found = Path(os.path.normpath(study.folder / given)), study.locate(given)
        if found.exists() and path.is_relative_to(study.project) and not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(found)


def _dataset_paths(study: Study) -> dict[str, str]:
    """The datasets' paths within the project, by how dvc.yaml takes each from params.yaml and so follows an edit."""
    paths, original = {}, replace(study, folder=study.home)
    for name, settings in study.datasets.items():
        given: Any = getattr(settings, "path", None)
        if given and "." not in name and original.locate(given).resolve().is_relative_to(original.project):
            paths[f"{_FROM_PARAMS}{name}.path}}"] = given
    return paths


def _all_paths(study: Study) -> list[str]:
    """Every setting that may name a file."""
    paths = study.paths_with(Trait.DATA_PATH) | study.paths_with(Trait.MODEL_PATH)
    return [given for given in (*paths.values(), *study.params.study.costs) if given]


def _other_outputs(study: Study) -> tuple[list[Path], list[Path]]:
    """The outputs of the project's other stages, and the files that DVC merely tracks."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with Repo(str(study.project)) as repo:
            made, tracked = list[Path](), list[Path]()
            for output in repo.index.outs:
                if not output.stage.cmd:
                    tracked.append(Path(output.fs_path))
                elif not _is_stage_of(study, output.stage):
                    made.append(Path(output.fs_path))
            return made, tracked
    except DvcException:
        # DVC itself says what is wrong with the project, when it is next run.
        return [], []


def _is_stage_of(study: Study, stage: Any) -> bool:
    """Whether wauc wrote this stage of DVC's for the study. A user's stage, or another study's, may run wauc too."""
    return Path(stage.path).resolve() == study.folder / "dvc.yaml" and stage.name.split("@")[0] in stage_names()
