"""The sweep stage as users meet it: what is printed, and what happens after a failure."""

import shlex
from collections.abc import Iterator

from wauc.common.messages import say

from ..study.scaffold import ignore_storage
from ..study.study import Study
from .dvc_inputs import check_prepared
from .preparing import prepare
from .reporting import report

# The shell's exit status for Ctrl-C.
_INTERRUPTED = 130


def estimate(study: Study) -> Iterator[str]:
    """The lines of a dry run, each as soon as it is known. The number of trials needs no data, so it comes first."""
    from ..sweep.counting import describe_size
    from .checks import check_study

    check_study(study, with_files=True)
    yield describe_size(study, with_files=True)
    for name in study.datasets:
        if not study.prepared(name).exists():
            say(f"Preparing {name}.")
            prepare(study, name)
    from ..sweep.dry_run import dry_run

    yield from dry_run(study)


def sweep(study: Study, in_process: bool, started: float | None = None) -> None:
    """The `sweep` stage, after its checks. A time budget counts from `started`, or else from this process's start."""
    from ..sweep import stage as sweep_stage
    from .checks import check_study
    from .upstream import require_joined

    # Prepared data needs no raw files, which a clone may lack.
    is_prepared = all(study.prepared(name).exists() for name in study.datasets)
    check_study(study, with_files=not is_prepared)
    check_prepared(study)
    # A stage of the user's may have come to make the table, which does not by itself run `check` again.
    require_joined(study)
    if study.has_stages:
        ignore_storage(study)
    try:
        comparisons = sweep_stage.sweep(study, in_process, started)
    except KeyboardInterrupt:
        say("\nInterrupted. Finished trials are kept; run again to resume.")
        say(f"For a report and a model from them now: wauc report --partial --study {shlex.quote(str(study.home))}")
        raise SystemExit(_INTERRUPTED) from None
    if any(result.failed for comparison in comparisons for result in comparison.results):
        # DVC stops at this stage, so the report that explains the failure is written now.
        report(study)
