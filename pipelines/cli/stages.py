"""The commands that make a study and run its stages."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wauc.common.files import is_file
from wauc.common.messages import say, warn

from .app import AsJson, Assignments, CapacityOption, InProcess, OtherCosts, StudyFolder, app, option

if TYPE_CHECKING:
    from ..study.study import Study

_PRESET_HELP = (
    "quickstart, cifar-lt, cifar-frozen, jane-street, auc-max, auc-max-deep, sensitivity, own-data or own-images."
)


def _open(folder: Path) -> "Study":
    """Opens the study for a command that must clean up when it is stopped."""
    from ..common.interrupts import stop_on_signals, stop_with_dvc
    from ..study.study import Study

    stop_on_signals()
    stop_with_dvc()
    return Study.open(folder)


def _open_for_stage(folder: Path) -> "Study":
    """Opens the study for a command that writes a stage's outputs."""
    from ..study.migration import require_upgraded

    require_upgraded(folder)
    return _open(folder)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str, typer.Option(help=_PRESET_HELP)] = "quickstart",
    assignments: Assignments = None,
) -> None:
    """Start a study, in which `dvc repro` does the rest."""
    from ..study.scaffold import parse_assignments
    from ..sweep.counting import describe_size
    from ..workflow.creation import new_study

    study = new_study(folder, preset, parse_assignments(assignments or []))
    say(f"Made a study in {folder}. Run `dvc repro` there; its settings are in params.yaml.")
    say(f"{describe_size(study, with_files=False)} `wauc sweep --dry-run` there estimates their time.")


@app.command()
def check(study: StudyFolder = Path()) -> None:
    """Validate params.yaml. It also tries your own methods and metrics, and tells DVC what each stage depends on."""
    from ..workflow.checks import check_study, rehearse_user_methods, rehearse_user_metrics
    from ..workflow.dvc_inputs import write_inputs
    from ..workflow.preparing import check_champions
    from ..workflow.upstream import require_upstream

    opened = _open_for_stage(study)
    require_upstream(opened)
    check_study(opened, with_files=True)
    check_champions(opened)
    rehearse_user_methods(opened)
    rehearse_user_metrics(opened)
    write_inputs(opened)


@app.command()
def upgrade(study: StudyFolder = Path()) -> None:
    """Give a study of wauc 0.1 the present dvc.yaml. Its trials and runs stay."""
    from ..workflow import upgrading

    upgrading.upgrade(_open(study))


@app.command()
def prepare(datasets: Annotated[list[str] | None, typer.Argument()] = None, study: StudyFolder = Path()) -> None:
    """Read, split and encode the named datasets, or all."""
    from ..data.stage import describe
    from ..workflow import preparing

    opened = _open_for_stage(study)
    for name in datasets or opened.datasets:
        describe(name, preparing.prepare(opened, name))


@app.command()
def sweep(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the trials, and estimate their time.")] = False,
    in_process: InProcess = False,
    study: StudyFolder = Path(),
) -> None:
    """Tune every method on Ray, and log each trial to MLflow."""
    opened = _open_for_stage(study)
    from ..workflow import running

    if dry_run:
        for line in running.estimate(opened):
            print(line, flush=True)
    else:
        running.sweep(opened, in_process)


@app.command()
def status(as_json: AsJson = False, study: StudyFolder = Path()) -> None:
    """Show how far the sweep is, and each method's best trial."""
    from ..records.status import describe_status, read_status
    from ..study.study import Study

    progress = read_status(Study.open(study))
    print(json.dumps(progress) if as_json else describe_status(progress))


@app.command()
def report(
    partial: Annotated[bool, typer.Option("--partial", help="From the trials so far, into reports/partial.")] = False,
    study: StudyFolder = Path(),
) -> None:
    """Write the tables, plots and verdict, and export the winner."""
    opened = _open_for_stage(study)
    from ..workflow import reporting

    if partial:
        reporting.partial_report(opened)
    else:
        reporting.report(opened)


@app.command()
def analyse(name: str, study: StudyFolder = Path()) -> None:
    """Run one of the papers' analyses. NAME is convergence, rates, sensitivity, penalty-gap or robustness."""
    from ..analyses import stage

    lines = stage.analyse(_open_for_stage(study), name)
    print(*lines, sep="\n")


@app.command()
def whatif(
    costs: OtherCosts = None,
    capacity: CapacityOption = None,
    study: StudyFolder = Path(),
) -> None:
    """Redo the comparison for other costs or another capacity. It trains nothing."""
    from wauc.comparison.whatif import what_if
    from wauc.data.costs import capacity_warning
    from wauc.decisions.capacity import limits_text
    from wauc.report.tables.actions import decision_details
    from wauc.report.terminal import print_tables

    from ..records.manifest import read_comparisons

    opened = _open(study)
    costs = costs or opened.params.study.costs[0]
    # A file of costs may be named from here, or from the study.
    costs_file = Path(costs) if is_file(Path(costs)) else opened.locate(costs)
    limits = limits_text(capacity) or opened.params.study.capacity
    comparisons = list(what_if(read_comparisons(opened), costs, costs_file, limits))
    say(f"Costs: {comparisons[0].costs.describe()}")
    for comparison in comparisons:
        warning = capacity_warning(comparison.data, comparison.costs)
        if warning:
            warn(warning)
    details = []
    for comparison in comparisons:
        if comparison.winner and (comparison.costs.limits or comparison.costs.actions.reported):
            details += list(decision_details(comparison, comparison.winner).values())
    print_tables(comparisons, details)


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000, study: StudyFolder = Path()) -> None:
    """Serve the study's MLflow UI, on this machine only."""
    from ..study.study import Study
    from ..tracking.ui import serve
    from ..workflow.reporting import restore_runs

    opened = Study.open(study)
    restore_runs(opened)
    serve(opened, port)


@app.command()
def node(
    join: Annotated[str | None, option("HOST:PORT", "The head. Without it, be the head.")] = None,
    ip: Annotated[str, typer.Option(help="This node's address, as the others reach it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The head's port.")] = 6379,
    cpus: Annotated[int | None, typer.Option(min=0, help="Default: those that this process may use.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="Default: those that it can see.")] = None,
    jobs_port: Annotated[int | None, typer.Option(help="Serve `ray job submit` here, on loopback.")] = None,
    autoscaling_config: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="For a head: Ray's YAML of the nodes to add.")
    ] = None,
) -> None:
    """Run a node of a Ray cluster. It has token authentication, and no telemetry."""
    from ..cluster.node import run_node

    run_node(join, ip, port, cpus, gpus, jobs_port, autoscaling_config)


@app.command()
def wait(
    nodes: Annotated[int, typer.Option(min=1, help="The head counts too.")],
    seconds: Annotated[float, typer.Option(min=0, help="Fail after this long.")] = 600,
    study: StudyFolder = Path(),
) -> None:
    """Wait until the study's cluster has this many nodes."""
    from ..cluster.launcher import wait_for_nodes

    wait_for_nodes(_open(study).params.sweep, nodes, seconds)


@app.command()
def synthesize(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    layout: Annotated[str, typer.Option(help="2020-csv, 2020-parquet or 2024.")] = "2024",
    rows: int = 60_000,
    days: int = 120,
    features: Annotated[int | None, typer.Option(help="Default: as many as the real files have.")] = None,
) -> None:
    """Write synthetic files in a Jane Street layout."""
    from ..data import synthetic

    written = synthetic.synthesize(folder, layout, rows, days, features)
    say(f"Wrote {written}. Reports will call it synthetic.")
