"""The monthly routine: a champion, a dead feed, monitoring, recalibrating and live decisions."""

import warnings

import pandas as pd
import pytest

import wauc
from applicants import CREDIT, applicants
from comparing import winner
from deployed import compare_without_details, trained_model
from fraud_team import COSTS, claims, lost
from studies import call
from wauc.data.champion import ChampionScores
from wauc.errors import InputError, InputWarning

# Vouching for the dates spares each comparison their audit.
QUICK = {"methods": "logistic", "folds": 2, "trials": 1, "keep": "Filed"}
UNUSED = ["old score", "old rule"]
OLD, NEW = claims(4000, 0).drop(columns=UNUSED), claims(6000, 1).drop(columns=UNUSED)
# Next month, fraud has moved to another column.
MOVED = NEW.assign(Risk=NEW.Noise, Noise=NEW.Risk)


@pytest.fixture(scope="module")
def model():
    return trained_model(OLD, "fraud", COSTS, **QUICK)


def test_a_champion_is_compared_on_rows_that_neither_has_seen(model, monkeypatch):
    tests, draw = [], ChampionScores.test_rows
    monkeypatch.setattr(ChampionScores, "test_rows", lambda *given: tests.append(draw(*given)) or tests[-1])
    both = pd.concat([OLD, MOVED], ignore_index=True).sample(frac=1, random_state=0)
    report = compare_without_details(both, "fraud", COSTS, champion=model, refit=False, **QUICK)
    tested, row = both[tests[0]], winner(report)
    assert tested.index.min() >= len(OLD)
    with warnings.catch_warnings(action="ignore"):
        old, new = (lost(tested, rival.predict(tested).decision) for rival in (model, report.model))
    assert row.champion_gain == pytest.approx((old - new) / len(tested))
    assert 0 < row.champion_gain_low < row.champion_gain < row.champion_gain_high
    assert ", so switch." in report.verdict


def test_a_champion_that_is_as_good_is_kept(model):
    report = compare_without_details(pd.concat([OLD, NEW[:1500]]), "fraud", COSTS, champion=model, **QUICK)
    assert not winner(report).beats_champion
    assert "so keep the champion" in report.verdict


def test_a_champion_that_has_seen_every_row_is_refused(model):
    with pytest.raises(InputError, match="the champion has learnt from all but 0"):
        wauc.compare(OLD, "fraud", COSTS, champion=model, **QUICK)


def test_a_baseline_that_has_seen_the_labels_gets_a_warning(model):
    honest = model.predict(NEW).score
    for score, is_suspect in ((honest, False), (honest.mask(NEW.index % 2 == 0, (honest + NEW.fraud) / 2), True)):
        report = wauc.compare(NEW.assign(old=score), "fraud", COSTS, baseline="old", **QUICK)
        assert ("looks too good for unseen rows" in report._repr_html_()) == is_suspect


def test_a_dead_feed_is_noticed(model):
    with pytest.warns(InputWarning, match="Risk: it has gone constant.* the scores: "):
        model.predict(NEW[:2000].assign(Risk=0))
    with pytest.warns(InputWarning, match="the share flagged: 0.0% before any capacity"):
        model.predict(NEW[:2000].assign(Risk=-1))


def test_rows_like_the_training_rows_seldom_warn(model):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for seed in range(100):
            model.predict(claims([1, 20, 300, 3000][seed % 4], 100 + seed))
    assert len(caught) < 5


def test_monitor_shows_the_period_in_which_the_model_broke(model, tmp_path):
    model.save(tmp_path / "model")
    broken = NEW.assign(Risk=NEW.Risk.mask(NEW.Filed >= "2024-01-29", 0))
    broken.to_csv(tmp_path / "broken.csv", index=False)
    NEW.to_csv(tmp_path / "whole.csv", index=False)
    assert "By period" in call("monitor", "model", "whole.csv", "--fail", cwd=tmp_path)
    call("monitor", "model", "broken.csv", "--fail", "--out", "page.html", cwd=tmp_path, status=3)
    page = (tmp_path / "page.html").read_text()
    assert "<h1>The model falls short.</h1>" in page
    assert page.count("<img") == 2

    with pytest.warns(InputWarning, match="drift"):
        performance = wauc.monitor(model, broken)
    periods = pd.DataFrame(performance.periods)
    assert list(periods.drift.str.contains("Risk")) == list(periods.period >= "2024-01-29")
    assert periods.saved @ periods.rows == pytest.approx(performance.total_saved)
    assert periods.positive_share[0] == pytest.approx(NEW.fraud[NEW.Filed < "2024-01-08"].mean())


@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_recalibrating_follows_a_new_rate_and_trains_nothing(model, tmp_path):
    labelled, later = claims(5000, 2, base=-1.5), claims(20_000, 3, base=-1.5)
    model.save(tmp_path / "old")
    pd.concat([labelled, OLD[:100]]).to_csv(tmp_path / "labelled.csv", index=False)
    assert "Left out 100 rows" in call("recalibrate", "old", "labelled.csv", "--out", "new", cwd=tmp_path)
    before, after = model.predict(later), wauc.load_model(tmp_path / "new").predict(later)
    assert after.equals(wauc.recalibrate(model, labelled).predict(later))
    assert after.score.equals(before.score)
    assert before.chance.mean() + 0.1 < after.chance.mean() == pytest.approx(later.fraud.mean(), abs=0.015)
    assert lost(later, after.decision) < 0.95 * lost(later, before.decision)
    with pytest.raises(InputError, match="needs 10 new labelled rows of each class"):
        wauc.recalibrate(model, labelled[:15])


def test_live_decisions_fill_the_capacity_on_average_however_the_rows_arrive():
    report = wauc.compare(NEW, "fraud", COSTS, capacity="5 per day", live=True, **QUICK)
    later = claims(6000, 4)
    flagged = report.model.predict(later).decision
    assert list(flagged[:60]) == [report.model.predict(later[at : at + 1]).decision.item() for at in range(60)]
    daily, told = flagged.groupby(later.Filed).sum(), report.details["live"].set_index("decided")
    assert daily.mean() == pytest.approx(5, rel=0.15)
    assert told.loc["one at a time", "to (95%)"] == pytest.approx(daily.quantile(0.95), abs=2)
    assert told.loc["one at a time", "saved per 1,000 rows"] == pytest.approx(1000 * winner(report).deployed_gain)
    assert report.model.predict(later, live=False).decision.groupby(later.Filed).sum().max() == 5
    with pytest.raises(InputError, match="holds only for the model's own costs and capacity"):
        report.model.predict(later, capacity="9 per day")


def test_live_decisions_among_three_actions():
    options = QUICK | {"keep": None, "capacity": "review=5%", "refit": False}
    model = trained_model(applicants(6000, 0)[0], "outcome", CREDIT, **options)
    later = applicants(10_000, 1)[0]
    live = model.predict(later, live=True).decision
    assert (live == "review").mean() == pytest.approx(0.05, abs=0.01)
    assert (live == model.predict(later).decision).mean() > 0.98
