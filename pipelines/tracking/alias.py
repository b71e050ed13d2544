"""Decides whether a winner takes the alias. It does so only from a version that it has beaten, or when told to."""

from typing import TYPE_CHECKING

from wauc.comparison.comparison import Comparison

from ..data.champions import read_record
from ..study.champions import ALIAS, NONE, Champions
from ..study.study import Study
from . import tags
from .registry import Registry, as_version

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

# The usual reason for an alias to stay, and the only one that is no cause for a warning.
LOST = "it does not beat the champion"


def registered_name(study: Study, comparison: Comparison) -> str:
    """The name that a comparison's winner is registered under."""
    names_by_costs = study.registered_names(comparison.dataset)
    return names_by_costs[comparison.costs.spec]


def why_alias_stays(registry: Registry, study: Study, comparison: Comparison, key: str) -> str:
    """The reason why the comparison's winner does not get the alias, or an empty text if it does.

    `key` is the key of the winner's logged model.
    """
    assert comparison.winner is not None
    name = registered_name(study, comparison)
    named_champion = study.named_champion(comparison.dataset)
    holder = registry.holder(name)
    if named_champion == NONE:
        return ""
    if holder is not None and _has_key(registry, holder, key):
        # The winner has the alias already.
        return ""

    # None if there was no champion to compare with.
    beats_champion = comparison.winner.row.get("beats_champion")
    if beats_champion is not None and not beats_champion:
        return LOST

    champions = read_record(comparison.data.folder)
    if champions is None:
        # A folder is the one champion that leaves no record.
        champions = Champions(is_named=bool(named_champion))
    earlier_holder = champions.holders.get(name)
    if beats_champion and champions.is_named and earlier_holder is None:
        # The user chose a champion other than the alias's holder, and that comparison decides.
        return ""

    if holder is None:
        # With no other version, the store was lost or is a clone's, and starts afresh.
        if earlier_holder is not None and _has_other_versions(registry, name, key):
            return f"it was taken from version {earlier_holder.number} after the data was prepared"
        return ""
    if earlier_holder != as_version(holder):
        return (
            f"version {holder.version} has it, and was not the champion when the data was prepared. "
            "To compare with that version, run `dvc repro --force`"
        )
    if not beats_champion:
        return f"there was no comparison with version {holder.version}, as {champions.problem}"
    return ""


def staying_note(name: str, reason: str) -> str:
    """The warning for a winner that was not compared with the holder of its alias."""
    return (
        f"the alias `{ALIAS}` of {name} stays where it is: {reason}. "
        f"To move it unchecked, give `--champion {NONE}`, or set `tracking.champion: {NONE}` for one run"
    )


def _has_other_versions(registry: Registry, name: str, key: str) -> bool:
    """Whether any model but the one with this key is registered under the name."""
    return any(not _has_key(registry, version, key) for version in registry.versions(name))


def _has_key(registry: Registry, version: "ModelVersion", key: str) -> bool:
    """Whether a registered version is the logged model with this key."""
    model_id = str(version.source).removeprefix("models:/")
    if not model_id.startswith("m-"):
        return False
    logged = registry.logged_model(model_id)
    return logged is not None and logged.tags.get(tags.KEY) == key
