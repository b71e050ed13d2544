"""From a file of synthetic claims to a deployed model, with the money counted again row by row."""

import json
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import wauc
from studies import run
from wauc.data.schema import Column
from wauc.errors import InputError, InputWarning
from wauc.model.drift import Profile
from wauc.model.reasons import effects

COSTS = "fn=0.75*Loan, fp=max(20, 0.02*Loan), tp=max(20, 0.02*Loan)"
QUICK = {"methods": "logistic", "folds": 2, "trials": 1}


def claims(rows, seed, base=-3):
    """`Risk` matters most, then `Branch`. `old score` sees the risk through noise, and is low for fraud."""
    random = np.random.default_rng(seed)
    risk, branch = random.normal(size=rows), random.choice(["north", "south", "east"], rows)
    old = (600 - 40 * (risk + random.normal(0, 2, rows))).round()
    return pd.DataFrame(
        {
            "Risk": risk.round(3),
            "Noise": random.normal(size=rows).round(3),
            "Branch": branch,
            "Loan": random.lognormal(6.5, 1, rows).round(2),
            "Filed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 100, rows), "D"),
            "old score": old,
            "old rule": np.where(old < 480, "yes", "no"),
            "fraud": (random.random(rows) < expit(base + 1.6 * risk + (branch == "south"))).astype(int),
        }
    )


def lost(frame, flagged):
    return np.where(flagged, np.maximum(20, 0.02 * frame.Loan), 0.75 * frame.Loan * frame.fraud).sum()


GIVEN, TEST = claims(4000, 0), claims(3000, 1)
OPTIONS = {"baseline": ["old score", "old rule"], "test": TEST, "capacity": "2%"}


@pytest.fixture(scope="module")
def report():
    return wauc.compare(GIVEN, "fraud", COSTS, refit=False, **OPTIONS, **QUICK)


def test_the_table_holds_what_predict_and_the_present_rule_really_save(report):
    rows, decided = report.results.set_index("method"), report.model.predict(TEST.drop(columns="old score"))
    nothing, ours = lost(TEST, False), lost(TEST, decided.decision == 1)
    assert (decided.decision.sum(), rows.flagged.max()) == (60, 0.02)
    assert rows.deployed_saved["logistic"] == pytest.approx(1 - ours / nothing)
    assert rows.recall["logistic"] == pytest.approx(TEST.fraud[decided.decision == 1].sum() / TEST.fraud.sum())
    assert ours < lost(TEST, decided.score.rank(ascending=False) <= 60)
    today = rows.loc["old score"]
    assert (today.auc > 0.6, "low values" in today["flags"], today.switch_saves > 0) == (True, True, True)
    assert today.switch_saves * 3000 == pytest.approx((1 - today.deployed_saved) * nothing - ours)
    assert "Switching from old score saves" in report.verdict
    curve = report.details["capacity"].set_index("capacity")
    assert curve["saved per 1,000 rows"]["2% (yours)"] == pytest.approx((nothing - ours) / 3)
    assert list(report.details["columns"].column[:1]) == ["Risk"]
    assert {*report.details["columns"].column} == {"Risk", "Noise", "Branch", "Loan", "Filed"}


def test_a_rule_decides_for_itself_and_test_labels_change_no_model(report):
    other = wauc.compare(GIVEN, "fraud", COSTS, **OPTIONS | {"capacity": None}, **QUICK)
    saved = other.results.set_index("method").money_saved["old rule"]
    assert saved == pytest.approx(min(lost(TEST, False), lost(TEST, True)) - lost(TEST, TEST["old rule"] == "yes"))
    flipped = wauc.compare(
        GIVEN, "fraud", COSTS, **OPTIONS | {"capacity": None, "test": TEST.assign(fraud=1 - TEST.fraud)}, **QUICK
    )
    assert other.model.members[0].refitted
    assert flipped.model.predict(TEST).equals(other.model.predict(TEST))


def test_a_capacity_for_each_day_or_group(report):
    for capacity, by, most in (("1 per day", "Filed", 1), ("7/branch", "Branch", 7)):
        decided = report.model.predict(TEST, capacity=capacity).decision
        assert decided.groupby(TEST[by]).sum().max() == most
        assert (decided <= report.model.predict(TEST, capacity="none").decision).all()
    with pytest.raises(InputError, match="Did you mean 'branch'"):
        report.model.predict(TEST, capacity="2 per brunch")
    with pytest.warns(InputWarning, match="less than one of these rows"):
        report.model.predict(TEST[:3])


