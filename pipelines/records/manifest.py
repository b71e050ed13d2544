"""sweep.json, the manifest: which records make up each result, and what validation chose."""

from typing import Any

from wauc.common.files import read_json, to_json, write_atomically
from wauc.common.messages import StageError
from wauc.comparison.comparison import Comparison, group_results
from wauc.comparison.record import Record
from wauc.comparison.result import Result
from wauc.data.dataset import Dataset
from wauc.decisions.costs import Costs
from wauc.decisions.metrics import PAUC
from wauc.errors import InputError
from wauc.settings.schema import Params

from ..data.stage import open_prepared
from ..study.study import Study
from .sharing import restore_shared
from .store import FileStore

FORMAT = 4
_IF_UNREADABLE = "Run `dvc repro`, or `wauc sweep`. For a sweep that has not ended, there is `wauc report --partial`"


def write_manifest(study: Study, comparisons: list[Comparison], pass_id: str = "") -> None:
    """Writes sweep.json. `pass_id` differs once a report has asked for another pass, so DVC runs that report again."""
    datasets = {comparison.dataset: comparison.data for comparison in comparisons}
    inputs = {}
    for name, data in datasets.items():
        all_costs = [comparison.costs for comparison in comparisons if comparison.dataset == name]
        inputs[name] = _identify_inputs(data, all_costs)
    manifest = {
        "inputs": inputs,
        "select_by": study.params.study.select_by,
        # The bound of a partial AUC that chose the epochs. Otherwise the bound is the report's affair.
        "max_fpr": study.params.study.max_fpr if study.params.study.select_by == PAUC else None,
        "cells": [result.to_json() for comparison in comparisons for result in comparison.results],
        "pass_id": pass_id,
        "time_budget": study.params.sweep.time_budget,
    }
    write_atomically(study.manifest, to_json(FORMAT, manifest))


def read_comparisons(study: Study) -> list[Comparison]:
    """The comparisons of the study's last sweep, not yet measured on the test rows."""
    manifest = read_json(study.manifest, FORMAT, _IF_UNREADABLE)
    store = FileStore(study.storage)
    restore_shared(study, store)
    inputs = open_prepared(study)
    for name, (data, all_costs) in inputs.items():
        if manifest["inputs"].get(name) != _identify_inputs(data, all_costs):
            raise InputError(f"the data or the costs of {name} have changed since the sweep. Run `dvc repro`")
    results = [Result(**stored) for stored in manifest["cells"]]
    records = _read_records(store, results)
    return group_results(_params_as_swept(study.params, manifest), inputs, results, store, records)


def _identify_inputs(data: Dataset, all_costs: list[Costs]) -> dict[str, Any]:
    return {"fingerprint": data.fingerprint, "costs": {costs.spec: costs.key for costs in all_costs}}


def _read_records(store: FileStore, results: list[Result]) -> dict[str, Record]:
    trials = dict.fromkeys(trial for result in results for trial in result.trials)
    records = {}
    for trial in trials:
        record = store.record(trial)
        if record is None:
            raise StageError(f"{store.location} has no record of trial {trial}. Run `dvc repro` to redo it")
        records[trial] = record
    return records


def _params_as_swept(params: Params, manifest: dict[str, Any]) -> Params:
    """The settings with the manifest's: the report speaks of the sweep as it ran, even if params.yaml has changed."""
    max_fpr = manifest.get("max_fpr") or params.study.max_fpr
    study = params.study.model_copy(update={"select_by": manifest["select_by"], "max_fpr": max_fpr})
    sweep = params.sweep.model_copy(update={"time_budget": manifest.get("time_budget")})
    return params.model_copy(update={"study": study, "sweep": sweep})
