"""Refuses bad settings before any work starts."""

from typing import TYPE_CHECKING

from wauc.comparison.study_metrics import import_user_metrics, metrics_for, study_metrics
from wauc.data.cost_tables import read_cost_table
from wauc.data.costs import read_cost_set
from wauc.data.dataset import Dataset
from wauc.decisions.cost_table import BALANCED, ERRORS
from wauc.decisions.costs import FROM_DATA, per_row_costs
from wauc.decisions.naming import actions_of
from wauc.errors import InputError, MissingFileError
from wauc.settings.datasets import JaneStreet, TableSettings
from wauc.settings.section import bad_setting

from ..cluster.launcher import check_local_resources
from ..data.stage import check_replaceable, find_source
from ..study.study import Study
from ..sweep.plugins import make_scheduler, make_searcher
from ..tracking.connection import tracking_uri

if TYPE_CHECKING:
    from wauc.sweep.candidates import Candidate

# The shapes of one row with which a model is tried, before the data's real shape is known.
_IMAGE_SHAPE = (3, 32, 32)
_TABLE_SHAPE = (1,)


def check_study(study: Study, with_files: bool) -> None:
    """Refuses settings that cannot work.

    A new study may name files that the user has yet to put in place, and may be meant for another machine. Without
    files, those checks wait.
    """
    for name in study.datasets:
        # Each of these calls is made only for the errors that it raises.
        study.champion_address(name)
        if with_files:
            find_source(study, name)
            study.backbone(name)
            check_replaceable(study.prepared(name))
        _check_all_costs(study, name, with_files)
        candidates = study.candidates(name, with_files)
        _check_models(study, name, candidates)
    tracking_uri(study)
    if with_files:
        import_user_metrics(study.params)
        sweep = study.params.sweep
        check_local_resources(sweep)
        make_searcher(sweep)
        # Any candidate's epochs serve to try the scheduler's arguments.
        make_scheduler(sweep, candidates[-1].options.epochs)


def check_classes(study: Study, name: str, data: Dataset) -> None:
    """Refuses methods, metrics and settings that cannot take the classes, or the weights, of a prepared dataset."""
    from wauc.sweep.candidates import require_classes

    require_classes(study.params, name, study.candidates(name), data.classes)
    study_metrics(study.params, data)


def rehearse_user_metrics(study: Study) -> None:
    """Tries the user's metrics before any data is prepared, if the costs show that there are two classes.

    The sweep and the report try them again, once the classes and the weights are known.
    """
    is_for_any_classes = study.cost_tables() or {ERRORS, BALANCED}.intersection(study.params.study.costs)
    if not is_for_any_classes:
        metrics_for(study.params, classes=2, has_weights=False)


def rehearse_user_methods(study: Study) -> None:
    """Trains each of the user's methods on one made-up batch, so that a mistake in one shows before the sweep."""
    from wauc.sweep.rehearsal import rehearse

    by_name = {candidate.name: candidate for dataset in study.datasets for candidate in study.candidates(dataset)}
    for candidate in by_name.values():
        try:
            rehearse(candidate)
        except InputError as error:
            raise bad_setting("study.methods", error) from None


def _check_models(study: Study, name: str, candidates: "list[Candidate]") -> None:
    shape = _IMAGE_SHAPE if study.datasets[name].has_images else _TABLE_SHAPE
    for candidate in candidates:
        try:
            candidate.model(shape)
        except InputError as error:
            raise bad_setting("train.model", f"on {name}, {error}") from None


def _check_all_costs(study: Study, name: str, with_files: bool) -> None:
    for spec in study.params.study.costs:
        try:
            _check_costs(study, name, spec)
        except InputError as error:
            if with_files or not isinstance(error, MissingFileError):
                raise bad_setting("study.costs", error) from None


def _check_costs(study: Study, name: str, spec: str) -> None:
    """Refuses a specification of costs that cannot be read, or that does not suit the dataset's kind."""
    settings = study.datasets[name]
    if spec in (ERRORS, BALANCED):
        return
    if spec == FROM_DATA:
        if not isinstance(settings, JaneStreet):
            raise InputError(f"{FROM_DATA} suits only Jane Street data, not {name}. Give a distribution or amounts")
        return

    is_table = isinstance(settings, TableSettings)
    cost_table = read_cost_table(spec, study.locate(spec))
    if cost_table:
        # Refuses a capacity for an action that the cost table lacks.
        actions_of(cost_table).limits(study.params.study.capacity)
        if cost_table.columns and not is_table:
            column = cost_table.columns[0]
            raise InputError(f"the cost table names the column {column!r}, and {name} is not a table of yours")
    elif per_row_costs(spec):
        if not is_table:
            raise InputError(f"{spec!r} names a column, and {name} is not a table of yours")
    else:
        read_cost_set(spec, study.locate(spec))