def test_refunds_and_blank_amounts_are_counted_and_stop_nothing(capsys):
    frame = GIVEN.assign(Loan=np.r_[-80, -5, np.nan, GIVEN.Loan[3:]])
    model = wauc.compare(frame, "fraud", COSTS, drop=OPTIONS["baseline"], **QUICK).model
    said = capsys.readouterr().err
    assert "a miss costs 0.75 times Loan, a false alarm max(20, 0.02 times Loan), a catch" in said
    assert ("loan: 1 row with a blank amount" in said, "loan: 2 rows with a negative amount" in said) == (True, True)
    with pytest.warns(InputWarning, match="1 row with a blank amount.*2 rows with a negative"):
        assert list(model.predict(frame[:3].assign(Risk=1.5)).decision) == [0, 0, 1]


def test_the_true_share_gives_true_chances_and_an_honest_promise():
    everyone, fresh = claims(100_000, 2, -6), claims(200_000, 3, -6)
    sample = everyone[(everyone.fraud == 1) | (np.arange(100_000) % 25 == 0)]
    options = QUICK | {"drop": OPTIONS["baseline"]}
    by_share = wauc.compare(sample, "fraud", COSTS, true_share=f"{everyone.fraud.mean():%}", **options)
    by_weight = wauc.compare(sample.assign(w=25 - 24 * sample.fraud), "fraud", COSTS, weight="w", **options)
    for own in (by_share, by_weight):
        decided, row = own.model.predict(fresh), own.results.iloc[0]
        assert decided.score.mean() == pytest.approx(fresh.fraud.mean(), rel=0.1)
        assert (
            row.deployed_gain_low
            < (lost(fresh, False) - lost(fresh, decided.decision)) / 200_000
            < row.deployed_gain_high
        )


@pytest.mark.parametrize("folds", [1, 2])
@pytest.mark.parametrize("cut", ["2024-03-20", ["2024-02-20", "20 March 2024"]])
def test_cuts_set_the_test_rows_and_the_periods_add_up(folds, cut):
    own = wauc.compare(
        GIVEN, "fraud", COSTS, time="Filed", cut=cut, capacity="2 per day", refit=False, **QUICK | {"folds": folds}
    )
    late, periods = GIVEN[GIVEN.Filed >= "2024-03-20"], own.details["periods"]
    assert (periods["from"][0], list(periods.rows)) == ("2024-03-20", list(late.groupby("Filed").size()))
    decided = own.model.predict(late).decision
    assert periods.saved.sum() == pytest.approx(lost(late, False) - lost(late, decided)) == own.results.money_saved[0]


def test_monitoring_counts_the_decisions_that_were_made(report):
    later = claims(6000, 4)
    kept, decided = wauc.monitor(report.model, later), report.model.predict(later)
    assert kept.total_saved == pytest.approx(lost(later, False) - lost(later, decided.decision))
    assert "in line with the promise" in kept.verdict
    assert kept.promised.value == pytest.approx(report.results.deployed_gain[0])
    labels = later.fraud.map({0: "no", 1: "yes"}).mask(later.index < 7)
    broken = wauc.monitor(report.model, later.assign(decision=np.roll(decided.decision, 1), fraud=labels))
    assert ("falls short" in broken.verdict, "7 rows with no label" in broken.verdict, broken.rows) == (
        True,
        True,
        5993,
    )


def test_effects_are_shapley_values_where_columns_interact_in_pairs():
    rows = np.random.default_rng(0).normal(size=(20, 3))
    found = effects(lambda it: expit(it[:, 0] + it[:, 1] * it[:, 2] + it[:, 2] ** 2), rows, np.zeros(3))
    half = rows[:, 1] * rows[:, 2] / 2
    np.testing.assert_allclose(found, np.column_stack([rows[:, 0], half, half + rows[:, 2] ** 2]), atol=1e-8)


