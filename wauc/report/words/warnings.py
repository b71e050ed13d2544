"""The warnings that stand above a report: about its data, its baselines and its sweep."""

from ...comparison.champion import too_good_baselines
from ...comparison.comparison import Comparison, under_first_costs
from ...data.costs import capacity_warning


def report_warnings(comparisons: list[Comparison]) -> list[str]:
    """Each warning as a sentence. One that holds for a dataset is given once, whatever the number of costs."""
    by_dataset = under_first_costs(comparisons)
    warnings = []
    for comparison in by_dataset:
        if comparison.partial:
            warnings.append(f"Partial report on {comparison.dataset}, {comparison.partial}.")

    datasets = {comparison.dataset: comparison.data for comparison in comparisons}
    for name, data in datasets.items():
        if data.synthetic:
            warnings.append(f"{name} is synthetic: its figures say nothing about real data.")
        warnings += [f"{name}: {warning}." for warning in data.warnings]

    for comparison in by_dataset:
        warnings += [f"{warning}." for warning in too_good_baselines(comparison)]
        if warning := capacity_warning(comparison.data, comparison.costs):
            warnings.append(f"{comparison.dataset}: {warning}.")

    if failed := _failed_trials(comparisons):
        warnings.append(f"Failed trials: {failed}. Their methods had less than the full budget.")
    return warnings


def _failed_trials(comparisons: list[Comparison]) -> int:
    """How many trials of the searches failed. An ensemble has no search, and would count its members again."""
    results = [result for comparison in comparisons for result in comparison.results]
    return sum(result.row["failed"] for result in results if result.searched or result.heats)
