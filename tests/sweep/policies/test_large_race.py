"""How a race spends its time on a large table."""

from types import SimpleNamespace

import pytest

import wauc
from samples import claims_frame
from wauc.sweep.policies.large_tables import worth_their_work

MILLION = 1_000_000


def trial(kind):
    return SimpleNamespace(search=SimpleNamespace(model=SimpleNamespace(kind=kind)))


TREES, TABM = trial("trees"), trial("tabm")


def losses(trees, tabm, both):
    """The loss of each blend of the two trials."""
    return lambda members: both if len(members) == 2 else trees if members == [TREES] else tabm


@pytest.mark.parametrize(
    ("blend_loss", "cells", "free", "kept"),
    [
        (losses(1.0, 1.0, 1.0), MILLION, [], [TREES]),
        (losses(1.0, 1.0, 1.0), MILLION, [TABM], [TABM]),
        (losses(1.002, 1.002, 1.0), MILLION, [], [TABM, TREES]),
        (losses(1.002, 1.002, 1.0), 4 * MILLION, [], [TREES]),
        (losses(1.1, 1.0, 1.0), 4 * MILLION, [], [TABM]),
    ],
    ids=[
        "the quicker stands in",
        "one trains anyway",
        "both add",
        "too little gain",
        "the slow one is better",
    ],
)
def test_a_member_stays_only_if_the_blend_would_miss_it(blend_loss, cells, free, kept):
    assert worth_their_work([TABM, TREES], cells, blend_loss, free) == kept


@pytest.fixture
def compare_large(monkeypatch, comparisons):
    """Compares a table that counts as large, and gives the records of the search."""
    monkeypatch.setattr("wauc.data.splitting.sampling.EVALUATED_ROWS", 2000)
    monkeypatch.setattr("wauc.sweep.policies.race._FIRST_SAMPLE", (1000, 1000))

    def compare(**options):
        wauc.compare(claims_frame(6000), "fraud", 0.8, methods="ce,forest,ensemble", trials=1, folds=2, **options)
        return [record for record in comparisons[-1].records.values() if not record.refit_epochs]

    return compare


def recipes(records):
    """The epochs of the networks, and the trees and leaf sizes of the forests."""
    epochs = {len(record.history) for record in records if record.method == "ce"}
    forests = [record.settings for record in records if record.method == "forest"]
    return epochs, {(settings["trees"], settings["min_samples_leaf"]) for settings in forests}


@pytest.mark.slow
def test_the_quicker_recipes_are_only_for_a_race_and_yield_to_the_users_settings(compare_large):
    whole = {"train.early_stopping": False, "train.hidden": [8]}
    raced = compare_large(set=whole)
    assert recipes(raced) == ({4}, {(50, 10)})
    assert {record.sample for record in raced} >= {1000, 4000}
    assert recipes(compare_large(race=False, set=whole)) == ({20}, {(150, 3)})
    assert recipes(compare_large(epochs=6, set=whole | {"sweep.space.forest.trees": 20})) == ({6}, {(20, 10)})
