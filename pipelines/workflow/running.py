"""The sweep and report stages as users meet them: what is printed, and what happens after a failure."""

from wauc.common.messages import StageError, first_line, say, warn

from ..config.study import Study
from ..data.stage import prepare
from ..records.reading import read_comparison
from ..records.rerun import request_rerun
from ..records.store import FileStore
from ..sweep import stage as sweep_stage
from .checks import check_study


def estimate(study: Study) -> str:
    from ..sweep.dry_run import dry_run

    check_study(study, with_files=True)
    for name in study.datasets:
        if not study.prepared(name).exists():
            prepare(study, name)
    return dry_run(study)


def sweep(study: Study) -> None:
    check_study(study, with_files=not all(study.prepared(name).exists() for name in study.datasets))
    if sweep_stage.sweep(study).failed_cells:
        # DVC stops at this stage, so the report that explains the failure is written now.
        report(study)


def report(study: Study) -> None:
    from wauc.report.formats import print_tables
    from wauc.report.page import report_warnings

    from ..export.stage import export_winners
    from ..report.stage import write_reports
    from ..tracking.publish import publish
    from .dvc_inputs import stand_in_for_database

    with FileStore(study.storage).locked():
        try:
            comparison = read_comparison(study)
            tables = write_reports(comparison, study.reports)
            export_winners(comparison, study.models)
        except StageError:
            request_rerun(study)
            raise
        try:
            publish(study, comparison, tables)
        except Exception as error:
            warn(f"cannot log to MLflow ({first_line(error)}). Nothing is lost: the next `dvc repro` fills in the runs")
            request_rerun(study)
        stand_in_for_database(study)
        failed = [record for record in comparison.records.values() if record.status == "failed"]
        if any(record.failed_sweeps == 1 for record in failed):
            say("The next `dvc repro` tries the failed trials once more.")
            request_rerun(study)

    print_tables(tables)
    for warning in report_warnings(tables):
        warn(warning)
    say(f"The full report is {study.reports / 'index.html'}")
    comparison.require_good_trials()
