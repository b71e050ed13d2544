"""`wauc upgrade`: gives a study of wauc 0.1, whose stages depend on links under .wauc/, the present dvc.yaml."""

import io
import logging
import shutil
from contextlib import chdir
from typing import TYPE_CHECKING

from wauc.common.files import write_atomically
from wauc.common.messages import say

from ..records.manifest import read_comparisons
from ..records.sharing import share
from ..records.store import FileStore
from ..study.migration import needs_upgrade
from ..study.outputs import STAGES, require_vacant, stage_names
from ..study.scaffold import write_ignore_rules
from ..study.study import Study
from .checks import check_study
from .dvc_inputs import write_inputs
from .reporting import report
from .upstream import round_trip_yaml

if TYPE_CHECKING:
    from dvc.repo import Repo
    from dvc.stage import Stage

# The old stages' links to wauc's own code, which any new release changes.
_OLD_CODE_LINKS = (".wauc/library", ".wauc/pipelines")
# Where the old `check` stage wrote the settings of each later stage, and linked the user's code and costs.
_OLD_INPUTS = ".wauc/inputs"


def upgrade(study: Study) -> None:
    """Replaces the old stages with the present ones. Results that were up to date stay so, and nothing is trained."""
    if not needs_upgrade(study.folder):
        say("This study needs no upgrade.")
        return
    check_study(study, with_files=True)
    was_up_to_date = _is_up_to_date(study)
    for name in ("dvc.yaml.old", "trials-used"):
        require_vacant(study.folder / name, "Move it, and run `wauc upgrade` again")

    stages_file = study.folder / "dvc.yaml"
    shutil.copyfile(stages_file, study.folder / "dvc.yaml.old")
    write_atomically(stages_file, _with_new_stages(stages_file.read_text(encoding="utf-8")))
    write_ignore_rules(study.folder)
    write_inputs(study)
    shutil.rmtree(study.folder / ".wauc", ignore_errors=True)

    if was_up_to_date:
        share(study, FileStore(study.storage), read_comparisons(study))
        report(study)
        _commit_stages(study)
    outcome = "Its results are up to date" if was_up_to_date else "Run `dvc repro`"
    say(f"Upgraded dvc.yaml; the old one is dvc.yaml.old. {outcome}. Commit dvc.yaml, dvc.lock and .inputs.")


def _with_new_stages(old_text: str) -> str:
    """The text of the present dvc.yaml, with the stages and sections that the user added to the old one."""
    yaml = round_trip_yaml()
    old = yaml.load(old_text)
    new = yaml.load(STAGES.read_text(encoding="utf-8"))
    for name, stage in old.pop("stages").items():
        if name not in stage_names():
            new["stages"][name] = stage
    new.update(old)
    text = io.StringIO()
    yaml.dump(new, text)
    return text.getvalue()


def _is_up_to_date(study: Study) -> bool:
    """Whether DVC finds the old stages unchanged, apart from wauc's own code and the report, which is written again."""
    from dvc.repo import Repo

    has_run = (study.folder / ".dvc").is_dir() and (study.folder / "dvc.lock").is_file() and study.manifest.is_file()
    if not has_run:
        return False
    ignored: tuple[str, ...] = _OLD_CODE_LINKS
    if not (study.folder / _OLD_INPUTS).exists():
        # A refused `dvc repro` has deleted that output of `check`, so the files' times must stand in for it.
        if _has_edits_since_the_sweep(study):
            return False
        ignored += (_OLD_INPUTS,)

    logging.getLogger("dvc").setLevel(logging.ERROR)
    with chdir(study.folder), Repo() as repo:
        for stage in _stages_named(repo, stage_names() - {"report"}):
            for entry in (*stage.deps, *stage.outs):
                if not entry.def_path.startswith(ignored) and entry.status():
                    return False
    return True


def _has_edits_since_the_sweep(study: Study) -> bool:
    swept_at = study.manifest.stat().st_mtime_ns
    return any(file.stat().st_mtime_ns > swept_at for file in (study.folder / "params.yaml", *study.sweep_files()))


def _commit_stages(study: Study) -> None:
    """Tells DVC that wauc's stages are up to date."""
    from dvc.repo import Repo

    with chdir(study.folder), Repo() as repo:
        for stage in _stages_named(repo, stage_names()):
            repo.commit(stage.addressing, force=True)


def _stages_named(repo: "Repo", names: set[str]) -> "list[Stage]":
    """DVC's stages of these names, with one for each item of a loop."""
    return [stage for stage in repo.index.stages if stage.addressing.partition("@")[0] in names]
