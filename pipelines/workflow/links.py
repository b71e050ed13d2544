"""Links the user's files under .inputs/, where dvc.yaml can depend on them. Git keeps the links."""

import os
import shutil
from pathlib import Path

from wauc.common.files import replacing_folder
from wauc.common.sources import is_installed
from wauc.models.backbones import is_downloaded

from ..data.stage import find_source
from ..records.rerun import accept_request
from ..study.scaffold import ignore_storage
from ..study.study import INPUTS, Study

_NOTE = "`wauc check` links the study's files here, so that DVC sees them change. Commit the links.\n"


def write_links(study: Study, with_files: bool = True) -> None:
    """Links the datasets' sources in `sources`, the report's metrics in `metrics`, and all other files in `files`.

    Without files, a new study gets stand-ins for its first commit.
    """
    ignore_storage(study)
    if not (study.inputs / "rerun").exists():
        accept_request(study)
    sources: dict[str, Path | None] = dict.fromkeys(study.datasets)
    files: list[Path] = []
    metric_files: list[Path] = []
    if with_files:
        sources, files = _link_targets(study)
        metric_files = study.metric_files()

    if _watches_metrics(study):
        _link_all(study, "metrics", metric_files)
    else:
        # An edit then runs the sweep's stage too, which finds all its trials done.
        files += metric_files
    _link_all(study, "files", files)
    with replacing_folder(study.inputs / "sources") as folder:
        for name, source in sources.items():
            # Bundled data has no source, and its stage needs something to depend on.
            _link(study, folder / name, source or study.inputs / "files" / "README")


def _watches_metrics(study: Study) -> bool:
    """Whether the study's dvc.yaml names the folder of the metrics' links. That of an earlier release does not."""
    return study.has_stages and f"{INPUTS}/metrics".encode() in (study.folder / "dvc.yaml").read_bytes()


def _link_all(study: Study, name: str, files: list[Path]) -> None:
    """Replaces a folder of .inputs/ with one that has a link to each of the files."""
    with replacing_folder(study.inputs / name) as folder:
        (folder / "README").write_text(_NOTE, encoding="utf-8")
        for index, file in enumerate(files):
            _link(study, folder / f"{index}-{file.name}", file)


def _link_targets(study: Study) -> tuple[dict[str, Path | None], list[Path]]:
    """Each dataset's source, and the other files of the user's that the study reads."""
    sources = {name: find_source(study, name) for name in study.datasets}
    files = [file for file in study.sweep_files() if not is_installed(file) and not is_downloaded(file)]
    for name in study.datasets:
        files += study.test_files(name)
        files += study.champion_files(name)

    for name, table in sources.items():
        images = study.listed_images(name)
        if not table or not images:
            continue
        image_folder = Path(os.path.commonpath([os.path.abspath(image.parent) for image in images]))
        if study.folder.is_relative_to(image_folder):
            # That folder holds the study's outputs too, so each image gets a link.
            files += images
        else:
            # DVC follows a link to a folder only if the link is a dependency by itself, as a source is.
            files.append(table)
            sources[name] = image_folder
    return sources, files


def _link(study: Study, path: Path, target: Path) -> None:
    """Makes a link, which is relative within the study's project so that a clone has the same one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        # Some ways of copying a study turn its links into folders.
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    target = Path(os.path.abspath(target))
    if target.is_relative_to(study.home) and not target.is_relative_to(study.folder):
        target = _borrow(study, target)
    if target.is_relative_to(study.project):
        path.symlink_to(os.path.relpath(target, path.parent))
    else:
        path.symlink_to(target)


def _borrow(study: Study, real: Path) -> Path:
    """The place of a real file in an experiment's copy. The copy lacks untracked files, and gets links to them."""
    in_copy = study.folder / real.relative_to(study.home)
    if not in_copy.exists():
        in_copy.parent.mkdir(parents=True, exist_ok=True)
        in_copy.symlink_to(real)
    return in_copy
