"""sweep.json, the manifest: which records make up each result, and what validation chose."""

from typing import Any

from wauc.common.files import read_json, to_json, write_atomically
from wauc.common.messages import StageError
from wauc.comparison.comparison import Comparison, group_results
from wauc.comparison.result import Result
from wauc.data.dataset import Dataset
from wauc.decisions.costs import Costs
from wauc.errors import InputError

from ..data.stage import open_prepared
from ..study.study import Study
from .sharing import restore_shared
from .store import FileStore

FORMAT = 3


def write_manifest(study: Study, comparisons: list[Comparison], pass_id: str = "") -> None:
    """`pass_id` differs when a report has asked for another pass, so that DVC runs that report again."""
    inputs = {}
    for name, data in {comparison.dataset: comparison.data for comparison in comparisons}.items():
        inputs[name] = _describe(data, [comparison.costs for comparison in comparisons if comparison.dataset == name])
    manifest = {
        "inputs": inputs,
        "select_by": study.params.study.select_by,
        "cells": [result.to_json() for comparison in comparisons for result in comparison.results],
        "pass_id": pass_id,
        "time_budget": study.params.sweep.time_budget,
    }
    write_atomically(study.manifest, to_json(FORMAT, manifest))


def read_comparisons(study: Study) -> list[Comparison]:
    remedy = "Run `dvc repro`, or `wauc sweep`. For a sweep that has not ended, there is `wauc report --partial`"
    manifest, store = read_json(study.manifest, FORMAT, remedy), FileStore(study.storage)
    restore_shared(study, store)
    inputs, results, records = open_prepared(study), [Result(**stored) for stored in manifest["cells"]], {}
    for name, (data, costs) in inputs.items():
        if manifest["inputs"].get(name) != _describe(data, costs):
            raise InputError(f"the data or the costs of {name} have changed since the sweep. Run `dvc repro`")
    for trial in dict.fromkeys(trial for result in results for trial in result.trials):
        if (record := store.record(trial)) is None:
            raise StageError(f"{store.location} has no record of trial {trial}. Run `dvc repro` to redo it")
        records[trial] = record
    # The report speaks of the sweep as it ran, even if params.yaml has changed since.
    section = study.params.study.model_copy(update={"select_by": manifest["select_by"]})
    sweep = study.params.sweep.model_copy(update={"time_budget": manifest.get("time_budget")})
    params = study.params.model_copy(update={"study": section, "sweep": sweep})
    return group_results(params, inputs, results, store, records)


def _describe(data: Dataset, resolved: list[Costs]) -> dict[str, Any]:
    return {"fingerprint": data.fingerprint, "costs": {costs.spec: costs.key for costs in resolved}}
