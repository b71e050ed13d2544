"""The report stage as users meet it: what is written and printed, and what is left for the next run."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from wauc.common.messages import StageError, first_line, say, warn
from wauc.comparison.comparison import Comparison, require_good_trials

from ..data.champions import with_champion_of
from ..records.manifest import read_comparisons
from ..records.rerun import request_rerun
from ..records.store import FileStore
from ..report.plotter import Plotter
from ..study.credentials import refuse_credentials
from ..study.outputs import PARTIAL_REPORT
from ..study.study import Study

# How often a partial report starts over, when a running sweep deletes weights from under it.
_PARTIAL_ATTEMPTS = 3


def report(study: Study) -> None:
    """The `report` stage: exports the winners, writes the report and logs both to MLflow.

    Work that is left over, such as failed trials or runs that were not logged, is requested of the next `dvc repro`.
    """
    refuse_credentials(study.params)
    with FileStore(study.storage).locked(), Plotter() as plotter:
        # Before the report's own imports, so that the two processes import at the same time.
        plotter.start()
        try:
            comparisons = _write_and_log(study, plotter)
        except StageError:
            request_rerun(study)
            raise
        if _has_trials_to_retry(comparisons):
            say("The next `dvc repro` tries the failed trials once more.")
            request_rerun(study)

    from wauc.report.terminal import print_summary

    print_summary(comparisons)
    say(f"The full report is {study.reports / 'index.html'}")
    require_good_trials(comparisons)


def _write_and_log(study: Study, plotter: Plotter) -> list[Comparison]:
    """Writes the models and the report, and logs them. Returns the measured comparisons."""
    from ..analyses.stage import listed_analyses
    from ..export.stage import export_winners
    from ..report.stage import Draft, write_reports
    from ..tracking.models import note_staying_aliases
    from ..tracking.publish import publish_report, publish_searches

    comparisons = _measured(study, read_comparisons(study))
    _warn_of_changed_criterion(study, comparisons[0])
    draft = Draft(comparisons, plotter)
    # First, so that a model's card does not vary with the registry: that would make the model a new version.
    export_winners(comparisons, study.models)
    # A tracking store that does not answer is reported below.
    with suppress(Exception):
        note_staying_aliases(study, comparisons, FileStore(study.storage).identity())
    runs = None
    with _logging_may_fail(study):
        runs = publish_searches(study, comparisons)

    files = draft.files(listed_analyses(study))
    write_reports(files, study.reports)
    if runs:
        with _logging_may_fail(study):
            publish_report(runs, study, comparisons, files)
    return comparisons


@contextmanager
def _logging_may_fail(study: Study) -> Iterator[None]:
    """A context in which an error is only a warning, and leaves the logging to the next `dvc repro`."""
    try:
        yield
    except Exception as error:
        warn(f"cannot log to MLflow ({first_line(error)}). Nothing is lost: the next `dvc repro` fills in the runs")
        request_rerun(study)


def partial_report(study: Study) -> None:
    """Writes a report and a model from the trials so far, into reports/partial.

    This takes no lock and writes nothing else, so a running sweep, DVC and MLflow notice nothing.
    """
    from wauc.comparison.store import Overlay
    from wauc.report.terminal import print_summary
    from wauc.sweep.partial import partial_comparisons

    from ..export.stage import export_winners
    from ..report.stage import report_files, write_reports
    from ..sweep.stage import plan_study

    folder = study.folder / PARTIAL_REPORT
    for attempt in range(1, _PARTIAL_ATTEMPTS + 1):
        try:
            plan = plan_study(study, Overlay(FileStore(study.storage)))
            comparisons = _measured(study, partial_comparisons(plan))
            export_winners(comparisons, folder / "model")
            break
        except StageError:
            # The sweep has deleted the weights of a trial that was overtaken meanwhile.
            if attempt == _PARTIAL_ATTEMPTS:
                raise
    write_reports(report_files(comparisons, []), folder)
    print_summary(comparisons)
    say(f"The partial report is {folder / 'index.html'}")
    say(f"To score new rows with its model: wauc predict {shlex.quote(str(folder))} FILE --out FILE")


def restore_runs(study: Study) -> None:
    """Makes the MLflow runs from the records, if the tracking store is empty: in a fresh clone, or once deleted."""
    from ..analyses.stage import listed_analyses
    from ..report.stage import report_files
    from ..tracking.connection import is_empty
    from ..tracking.publish import publish_report, publish_searches

    if is_empty(study) and study.manifest.exists() and study.models.exists():
        say("Making the MLflow runs from the records.")
        with FileStore(study.storage).locked():
            comparisons = _measured(study, read_comparisons(study))
            files = report_files(comparisons, listed_analyses(study))
            publish_report(publish_searches(study, comparisons), study, comparisons, files)


def _warn_of_changed_criterion(study: Study, comparison: Comparison) -> None:
    """Says so if params.yaml has another criterion than the sweep had. Only a report that is run by hand meets that."""
    swept = comparison.params.study
    present = study.params.study
    if (swept.select_by, swept.max_fpr) != (present.select_by, present.max_fpr):
        warn(
            f"this report is of a sweep that chose by {comparison.select_by.heading}, and params.yaml has changed. "
            "Epochs are chosen during training, so `dvc repro` trains again for the new criterion"
        )


def _has_trials_to_retry(comparisons: list[Comparison]) -> bool:
    """Whether a trial has failed for the first time."""
    # Every comparison holds the records of the whole sweep.
    records = comparisons[0].records.values()
    return any(record.status == "failed" and record.failed_sweeps == 1 for record in records)


def _measured(study: Study, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """The comparisons with their test figures, each against the champion of its own registered name."""
    from wauc.comparison.measuring import measure

    measured = []
    for comparison in comparisons:
        registered_name = study.registered_names(comparison.dataset).get(comparison.costs.spec)
        data = with_champion_of(comparison.data, registered_name) if registered_name else comparison.data
        measured.append(measure(replace(comparison, data=data)))
    return measured
