"""What a study's page, Markdown, LaTeX and terminal show. One small sweep of synthetic claims serves every test."""

import csv
import html
import io
import re
from dataclasses import replace

import pytest
from plots import without_plots

from samples import claims_frame
from wauc.comparison.intervals import Interval
from wauc.comparison.measuring import measure
from wauc.decisions.capacity import parse_limits
from wauc.report.purpose import Purpose
from wauc.report.tables.grids import Grid
from wauc.report.tables.latex import latex_tables
from wauc.report.tables.methods import comparison_grids
from wauc.report.tables.published import published_for
from wauc.report.tables.ranks import rank_grids
from wauc.report.tables.results import results_csv
from wauc.report.terminal import print_summary
from wauc.report.words.study_verdict import study_verdict
from wauc.settings.schema import ReportSection
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.local import run_in_threads
from wauc_pipelines.analyses import robustness
from wauc_pipelines.analyses.stage import analyse, listed_analyses
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.records.manifest import read_comparisons, write_manifest
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.report import stage
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study
from wauc_pipelines.workflow.dvc_inputs import report_settings, sweep_settings

pytestmark = pytest.mark.slow

UNIFORM, MONEY = "uniform(0.5,1)", "miss=200..600,alarm=50"
LABEL = "<b>50%</b> & _ours_"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, datasets = tmp_path_factory.mktemp("report"), {}
    for seed in (1, 2):
        claims_frame(1500, seed).to_csv(folder / f"{seed}.csv", index=False)
        datasets[f"claims-{seed}"] = {"path": f"{seed}.csv", "label": "fraud"}
    section = {"datasets": list(datasets), "methods": ["anchored", "wauc-gau", "bce", "ce"], "costs": [UNIFORM, MONEY]}
    settings = {
        "study": section | {"seeds": 2, "analyses": ["robustness"]},
        "train": {"model": "linear", "epochs": 3},
        "sweep": {"trials": 1, "space": {"all": {"lr": 0.1}, "wauc-gau": {"anchor": 0}}},
        "datasets": datasets,
        "recipes": {"anchored": {"method": "wauc-gau", "space": {"anchor": 1}, "label": LABEL, "group": "Ours"}},
    }
    study = Study.from_settings(folder, settings)
    for name in datasets:
        prepare(study, name)
    run_in_threads(Dispatcher(plan := plan_study(study, FileStore(study.storage))))
    write_manifest(study, plan.comparisons())
    return study


@pytest.fixture(scope="module")
def measured(study):
    """By dataset and then costs."""
    return list(map(measure, read_comparisons(study)))


def files_of(comparisons, analyses=()):
    """The report's files, without the plots, which take most of its time."""
    with without_plots():
        return stage.report_files(comparisons, list(analyses))


@pytest.fixture(scope="module")
def files(measured):
    """Of the whole study."""
    return files_of(measured)


def with_params(comparison, **changes):
    return replace(comparison, params=comparison.params.model_copy(update=changes))


