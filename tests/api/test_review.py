"""What a review asks of a model: directions, segments, wordings, a scorecard and a card. The loans are synthetic."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest

import wauc
from deployed import compare_without_details, trained_model
from wauc.errors import InputError

COSTS = "miss=500,alarm=100"
QUICK = {"methods": "logistic", "folds": 2, "trials": 1}


def loans(count, seed):
    """The risk rises with `late` and then falls, so a free model breaks any direction. `hours` gives `sex` away."""
    random = np.random.default_rng(seed)
    late, sex = random.integers(0, 8, count), random.choice(["f", "m"], count)
    limit, debt = random.lognormal(8, 0.6, (2, count)).round()
    frame = pd.DataFrame({"late": late, "limit": limit, "debt": debt, "sex": sex})
    frame["hours"] = (30 + 8 * (sex == "m") + random.normal(0, 4, count)).round()
    frame["region"] = random.choice(["north", "<b>south</b>", "=east"], count, p=[0.5, 0.3, 0.2])
    chances = expit(-2.5 + 1.2 * late - 0.14 * late**2 + np.log(debt / limit))
    return frame.assign(bad=(random.random(count) < chances).astype(int))


GIVEN, LATER = loans(2500, 0), loans(2000, 1)


def scores_along(model, column, values):
    """As (values, rows)."""
    varied = pd.concat([LATER[:150].assign(**{column: value}) for value in values])
    return model.predict(varied)[["score", "chance"]].to_numpy().reshape(len(values), -1)


@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_the_deployed_ensemble_keeps_to_each_direction():
    given = GIVEN.assign(limit=GIVEN.limit.mask(GIVEN.index % 20 == 0))
    methods = ["gbdt", "catboost", "scorecard", "logistic", "ce", "ensemble"]
    space = {f"sweep.space.{name}": {"derived": True} for name in methods[:2]}
    options = {"methods": methods, "folds": 2, "trials": 1, "race": False, "set": space}
    report = compare_without_details(given, "bad", COSTS, monotone={"late": "+", "Limit": "-"}, **options)
    assert "Left out, as they cannot promise that: logistic, ce." in report.verdict
    assert len({member.method for member in report.model.members if member.refitted}) > 1
    limits = np.sort([-5, 0, *np.random.default_rng(0).lognormal(8, 1, 40), 1e9])
    rises, falls = scores_along(report.model, "late", range(-2, 12)), scores_along(report.model, "limit", limits)
    assert np.diff(rises, axis=0).min() >= 0 >= np.diff(falls, axis=0).max()
    assert (rises[-1] > rises[0]).all()
    assert (falls[-1] < falls[0]).all()

    free = trained_model(given, "bad", COSTS, **QUICK)
    assert np.diff(scores_along(free, "late", range(8)), axis=0).min() < -0.05


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"monotone": "late"}, "write COLUMN=\\+"),
        ({"monotone": "lat=+", "methods": "gbdt"}, "late"),
        ({"monotone": "region=+", "methods": "gbdt"}, "only in a feature that holds numbers"),
        ({"monotone": "late=+"}, "none of these can promise"),
        ({"monotone": "late=+", "protect": "late"}, "is protected"),
        ({"segment": "regoin"}, "region"),
        ({"reason": "late"}, "COLUMN=WORDING"),
    ],
)
def test_a_demand_that_cannot_be_met_is_refused(options, expected):
    with pytest.raises(InputError, match=expected):
        wauc.compare(GIVEN, "bad", COSTS, **QUICK | options)


@pytest.fixture(scope="module")
def report():
    options = {"methods": "scorecard", "folds": 2, "test": LATER, "refit": False, "monotone": "debt=+"}
    options |= {"protect": "sex", "segment": ["region", "debt"], "reason": "debt,limit=Owes much"}
    return wauc.compare(GIVEN, "bad", COSTS, **options)


def test_a_protected_column_has_no_say_and_what_stands_in_for_it_is_named(report):
    assert re.search(r"sex is kept from the model, but .*: hours \(0\.\d+\)\.", report._repr_html_())
    assert report.model.predict(LATER.drop(columns="sex")).equals(report.model.predict(LATER))


@pytest.mark.parametrize("source", ["report", "monitor"])
def test_each_groups_figures_are_those_of_its_rows(report, source):
    found = report.segments if source == "report" else pd.DataFrame(wauc.monitor(report.model, LATER).segments)
    assert found.groupby("column").rows.sum().to_dict() == dict.fromkeys(["debt", "region", "sex"], len(LATER))
    scored, found = LATER.join(report.model.predict(LATER)), found.set_index("group")
    for name, rows in [*scored.groupby("sex"), *scored.groupby("region")]:
        good, bad, row = rows[rows.bad == 0], rows[rows.bad == 1], found.loc[name]
        saved = (100 * (1 - good.decision).sum() - 500 * (1 - bad.decision).sum()) / len(rows)
        expected = saved, rows.decision.mean(), good.decision.mean(), 1 - bad.decision.mean(), rows.chance.mean()
        figures = row[["saved", "flagged", "false_positive_rate", "false_negative_rate", "mean_chance"]]
        assert list(figures) == pytest.approx(expected, abs=1e-5)
        wilson = binomtest(int(rows.decision.sum()), len(rows)).proportion_ci(method="wilson")
        assert (row.flagged_low, row.flagged_high) == pytest.approx(wilson)
        assert row.saved_low < saved < row.saved_high
    assert found.flagged_difference["=east"] == pytest.approx(found.flagged["=east"] - found.flagged["north"])


def test_columns_share_the_users_wording(report):
    reasons = report.model.predict(LATER[:200], explain=3).filter(like="reason")
    assert reasons.apply(lambda column: column.str.startswith("Owes much")).sum(axis=1).max() == 1
    assert not reasons.stack().str.contains("debt|limit").any()
    risky = LATER[:1].assign(debt=20_000, limit=500)
    assert report.model.predict(risky, explain=1).reason_1.item() == "Owes much (raises the score)"


def test_a_rows_points_add_up_to_its_chance(report):
    card, rows = report.details["scorecard"], LATER[:300]
    points = np.full(len(rows), card.points[0])
    for column, bands in card[1:].groupby("column"):
        if column == "region":
            points += rows.region.map(bands.set_index("band").points).to_numpy()
        else:
            edges = [float(band.split()[-1]) for band in bands.band[:-1]]
            points += bands.points.to_numpy()[np.searchsorted(edges, rows[column])]
    assert points == pytest.approx(20 / np.log(2) * logit(report.model.predict(rows).chance.to_numpy()), abs=0.05)
    assert card.query("column == 'debt'").points.is_monotonic_increasing


def test_the_verdict_prices_a_scorecard_that_loses():
    crossed = GIVEN.assign(bad=GIVEN.bad ^ ((GIVEN.hours > 34) & (GIVEN.late > 3)))
    report = wauc.compare(crossed, "bad", COSTS, methods=["gbdt", "scorecard"], folds=2, trials=1)
    extra = report.results.set_index("method").vs_winner["scorecard"]
    assert f"Choosing scorecard in its place costs {1000 * extra:,.0f}" in report.verdict
    assert len(report.details["scorecard"]) > 20


def test_a_saved_model_has_its_card(report, tmp_path):
    report.model.save(tmp_path)
    wauc.load_model(tmp_path).save(tmp_path)
    card = (tmp_path / "card.md").read_text()
    titles = [line[3:] for line in card.splitlines() if line.startswith("## ")]
    assert titles == [
        "Model",
        "Data",
        "Costs",
        "Test figures",
        "Segments, with 95% intervals",
        "What it holds of the data",
        "Limits",
        "Versions",
    ]
    for words in ("never falls as debt rises", f"AUC {report.results.auc[0]:.3f}", "north", wauc.__version__):
        assert words in card
    assert "<b>" not in card.replace("\\<b", "")
