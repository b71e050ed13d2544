"""trials-used/ copies the trials behind the present report, so that DVC can version them and push them."""

import shutil
from pathlib import Path

from wauc.common.files import replacing_folder, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.comparison.result import SCORECARD, Result
from wauc.comparison.store import RECORDS, SCORES, WEIGHTS, TrialStore

from ..study.study import Study
from .store import FileStore

_FOLDER = "trials-used"
_NOTE = "The trials behind this report, for `dvc push`. Those of a bucket are shared already, and are not copied.\n"


def share(study: Study, store: FileStore, comparisons: list[Comparison]) -> None:
    """Copies the records and scores of the comparisons' trials, and the weights of those that are exported."""
    if not study.has_stages:
        return
    results = [result for comparison in comparisons for result in comparison.results]
    trials = {trial for result in results for trial in result.trials}
    wanted = {WEIGHTS: _exported_trials(results), SCORES: trials, RECORDS: trials}

    shared = study.folder / _FOLDER
    write_atomically(shared / "README", _NOTE)
    for kind, names in wanted.items():
        with replacing_folder(shared / kind) as folder:
            if store.folder:
                for name in names & store.sizes(kind).keys():
                    path = Path(store.path(kind, name))
                    shutil.copyfile(path, folder / path.name)


def restore_shared(study: Study, store: TrialStore) -> None:
    """Gives the store the shared trials that it lacks, as a fresh clone's store does."""
    shared = FileStore(str(study.folder / _FOLDER))
    # The record comes last, as it marks a trial as finished.
    for kind in (WEIGHTS, SCORES, RECORDS):
        names = shared.sizes(kind).keys()
        if not names:
            # This saves listing a bucket.
            continue
        for name in names - store.sizes(kind).keys():
            store.write(kind, name, shared.read(kind, name) or b"")


def _exported_trials(results: list[Result]) -> set[str]:
    """The trials whose weights the report needs: the winners' and any scorecard's, of the first seed."""
    exported = set()
    for result in results:
        first_seed = result.finals[0] if result.finals else []
        if result.winner:
            exported.update(first_seed)
            exported.update(result.refits)
        if result.method == SCORECARD:
            exported.update(first_seed[:1])
    return exported