def as_cifar(comparison, name="birds", images=14_886, **settings):
    """The comparison, as if its rows were so many of CIFAR-10."""
    section = comparison.params.study.model_copy(update={"datasets": [name]})
    datasets = {name: {"kind": "cifar10", "positive": [2]} | settings}
    counts = {split: {"rows": images // 3, "positives": 1} for split in ("train", "val", "test")}
    changed = with_params(comparison, study=section, datasets=datasets)
    return replace(changed, dataset=name, data=replace(comparison.data, counts=counts))


def texts(grid):
    return [[entry.text for entry in row] for row in grid.rows]


def test_a_study_of_methods_opens_on_its_table_and_bold_is_the_best_in_every_format(files):
    page, rows = files["index.html"], list(csv.DictReader(io.StringIO(files["results.csv"])))
    assert 'class="card"' not in page
    assert "predict" not in re.sub(r"data:image[^\"]+", "", page)
    assert page.index("<table") < page.index("<h2")
    best = set()
    for dataset in ("claims-1", "claims-2"):
        of_table = [row for row in rows if (row["dataset"], row["costs"]) == (dataset, UNIFORM)]
        for metric, choose in (("wauc", max), ("cost", min), ("auc", max)):
            best.add(f"{choose(float(row[metric]) for row in of_table):.4f}")
    tables = page.split("<table")[1], files["tables.md"].split("## ")[1], files["tables.tex"].split("{tabular}")[1]
    for table, bold in zip(tables, (r'place1">([\d.]+)', r"\*\*([\d.]+)\*\*", r"textbf\{([\d.]+)"), strict=True):
        assert set(re.findall(bold, table)) == best
        assert table.count("†" if "textbf" not in table else "dagger") >= 2
        assert {len(decimals) for decimals in re.findall(r"[ >{*]\d\.(\d{2,})", table)} == {4}


def test_rows_have_their_labels_and_groups_which_rerun_only_the_report(study, measured, files):
    uniform, money = comparison_grids(measured, Purpose.METHODS)
    assert [row[:2] for row in texts(uniform)] == [
        ["Common", "CE (linear)"],
        ["", "BCE (linear)"],
        ["WAUC", "WAUC-Gau (literal, linear)"],
        ["Ours", f"{LABEL} (anchored, linear)"],
    ]
    assert uniform.spans == [("", 2), ("claims-1", 3), ("claims-2", 3)]
    assert (uniform.header[2:5], money.header[2]) == (["WAUC ↑", "cost ↓", "AUC ↑"], "savings ↑")
    assert (LABEL in files["index.html"], html.escape(LABEL) in files["index.html"]) == (False, True)
    assert r"50\%\textless{}/b\textgreater{} \& \_ours\_" in files["tables.tex"]

    recipes = {"anchored": study.params.recipes["anchored"].model_copy(update={"label": "Other", "group": None})}
    other = replace(study, params=study.params.model_copy(update={"recipes": recipes}))
    assert sweep_settings(other) == sweep_settings(study)
    assert report_settings(other) != report_settings(study)


@pytest.mark.parametrize("is_decision", [False, True])
def test_a_saving_has_one_figure(measured, capsys, is_decision):
    comparisons = [measured[1]] if is_decision else [measured[1], measured[3]]
    row = comparisons[0].winner.row
    deployed = f"{row['deployed_saved']:.1%}"
    over_seeds = f"{row['savings']:.1%}"
    shown, other = (deployed, over_seeds) if is_decision else (over_seeds, deployed)
    files = files_of(comparisons)
    print_summary(comparisons)
    for text in (files["index.html"], files["tables.md"], files["tables.tex"].replace("\\%", "%")):
        (winners_row, *_) = (line for line in text.splitlines() if re.search("†|dagger", line) and "%" in line)
        assert (shown in winners_row, other in winners_row) == (True, False)
    assert f"saves {shown}" in files["index.html"]
    assert f"†{shown}" in capsys.readouterr().out
    assert ('class="card"' in files["index.html"]) == is_decision


def test_the_terminal_gets_a_table_for_each_cost_and_three_sentences(measured, capsys):
    print_summary(measured)
    printed = capsys.readouterr().out
    assert len(re.findall(r"^ method ", printed, re.MULTILINE)) == 2
    assert len(re.findall(r"\.(?: |$)", printed.strip().splitlines()[-1])) == 3


def test_the_terminal_still_hears_what_makes_a_result_unsafe(measured, capsys):
    comparison = measure(measured[1])
    comparison.winner.carried = 0.6
    print_summary([comparison, measured[3]])
    assert "A few rows carry this result" in capsys.readouterr().err


def test_published_figures_stand_under_the_papers_own_methods(measured):
    (grid,) = comparison_grids([as_cifar(measured[0])], Purpose.METHODS)
    labels = [row[1].split(" (")[0] for row in texts(grid)]
    assert labels == ["CE", "BCE", "published", "WAUC-Gau", "published", LABEL]
    # Table 5, for the first subset of CIFAR-10.
    assert [row[2:] for row in texts(grid) if row[1] == "published"] == [
        ["0.524", "0.078", "0.776"],
        ["0.642", "0.065", "0.790"],
    ]
    assert "Table 5 of Shao" in grid.note
    assert "Not like for like: here we use the linear model, 3 epochs, AdamW." in grid.note
    assert r"\textit{0.642} & \textit{0.065}" in latex_tables("mine", [grid])


def test_nothing_is_published_for_other_data_or_costs(measured):
    uniform, cifar = measured[0], as_cifar(measured[0])
    section = uniform.params.study.model_copy(update={"datasets": ["cifar10-lt-1"]})
    same_name = with_params(uniform, study=section, datasets={"cifar10-lt-1": {"path": "1.csv", "label": "fraud"}})
    others = [
        replace(same_name, dataset="cifar10-lt-1", data=cifar.data),
        as_cifar(uniform, "cifar10-lt-1", positive=[4]),
        as_cifar(uniform, images=900),
        as_cifar(measured[1]),
        replace(cifar, data=replace(cifar.data, synthetic=True)),
        replace(cifar, costs=replace(cifar.costs, limits=tuple(parse_limits("5%")))),
        replace(cifar, results=[result for result in cifar.results if result.name in ("ce", "anchored")]),
    ]
    assert [published_for(other) for other in others] == [None] * len(others)
    assert published_for(replace(cifar, costs=replace(cifar.costs, spec="Uniform(.5, 1)")))


def test_a_method_that_beats_the_winner_is_no_worse_than_it(measured):
    comparisons = [measure(comparison) for comparison in measured[:2]]
    for comparison in comparisons:
        for result in comparison.results:
            ends = {"ce": (-2, -1), "bce": (1, 2)}.get(result.name, (-1, 1))
            result.intervals["vs_winner"] = Interval(sum(ends) / 2, *ends)
    counts = {row[0]: row[3] for row in texts(rank_grids(comparisons)[0])}
    assert counts == {"CE": "2 of 2", "BCE": "0 of 2", "WAUC-Gau": "2 of 2", LABEL: "2 of 2"}


def test_a_study_by_auc_leads_with_it_and_ranks_only_methods_that_met(measured):
    section = measured[0].params.study.model_copy(update={"select_by": "auc"})
    by_auc = [with_params(comparison, study=section) for comparison in measured]
    loser = next(result for result in by_auc[2].results if not result.winner)
    comparisons = [by_auc[0], replace(by_auc[2], results=[by_auc[2].winner, loser])]
    grids = comparison_grids(comparisons, Purpose.METHODS)
    assert [(grid.header[2], len(grid.rows)) for grid in grids] == [("AUC ↑", 4), ("AUC ↑", 2)]
    assert all("an AUC of" in sentence for sentence in study_verdict(comparisons))
    rows = list(csv.DictReader(io.StringIO(results_csv(comparisons))))
    ranks = [float(row["mean_rank"]) for row in sorted(rows[:4], key=lambda row: -float(row["auc"]))]
    assert ranks == sorted(ranks)
    assert sum(float(row["mean_rank"]) for row in rows[4:]) == 3


def test_the_metrics_that_were_asked_for_are_the_columns(measured):
    section = ReportSection(metrics=["auc", "savings"])
    asked = [with_params(comparison, report=section) for comparison in measured[::2]]
    assert comparison_grids(asked, Purpose.METHODS)[0].header[2:] == ["AUC ↑", "savings ↑"] * 2


def test_long_latex_tables_go_on_and_each_has_its_own_label():
    grids = [Grid.of_text(f"Costs {spec}", ["a", "b"], [["x", "1"]] * 50) for spec in ("0.5", ".5")]
    text = latex_tables("mine", grids)
    assert len(set(re.findall(r"label\{([\w:-]+)\}", text))) == 4
    assert text.count("x & 1") == 100


def test_an_analysis_is_computed_once_for_its_stage_and_the_report(study, measured, monkeypatch):
    calls, compute = [], robustness.robustness
    monkeypatch.setattr(robustness, "robustness", lambda comparisons: calls.append(1) or compute(comparisons[:1]))
    analyse(study, "robustness")
    files = files_of(measured[:1], listed_analyses(study))
    assert len(calls) == 1
    assert all("Robustness on claims-1" in files[name] for name in ("index.html", "tables.md", "tables.tex"))
    assert [name for name in files if name.startswith("paper/robustness-")]

    # Other results are not served from before, and a failure leaves the report standing.
    write_manifest(study, read_comparisons(study), pass_id="again")
    monkeypatch.setattr(robustness, "robustness", lambda _: 1 / 0)
    assert "This analysis failed" in files_of(measured[:1], listed_analyses(study))["index.html"]
    with pytest.raises(ZeroDivisionError):
        analyse(study, "robustness")
