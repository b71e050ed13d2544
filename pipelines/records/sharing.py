"""trials-used/ copies the trials behind the present report, so that DVC can version them and push them."""

import shutil
from pathlib import Path

from wauc.common.files import replacing_folder, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.comparison.result import SCORECARD
from wauc.comparison.store import RECORDS, SCORES, WEIGHTS, TrialStore

from ..study.study import Study
from .store import FileStore

_FOLDER = "trials-used"
_NOTE = "The trials behind this report, for `dvc push`. Those of a bucket are shared already, and are not copied.\n"


def share(study: Study, store: FileStore, comparisons: list[Comparison]) -> None:
    if not study.has_stages:
        return
    results = [result for comparison in comparisons for result in comparison.results]
    trials = {trial for result in results for trial in result.trials}
    exported = {trial for result in results if result.winner for trial in (*result.finals[0], *result.refits)}
    exported |= {result.finals[0][0] for result in results if result.method == SCORECARD and result.finals}
    shared = study.folder / _FOLDER
    write_atomically(shared / "README", _NOTE)
    for kind, names in ((WEIGHTS, exported), (SCORES, trials), (RECORDS, trials)):
        with replacing_folder(shared / kind) as folder:
            for name in names & store.sizes(kind).keys() if store.folder else ():
                path = Path(store.path(kind, name))
                shutil.copyfile(path, folder / path.name)


def restore_shared(study: Study, store: TrialStore) -> None:
    """Gives the store the shared trials that it lacks, as a fresh clone's does."""
    shared = FileStore(str(study.folder / _FOLDER))
    for kind in (WEIGHTS, SCORES, RECORDS):
        if names := shared.sizes(kind).keys():
            for name in names - store.sizes(kind).keys():
                store.write(kind, name, shared.read(kind, name) or b"")
