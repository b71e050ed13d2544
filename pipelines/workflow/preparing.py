"""The `prepare` stage with its champions. DVC does not watch the registry, so it is asked only when this stage runs."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wauc.common.credentials import redact
from wauc.common.files import scratch_folder
from wauc.common.messages import say
from wauc.data.dataset import Dataset
from wauc.errors import InputError

from ..data.champions import read_record
from ..data.stage import find_source, source_digest
from ..study.study import Study
from ..tracking.champions import fetch_again, fetch_champions
from . import clustered


def prepare(study: Study, name: str) -> Dataset:
    """A champion that the user did not name never stops a study: the data is then prepared without it."""
    if name not in study.datasets:
        raise InputError(f"{name!r} is not in study.datasets, which has: {', '.join(study.datasets)}")
    with scratch_folder() as scratch:
        champions = fetch_champions(study, name, scratch)
        try:
            data = clustered.prepare(replace(study, champions=champions), name)
        except InputError as error:
            if champions is None or champions.is_named or not champions.folders:
                raise
            if again := _prepare_as_before(study, name, scratch):
                return again
            # If the fault is not the champion's, it comes again.
            champions = replace(champions, problem=redact(str(error)), folders=[])
            data = clustered.prepare(replace(study, champions=champions), name)
    if champions and champions.problem:
        say(f"{name} is prepared without a champion, so the alias will stay where it is: {champions.problem}.")
    return data


def _prepare_as_before(study: Study, name: str, scratch: Path) -> Dataset | None:
    """Prepares an unchanged table against the champions that it had, if it had any.

    Once the study's winner has the alias, no row is new to the holder. Dropping the champion then would change the
    folds, and so train everything again.
    """
    with suppress(InputError):
        earlier = read_record(study.prepared(name))
        if earlier and earlier.holders and not (earlier.problem or earlier.is_named):
            if Dataset.open(study.prepared(name)).source_digest == source_digest(find_source(study, name)):
                return clustered.prepare(replace(study, champions=fetch_again(study, earlier, scratch)), name)
    return None


def check_champions(study: Study) -> None:
    """Refuses an address at which the store has no model of wauc's."""
    for name in filter(study.champion_address, study.datasets):
        with scratch_folder() as scratch:
            fetch_champions(study, name, scratch)
