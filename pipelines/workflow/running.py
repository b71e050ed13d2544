"""The sweep and report stages as users meet them: what is printed, and what happens after a failure."""

from ..common.messages import StageError, first_line, say, warn
from ..config.study import Study
from ..data.stage import prepare
from ..records.finished import Finished
from ..records.rerun import request_rerun
from ..records.store import Store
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
    if not all(cell.finals for cell in sweep_stage.sweep(study).cells):
        # DVC stops at this stage, so the report that explains the failure is written now.
        report(study)


def report(study: Study) -> None:
    from ..export.writer import export_winners
    from ..report.formats import print_tables
    from ..report.page import report_warnings
    from ..report.stage import write_reports
    from ..tracking.publish import publish
    from .dvc_inputs import stand_in_for_database

    with Store(study.storage).locked():
        try:
            finished = Finished(study)
            tables = write_reports(finished)
            export_winners(finished)
        except StageError:
            request_rerun(study)
            raise
        try:
            publish(finished, tables)
        except Exception as error:
            warn(f"cannot log to MLflow ({first_line(error)}). Nothing is lost: the next `dvc repro` fills in the runs")
            request_rerun(study)
        stand_in_for_database(study)
        failed = [record for record in finished.records.values() if record.status == "failed"]
        if any(record.failed_sweeps == 1 for record in failed):
            say("The next `dvc repro` tries the failed trials once more.")
            request_rerun(study)

    print_tables(tables)
    for warning in report_warnings(tables):
        warn(warning)
    say(f"The full report is {study.reports / 'index.html'}")
    if empty := [cell for cell in finished.manifest.cells if not cell.finals]:
        errors = [finished.records[trial].error for trial in empty[0].trials]
        cause = next(filter(None, errors), "every trial diverged; lower its rate under sweep.space")
        names = ", ".join(dict.fromkeys(f"{cell.name} on {cell.dataset}" for cell in empty))
        raise StageError(f"no good trial for {names}: {cause}")
