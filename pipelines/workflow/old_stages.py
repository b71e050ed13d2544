"""Studies with version 1 of dvc.yaml, which depends on links under .wauc/: they still run, and can be upgraded."""

import io
import json
import logging
import shutil
from contextlib import chdir
from typing import Any

from wauc.common.credentials import redact
from wauc.common.files import digest, replacing_folder, write_atomically
from wauc.common.messages import say
from wauc.common.sources import LIBRARY

from ..common.sources import PIPELINES
from ..data.stage import find_source
from ..records.manifest import read_comparisons
from ..records.rerun import request_folder
from ..records.sharing import share
from ..records.store import FileStore
from ..study.outputs import STAGES, require_vacant, stage_names
from ..study.scaffold import write_ignore_rules
from ..study.study import Study
from ..tracking.connection import tracking_uri
from .checks import check_study
from .dvc_inputs import dataset_settings, link, report_settings, sweep_settings, write_inputs
from .running import report
from .upstream import round_trip_yaml


def write_old_inputs(study: Study) -> None:
    hidden, params = study.folder / ".wauc", study.params
    FileStore(study.storage).identity()
    FileStore(str(request_folder(study))).identity()
    write_atomically(hidden / "nothing", "Links lead here when there is no file to watch.\n")
    with replacing_folder(hidden / "inputs") as inputs:
        for name in study.datasets:
            write_atomically(inputs / "datasets" / f"{name}.json", dataset_settings(study, name))
            link(study, hidden / "sources" / name, find_source(study, name) or hidden / "nothing")
        write_atomically(inputs / "sweep" / "settings", digest(sweep_settings(study)))
        tracking = params.study.name, redact(tracking_uri(study)), params.tracking.register_as, report_settings(study)
        write_atomically(inputs / "report.json", json.dumps(digest(*tracking)))
        for index, file in enumerate(study.sweep_files()):
            link(study, inputs / "sweep" / f"{index}-{file.name}", file)
    for name, target in {"library": LIBRARY, "pipelines": PIPELINES, "records": request_folder(study)}.items():
        link(study, hidden / name, target)


def upgrade(study: Study) -> None:
    """Results that were up to date stay so, and nothing is trained."""
    if study.stages_version != 1:
        say("This study needs no upgrade.")
        return
    check_study(study, with_files=True)
    current, path = _is_up_to_date(study), study.folder / "dvc.yaml"
    for name in ("dvc.yaml.old", "trials-used"):
        require_vacant(study.folder / name, "Move it, and run `wauc upgrade` again")
    shutil.copyfile(path, path.with_name("dvc.yaml.old"))
    write_atomically(path, _with_new_stages(path.read_text()))
    write_ignore_rules(study.folder)
    write_inputs(study)
    shutil.rmtree(study.folder / ".wauc", ignore_errors=True)
    if current:
        share(study, FileStore(study.storage), read_comparisons(study))
        report(study)
        _commit(study)
    then = "Its results are up to date" if current else "Run `dvc repro`"
    say(f"Upgraded dvc.yaml; the old one is dvc.yaml.old. {then}. Commit dvc.yaml, dvc.lock and .inputs.")


def _with_new_stages(old: str) -> str:
    """Stages and sections that the user added stay."""
    yaml, text = round_trip_yaml(), io.StringIO()
    theirs, ours = yaml.load(old), yaml.load(STAGES.read_text())
    ours["stages"].update({name: stage for name, stage in theirs.pop("stages").items() if name not in stage_names()})
    ours.update(theirs)
    yaml.dump(ours, text)
    return text.getvalue()


def _is_up_to_date(study: Study) -> bool:
    """But for wauc's own code, which any upgrade changes, and for what the report writes again."""
    from dvc.repo import Repo

    if not ((study.folder / ".dvc").is_dir() and (study.folder / "dvc.lock").is_file() and study.manifest.is_file()):
        return False
    logging.getLogger("dvc").setLevel(logging.ERROR)
    with chdir(study.folder), Repo() as repo:
        stages = _stages_named(repo, stage_names() - {"report"})
        code = ".wauc/library", ".wauc/pipelines"
        parts = [part for stage in stages for part in (*stage.deps, *stage.outs)]
        return not any(part.status() for part in parts if not part.def_path.startswith(code))


def _commit(study: Study) -> None:
    from dvc.repo import Repo

    with chdir(study.folder), Repo() as repo:
        for stage in _stages_named(repo, stage_names()):
            repo.commit(stage.addressing, force=True)


def _stages_named(repo: Any, names: set[str]) -> list[Any]:
    """DVC's stages of these names, with one for each item of a loop."""
    return [stage for stage in repo.index.stages if stage.addressing.split("@")[0] in names]
