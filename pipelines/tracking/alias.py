"""Decides whether a winner takes the alias. It does so only from a version that it has beaten, or when told to."""

from typing import Any

from wauc.comparison.comparison import Comparison

from ..data.champions import read_record
from ..study.champions import ALIAS, NONE, Champions
from ..study.study import Study
from .registry import Registry, as_version

# The tag of a logged model that holds our own key for it.
KEY = "wauc.key"
LOST = "it does not beat the champion"


def why_alias_stays(registry: Registry, study: Study, comparison: Comparison, key: str) -> str:
    """Empty if the alias belongs with the comparison's winner, whose logged model has this key."""
    assert comparison.winner is not None
    name = study.registered_names(comparison.dataset)[comparison.costs.spec]
    named, holder = study.named_champion(comparison.dataset), registry.holder(name)
    if named == NONE or (holder and _has_key(registry, holder, key)):
        return ""
    beats = comparison.winner.row.get("beats_champion")
    if beats is not None and not beats:
        return LOST
    record = read_record(comparison.data.folder)
    # A folder is the one champion that leaves no record.
    record = record or Champions(is_named=bool(named))
    expected = record.holders.get(name)
    if beats and record.is_named and expected is None:
        return ""
    if holder is None:
        # With no other version, the store was lost or is a clone's, and starts afresh.
        if expected and not all(_has_key(registry, version, key) for version in registry.versions(name)):
            return f"it was taken from version {expected.number} after the data was prepared"
        return ""
    if expected != as_version(holder):
        fix = "To compare with that version, run `dvc repro --force`"
        return f"version {holder.version} has it, and was not the champion when the data was prepared. {fix}"
    return "" if beats else f"there was no comparison with version {holder.version}, as {record.problem}"


def staying_note(name: str, reason: str) -> str:
    """The warning for a winner that was not compared with the holder of its alias."""
    on_purpose = f"give `--champion {NONE}`, or set `tracking.champion: {NONE}` for one run"
    return f"the alias `{ALIAS}` of {name} stays where it is: {reason}. To move it unchecked, {on_purpose}"


def _has_key(registry: Registry, version: Any, key: str) -> bool:
    model_id = version.source.removeprefix("models:/")
    logged = registry.logged_model(model_id) if model_id.startswith("m-") else None
    return logged is not None and logged.tags.get(KEY) == key
