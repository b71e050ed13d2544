import re
from types import SimpleNamespace

from wauc.comparison.result import Result
from wauc.costs import cost_set
from wauc.decisions.costs import Costs
from wauc.report.latex import latex_tables
from wauc.settings.schema import ReportSection


def comparison(spec, dataset="claims", metrics=("wauc", "cost")):
    costs = Costs(spec, cost_set(spec))
    results = [Result.unsearched(name, name, dataset, costs, "auto") for name in ("wauc-gau", "ce", "gbdt")]
    for result, figure in zip(results, (0.12341, 0.12344, 0.2), strict=True):
        result.row = dict.fromkeys(("wauc", "cost", "auc", "loss"), figure) | {"form": "", "cost_sd": 0.01}
        result.by_seed = [{}]
    about = {"title": f"{dataset}, costs {spec}", "label": dataset, "partial": ""}
    about["params"] = SimpleNamespace(study=SimpleNamespace(name="mine"), report=ReportSection(metrics=list(metrics)))
    return SimpleNamespace(costs=costs, results=results, measured=results, **about)


def test_latex_tables_have_their_own_labels_and_tell_close_figures_apart():
    text = latex_tables([comparison("0.5"), comparison(".5")], [])
    assert len(set(re.findall(r"label\{([\w:-]+)\}", text))) == 3
    assert r"WAUC & wauc-gau & 0.12341 & \textbf{0.12341} {\scriptsize $\pm$ 0.01000}" in text
    assert r"Log-loss & ce & \underline{0.12344} & \underline{0.12344}" in text
    assert text.index("Log-loss &") < text.index("WAUC & wauc-gau") < text.index("Trees &")
    assert r"wauc-gau & 1.0 & 0 of 2" in text


def test_datasets_stand_side_by_side_with_the_metrics_that_were_asked_for():
    text = latex_tables([comparison("0.5", name, ["auc", "cost"]) for name in "abcdef"], [])
    assert r" &  & \multicolumn{2}{c}{d} & \multicolumn{2}{c}{e} & \multicolumn{2}{c}{f} \\" in text
    assert text.count(r"& AUC $\uparrow$ & cost $\downarrow$") == 6
    assert "WAUC $" not in text