def test_reasons_name_the_users_columns(report):
    explained = report.model.predict(TEST[:2].assign(Risk=[2.5, -2.5], Branch="south"), capacity="none", explain=7)
    assert list(explained.reason_1) == ["Risk = 2.5 (raises the score)", "Risk = -2.5 (lowers the score)"]
    assert (list(explained)[-1], explained.reason_7[0]) == ("reason_7", "")
    assert logit(explained.score[0]) > logit(explained.score[1]) + 3


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"Loan": TEST.Loan * 100}, "Loan: .* are above"),
        ({"Loan": TEST.Loan / 1.6}, "Loan: .* are below"),
        ({"Risk": np.nan}, "Risk: 100% of the rows are blank"),
        ({"Branch": TEST.Branch.mask(TEST.index % 3 == 0, "web")}, "Branch: 33% of the rows have a new category"),
    ],
)
def test_drift_is_warned_of_by_column(report, change, told):
    with pytest.warns(InputWarning) as caught:
        report.model.predict(TEST.assign(**change))
    (drift,) = [str(it.message) for it in caught if "drift" in str(it.message)]
    assert pd.Series([drift]).str.contains(told).item()
    assert ";" not in drift


@pytest.mark.parametrize("trained_on", [100, 3000])
@pytest.mark.parametrize("size", [1, 3, 30, 300, 5000])
def test_fresh_rows_seldom_warn_of_drift(trained_on, size):
    random = np.random.default_rng(size)

    def rows(count):
        numbers = np.where(random.random((count, 8)) < 0.05, np.nan, random.lognormal(0, 2, (count, 8)).round())
        return np.column_stack([numbers, np.minimum(random.zipf(1.5, count), 999)])

    columns, warned = [*map(Column, "abcdefgh"), Column("shop", "category", list(map(str, range(1000))))], []
    for _ in range(20):
        profile = Profile.fit(columns, training := rows(trained_on), None)
        for fresh in (rows(size) for _ in range(10)):
            fresh[~np.isin(fresh[:, 8], training[:, 8]), 8] = np.nan
            warned.append(bool(profile.changes(profile.count(fresh), columns)))
    assert np.mean(warned) < 0.03


def test_a_saved_model_scores_with_only_what_it_lists_and_as_torch_does(tmp_path):
    import torch

    from wauc.models.fitted import ENCODING, split_folds
    from wauc.models.network import restore_network

    methods = "gbdt,forest,catboost,ce,tabm,ensemble"
    own = wauc.compare(GIVEN[:600], "fraud", COSTS, methods=methods, folds=2, trials=1, epochs=2, ensemble_size=2)
    assert list(own.details["ensemble_size"].cap) == ["1", "2 (yours)", "none"]
    assert own.details["ensemble_size"].iloc[1, 2] == pytest.approx(1000 * own.results.deployed_gain.iloc[-1])
    members = [
        wauc.compare(GIVEN[:600], "fraud", methods=it, folds=2, trials=1, epochs=2).model.members[0]
        for it in ("ce", "tabm")
    ]
    for member in members:
        fitted, arrays = member.folds[0], split_folds(member.arrays)[0]
        features = np.random.default_rng(0).normal(size=(9, fitted.encoding.width)).astype(np.float32)
        weights = {name: torch.tensor(it) for name, it in arrays.items() if name != ENCODING}
        network = restore_network(replace(member.model, shape=features.shape[1:]), weights)
        np.testing.assert_allclose(fitted.scorer(features), network(torch.tensor(features))[0].detach(), atol=1e-5)
    (model := replace(own.model, members=own.model.members + members)).save(tmp_path / "model")
    TEST[:50].to_parquet(tmp_path / "new.parquet")
    listed = (tmp_path / "model/requirements.txt").read_text()
    absent = [
        "torch",
        "ray",
        "mlflow",
        "dvc",
        "sklearn",
        "PIL",
        "duckdb",
        "ruamel",
        "tabm",
        "filelock",
        "joblib",
        "rich",
    ]
    assert not any(name in listed for name in absent)
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); sys.path.insert(0, 'model/wauc.zip')\n"
        "import wauc, pandas; assert 'wauc.zip' in wauc.__file__\n"
        "print(list(wauc.load_model('model').predict(pandas.read_parquet('new.parquet'), explain=1).score))"
    )
    with warnings.catch_warnings(action="ignore"):
        expected = model.predict(TEST[:50]).score
    np.testing.assert_allclose(
        json.loads(run(sys.executable, "-Wignore", "-c", script, cwd=tmp_path)), expected, atol=1e-6
    )
