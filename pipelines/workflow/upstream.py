"""Ties a study to the user's stages that make its files, and to a DVC project that it shares.

DVC orders stages by the paths in dvc.yaml, and does not follow the links under .inputs/ to do so.
"""

import io
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from wauc.common.files import write_atomically
from wauc.common.messages import StageError, say
from wauc.settings.declarations import Trait

from ..study.credentials import refuse_credentials
from ..study.outputs import check_outputs, stage_names
from ..study.scaffold import track_settings
from ..study.study import Study

if TYPE_CHECKING:
    from dvc.stage import PipelineStage

# How a dependency starts that DVC reads from params.yaml, as ${datasets.NAME.path}.
_FROM_PARAMS = "${datasets."
_NOTE = "If you rename or remove this dataset, run `wauc check`."


class _OtherOutputs(NamedTuple):
    """The files of a project that DVC keeps, apart from the study's outputs."""

    made_by_stages: list[Path]
    only_tracked: list[Path]


def require_upstream(study: Study) -> None:
    """Brings the study's place in its project up to date, at the start of `check`."""
    refuse_credentials(study.params)
    check_outputs(study)
    track_settings(study.folder)
    _borrow_untracked(study)
    require_joined(study)


def require_joined(study: Study) -> None:
    """Adds the dependencies that dvc.yaml lacks, and stops a stage of DVC's if another stage makes one of them.

    DVC has read dvc.yaml by the time that a stage runs, so a new dependency counts only from the next run.
    """
    added = join_upstream(study)
    if not added:
        return
    message = f"dvc.yaml now depends on {', '.join(added)}, which another stage makes"
    if "DVC_STAGE" in os.environ:
        raise StageError(f"{message}. Run `dvc repro` again, so that it is up to date first")
    say(f"{message}.")


def join_upstream(study: Study) -> list[str]:
    """Makes `check` and `prepare` depend on the study's files that DVC keeps. Returns the new ones that stages make.

    Other files are left out, as an experiment's copy lacks those that are untracked, and DVC would then stop.
    """
    if not study.has_stages:
        return []
    stages_file = study.folder / "dvc.yaml"
    document = round_trip_yaml().load(stages_file.read_text(encoding="utf-8"))
    stages = document["stages"]
    if "check" not in stages or "prepare" not in stages:
        return []
    dependency_lists = [stages["check"]["deps"], stages["prepare"]["do"]["deps"]]
    earlier_entries = list(stages["check"]["deps"])

    is_in_larger_project = study.project != study.folder
    has_further_stages = any(name not in stage_names() for name in stages)
    was_joined = any(_is_from_params(entry) for entry in earlier_entries)
    if not (is_in_larger_project or has_further_stages or was_joined):
        return []
    if is_in_larger_project:
        _show_settings(document)

    # This is saved first: while dvc.yaml names a dataset that is gone, DVC cannot read the project.
    dataset_paths = _dataset_paths(study)
    for dependencies in dependency_lists:
        _remove_gone_datasets(dependencies, dataset_paths)
    _save(document, stages_file)

    outputs = _other_outputs(study)
    wanted = _wanted_dependencies(study, dataset_paths, outputs)
    for dependencies in dependency_lists:
        _add_missing(dependencies, list(wanted))
    _save(document, stages_file)

    new_paths = [path for entry, path in wanted.items() if entry not in earlier_entries]
    return [path for path in new_paths if _overlaps(study, path, outputs.made_by_stages)]


def round_trip_yaml() -> YAML:
    """A reader and writer of dvc.yaml that keeps its comments and its layout."""
    yaml = YAML()
    yaml.width = 120
    yaml.preserve_quotes = True
    yaml.indent(sequence=4, offset=2)
    return yaml


def _save(document: CommentedMap, path: Path) -> None:
    text = io.StringIO()
    round_trip_yaml().dump(document, text)
    if text.getvalue() != path.read_text(encoding="utf-8"):
        write_atomically(path, text.getvalue())


def _is_from_params(entry: object) -> bool:
    return str(entry).startswith(_FROM_PARAMS)


def _remove_gone_datasets(dependencies: CommentedSeq, dataset_paths: dict[str, str]) -> None:
    for entry in list(dependencies):
        if _is_from_params(entry) and entry not in dataset_paths:
            dependencies.remove(entry)


def _add_missing(dependencies: CommentedSeq, entries: list[str]) -> None:
    for entry in entries:
        if entry not in dependencies:
            dependencies.append(entry)
            if _is_from_params(entry):
                dependencies.yaml_add_eol_comment(_NOTE, len(dependencies) - 1)


def _wanted_dependencies(study: Study, dataset_paths: dict[str, str], outputs: _OtherOutputs) -> dict[str, str]:
    """The paths to depend on, by their entries in dvc.yaml: datasets that DVC keeps, and files that stages make."""
    kept_by_dvc = outputs.made_by_stages + outputs.only_tracked
    wanted = {entry: path for entry, path in dataset_paths.items() if _overlaps(study, path, kept_by_dvc)}
    for path in _all_paths(study):
        if path not in dataset_paths.values() and _overlaps(study, path, outputs.made_by_stages):
            wanted[path] = path
    return wanted


def _overlaps(study: Study, given: str, outputs: list[Path]) -> bool:
    """Whether a path from params.yaml is one of the outputs, lies within one, or holds one."""
    path = Path(os.path.normpath(study.folder / given))
    return any(path.is_relative_to(output) or output.is_relative_to(path) for output in outputs)


def _show_settings(document: CommentedMap) -> None:
    """Lists params.yaml at the top of dvc.yaml, as `dvc exp show` reads that file unasked only at a project's root.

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
        in_copy = Path(os.path.normpath(study.folder / given))
        real = study.locate(given)
        if real.exists() and in_copy.is_relative_to(study.project) and not os.path.lexists(in_copy):
            in_copy.parent.mkdir(parents=True, exist_ok=True)
            in_copy.symlink_to(real)


def _dataset_paths(study: Study) -> dict[str, str]:
    """The datasets' paths that lie within the project, by the entry with which dvc.yaml reads each from params.yaml."""
    original = replace(study, folder=study.home)
    paths = {}
    for name, settings in study.datasets.items():
        given = getattr(settings, "path", None)
        # DVC would take a dot in the name for a further level of keys.
        if not given or "." in name:
            continue
        if original.locate(given).resolve().is_relative_to(original.project):
            paths[f"{_FROM_PARAMS}{name}.path}}"] = given
    return paths


def _all_paths(study: Study) -> list[str]:
    """Every setting that may name a file."""
    paths = study.paths_with(Trait.DATA_PATH) | study.paths_with(Trait.MODEL_PATH)
    return [given for given in (*paths.values(), *study.params.study.costs) if given]


def _other_outputs(study: Study) -> _OtherOutputs:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    outputs = _OtherOutputs([], [])
    try:
        with Repo(str(study.project)) as repo:
            for output in repo.index.outs:
                if not output.stage.cmd:
                    outputs.only_tracked.append(Path(output.fs_path))
                elif not _is_stage_of(study, output.stage):
                    outputs.made_by_stages.append(Path(output.fs_path))
    except DvcException:
        # DVC itself says what is wrong with the project, when it is next run.
        return _OtherOutputs([], [])
    return outputs


def _is_stage_of(study: Study, stage: "PipelineStage") -> bool:
    """Whether wauc wrote this stage of DVC's for the study. A user's stage, or another study's, may run wauc too."""
    if Path(stage.path).resolve() != study.folder / "dvc.yaml":
        return False
    name, _, _item = str(stage.name).partition("@")
    return name in stage_names()
