"""The sweep and report stages as users meet them: what is printed, and what happens after a failure."""

from wauc.common.messages import StageError, first_line, say, warn

from ..config.scaffold import ignore_storage
from ..config.study import Study
from ..data.stage import prepare
from ..records.reading import read_comparison
from ..records.rerun import request_rerun
from ..records.store import FileStore
from ..sweep import stage as sweep_stage
from .checks import check_study
from .dvc_inputs import check_prepared


def estimate(study: Study) -> str:
    from ..sweep.dry_run import dry_run

    check_study(study, with_files=True)
    for name in study.datasets:
        if not study.prepared(name).exists():
            prepare(study, name)
    return dry_run(study)


def sweep(study: Study, in_process: bool, started: float | None = None) -> None:
    check_study(study, with_files=not all(study.prepared(name).exists() for name in study.datasets))
    check_prepared(study)
    if study.stages_version:
        ignore_storage(study)
    try:
        manifest = sweep_stage.sweep(study, in_process, started)
    except KeyboardInterrupt:
        say("\nInterrupted. Finished trials are kept; run again to resume.")
        raise SystemExit(130) from None
    if manifest.failed_cells:
        # DVC stops at this stage, so the report that explains the failure is written now.
        report(study)


def report(study: Study) -> None:
    from wauc.report.formats import print_tables
    from wauc.report.page import report_warnings

    from ..export.stage import export_winners
    from ..report.stage import write_reports
    from ..tracking.publish import publish

    with FileStore(study.storage).locked():
        try:
            comparison = read_comparison(study)
            tables = write_reports(comparison, study.reports)
            export_winners(comparison, tables, study.models)
        except StageError:
            request_rerun(study)
            raise
        try:
            publish(study, comparison, tables)
        except Exception as error:
            warn(f"cannot log to MLflow ({first_line(error)}). Nothing is lost: the next `dvc repro` fills in the runs")
            request_rerun(study)
        if study.stages_version == 1:
            # It is an output there, even in an experiment's copy or when the runs go to a server.
            (study.folder / "mlflow.db").open("ab").close()
        failed = [record for record in comparison.records.values() if record.status == "failed"]
        if any(record.failed_sweeps == 1 for record in failed):
            say("The next `dvc repro` tries the failed trials once more.")
            request_rerun(study)

    print_tables(tables)
    for warning in report_warnings(tables):
        warn(warning)
    say(f"The full report is {study.reports / 'index.html'}")
    comparison.require_good_trials()


def restore_runs(study: Study) -> None:
    """For a fresh clone, or after the database was deleted."""
    from wauc.report.testing import tabulate

    from ..tracking.connection import is_empty
    from ..tracking.publish import publish

    if is_empty(study) and study.manifest.exists() and study.models.exists():
        say("Making the MLflow runs from the records.")
        with FileStore(study.storage).locked():
            comparison = read_comparison(study)
            publish(study, comparison, [tabulate(comparison, table) for table in comparison.tables])
