"""The `prepare` stage with its champions. DVC does not watch the registry, which is asked only when this stage runs."""

from dataclasses import replace
from pathlib import Path

from wauc.common.credentials import redact
from wauc.common.files import scratch_folder
from wauc.common.messages import say
from wauc.data.dataset import Dataset
from wauc.errors import InputError

from ..data.champions import read_record
from ..data.stage import find_source, source_digest
from ..study.champions import Champions
from ..study.study import Study
from ..tracking.champions import fetch_again, fetch_champions
from . import clustered


def prepare(study: Study, name: str) -> Dataset:
    """Prepares a dataset, against any champions from MLflow.

    A champion that the user did not name never stops a study: the data is then prepared without that champion.
    """
    if name not in study.datasets:
        raise InputError(f"{name!r} is not in study.datasets, which has: {', '.join(study.datasets)}")
    with scratch_folder() as scratch:
        champions = fetch_champions(study, name, scratch)
        try:
            data = _prepare_against(champions, study, name)
        except InputError as error:
            if champions is None or champions.is_named or not champions.folders:
                raise
            as_before = _prepare_as_before(study, name, scratch)
            if as_before:
                return as_before
            # If the fault is not the champion's, the same error comes again.
            champions = replace(champions, problem=redact(str(error)), folders=[])
            data = _prepare_against(champions, study, name)
    if champions and champions.problem:
        say(f"{name} is prepared without a champion, so the alias will stay where it is: {champions.problem}.")
    return data


def check_champions(study: Study) -> None:
    """Refuses a champion's address at which the tracking store has no model of wauc's."""
    for name in study.datasets:
        if study.champion_address(name):
            with scratch_folder() as scratch:
                fetch_champions(study, name, scratch)


def _prepare_against(champions: Champions | None, study: Study, name: str) -> Dataset:
    return clustered.prepare(replace(study, champions=champions), name)


def _prepare_as_before(study: Study, name: str, scratch: Path) -> Dataset | None:
    """Prepares an unchanged table against the champions that it had before. None if that cannot be done.

    Once the study's winner has the alias, no row is new to the holder. Dropping the champion then would change the
    folds, and so train everything again.
    """
    try:
        earlier = read_record(study.prepared(name))
        if not earlier or not earlier.holders or earlier.problem or earlier.is_named:
            return None
        if Dataset.open(study.prepared(name)).source_digest != source_digest(find_source(study, name)):
            return None
        return _prepare_against(fetch_again(study, earlier, scratch), study, name)
    except InputError:
        return None
