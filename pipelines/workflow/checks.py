"""Refuses bad settings before any work starts."""

from wauc.data.cost_tables import read_cost_table
from wauc.data.costs import read_cost_set
from wauc.data.dataset import Dataset
from wauc.decisions.cost_table import BALANCED, ERRORS
from wauc.decisions.costs import FROM_DATA, per_row_costs
from wauc.decisions.naming import actions_of
from wauc.errors import InputError
from wauc.settings import datasets as kinds
from wauc.settings.section import bad_setting

from ..cluster.launcher import check_local_resources
from ..data.stage import check_replaceable, find_source
from ..study.study import Study
from ..sweep.plugins import make_scheduler, make_searcher
from ..tracking.connection import tracking_uri


def check_study(study: Study, with_files: bool) -> None:
    """A new study may name files that the user has yet to put in place, so those checks can wait."""
    for name, settings in study.datasets.items():
        study.champion_address(name)
        if with_files:
            find_source(study, name)
            study.backbone(name)
            check_replaceable(study.prepared(name))
        for spec in study.params.study.costs:
            try:
                _check_costs(study, spec, name, settings)
            except InputError as error:
                if with_files or "does not exist" not in str(error):
                    raise bad_setting("study.costs", error) from None
        for candidate in study.candidates(name, with_files):
            try:
                candidate.model((3, 32, 32) if settings.has_images else (1,))
            except InputError as error:
                raise bad_setting("train.model", f"on {name}, {error}") from None
    tracking_uri(study)
    if with_files:
        check_local_resources(study.params.sweep)
        make_searcher(study.params.sweep)
        make_scheduler(study.params.sweep, candidate.options.epochs)


def check_classes(study: Study, name: str, data: Dataset) -> None:
    from wauc.sweep.candidates import require_classes

    require_classes(study.params, name, study.candidates(name), data.classes)


def try_own_methods(study: Study) -> None:
    from wauc.sweep.rehearsal import rehearse

    for candidate in {it.name: it for name in study.datasets for it in study.candidates(name)}.values():
        try:
            rehearse(candidate)
        except InputError as error:
            raise bad_setting("study.methods", error) from None


def _check_costs(study: Study, spec: str, name: str, settings: kinds.DatasetSettings) -> None:
    if spec == FROM_DATA:
        if not isinstance(settings, kinds.JaneStreet):
            raise InputError(f"{FROM_DATA} suits only Jane Street data, not {name}. Give a distribution or amounts")
    elif spec in (ERRORS, BALANCED):
        return
    elif table := read_cost_table(spec, study.locate(spec)):
        actions_of(table).limits(study.params.study.capacity)
        if table.columns and not isinstance(settings, kinds.TableSettings):
            raise InputError(
                f"the cost table names the column {table.columns[0]!r}, and {name} is not a table of yours"
            )
    elif per_row_costs(spec):
        if not isinstance(settings, kinds.TableSettings):
            raise InputError(f"{spec!r} names a column, and {name} is not a table of yours")
    else:
        read_cost_set(spec, study.locate(spec))
