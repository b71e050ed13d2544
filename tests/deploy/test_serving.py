"""What a served model replies, and how calls of a few rows fill a capacity. The payments are synthetic."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from deployed import trained_model
from logs import QUICK, START
from studies import call
from wauc.errors import InputError, InputWarning
from wauc_pipelines.tracking.signature import signature

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

COSTS = pd.DataFrame({"approve": ["0", "amount"], "review": ["2", "2"], "decline": ["12", "0"]}, index=[0, 1])


def payments(first_day, days, seed, a_day=100):
    random, rows = np.random.default_rng(seed), a_day * days
    when = START + pd.to_timedelta(np.sort(random.uniform(first_day, first_day + days, rows)), "D").round("s")
    frame = pd.DataFrame({"when": when, "risk": random.normal(size=rows), "shop": random.choice(["a", "b"], rows)})
    frame["amount"] = random.lognormal(3, 1.2, rows).round(2)
    return frame.assign(fraud=(random.random(rows) < expit(2.5 * frame.risk - 3.5)).astype(int))


NEW = payments(40, 3, 1).drop(columns="fraud")


def trained(capacity):
    options = QUICK | {"methods": "logistic", "time": "when", "capacity": capacity, "refit": False}
    return replace(trained_model(payments(0, 40, 0), "fraud", COSTS, **options), advised_instead="")


@pytest.fixture(scope="module")
def daily():
    return trained("review=5 per day")


@pytest.fixture(scope="module")
def by_share():
    return trained("review=1%")


def serve(model, folder):
    """A function that asks MLflow's own handler of requests."""
    import mlflow
    from mlflow.pyfunc import scoring_server

    model.save(folder / "model")
    options = {"loader_module": "wauc_pipelines.export.pyfunc", "data_path": str(folder / "model")}
    mlflow.pyfunc.save_model(folder / "mlflow", signature=signature(model), pip_requirements=[], **options)
    logged = mlflow.pyfunc.load_model(str(folder / "mlflow"))

    def ask(rows, **params):
        body = {"dataframe_records": json.loads(rows.to_json(orient="records", date_format="iso")), "params": params}
        reply = scoring_server.invocations(
            json.dumps(body), "application/json", logged, logged.metadata.get_input_schema()
        )
        return pd.DataFrame(json.loads(reply.response)["predictions"], rows.index)

    return ask


@pytest.fixture(scope="module")
def ask(daily, tmp_path_factory):
    return serve(daily, tmp_path_factory.mktemp("served"))


def in_calls(predict, rows, size, **options):
    return pd.concat(predict(rows[at : at + size], **options) for at in range(0, len(rows), size))


@pytest.mark.parametrize("size", [1, 8])
@pytest.mark.parametrize("name", ["daily", "by_share"])
def test_a_small_call_takes_the_live_cut(name, size, request):
    model = request.getfixturevalue(name)
    rows = NEW[model.predict(NEW, capacity="none").decision != "approve"] if size == 1 else NEW
    expected = model.predict(rows, live=True).decision
    assert in_calls(model.predict, rows, size).decision.equals(expected)
    reviews = (in_calls(model.predict, rows, size, live=False).decision == "review").sum()
    assert reviews > 2 * (expected == "review").sum() > 0 if name == "daily" else reviews == 0


@pytest.mark.parametrize("name", ["daily", "by_share"])
def test_a_whole_day_keeps_to_the_capacity_even_if_it_is_quiet(name, request):
    model = request.getfixturevalue(name)
    for rows in (NEW, NEW[:100], NEW[:100:8], NEW[:70].assign(when=START)):
        assert model.predict(rows.assign(risk=1)).equals(model.predict(rows.assign(risk=1), live=False))


def test_one_small_call_never_gets_more_than_a_days_number(daily):
    burst = NEW[:12].assign(risk=0.6, amount=500)
    assert (daily.predict(burst, live=True).decision == "review").sum() == 12
    assert (daily.predict(burst).decision == "review").sum() == 5


def test_other_terms_have_no_live_cut_and_say_so(daily):
    with pytest.warns(InputWarning, match="too few to share out 9 rows per day.*only for the model's own costs"):
        daily.predict(NEW[:1], capacity="review=9 per day")


def test_the_command_and_the_server_decide_a_small_call_alike(daily, ask, tmp_path):
    free, live = daily.predict(NEW, capacity="none").decision, daily.predict(NEW, live=True).decision
    row = NEW[(free == "review") & (live != "review")][:1]
    assert [ask(row, **params).decision.item() for params in ({}, {"live": False})] == [live[row.index[0]], "review"]
    replace(daily, advised_instead="keep the champion for now").save(tmp_path / "model")
    row.to_csv(tmp_path / "row.csv", index=False)
    said = call("predict", "model", "row.csv", "--out", "out.csv", cwd=tmp_path)
    assert "too few to share out the capacity" in said
    assert "warning: the report advised against this model: keep the champion for now" in said
    assert pd.read_csv(tmp_path / "out.csv").decision.item() == live[row.index[0]]


def test_each_doubt_is_in_the_reply(daily, ask, tmp_path):
    rows = NEW[:4].assign(shop=["a", "z", "a", "a"], risk=[0.2, -1, "high", 0.5], when=[*NEW.when[:3], None])
    reply = ask(rows)
    assert reply.unreadable.tolist() == ["", "", "risk", ""]
    said = reply.warning.tolist()
    assert said[0] == ""
    for warning, part in zip(
        said[1:], ("shop: a row of a rare", "risk: a row with no readable", "when: a row with a blank"), strict=True
    ):
        assert part in warning
    assert ask(NEW.assign(risk=NEW.risk + 3)).warning.str.contains("drift").all()
    doubtful = serve(replace(daily, advised_instead="flag nothing", partial=True), tmp_path)(rows)
    assert doubtful.warning.str.contains("advised against this model: flag nothing.*before its sweep had ended").all()


def test_the_loader_that_a_logged_model_of_e4c539a_carries_finds_what_it_calls(daily):
    from wauc.deploy.scoring import Scoring

    rows = NEW[:3].assign(risk=[0.2, "high", 0.5])
    scoring = Scoring(daily, None, "none", 0, live=None)
    assert daily.predict_with(scoring, rows).equals(daily.predict(rows, capacity="none"))
    assert scoring.tally.unreadable == {1: ["risk"]}


def test_a_model_that_saves_nothing_knows_what_the_report_advised(tmp_path):
    noise = payments(0, 6, 0).assign(risk=0).drop(columns=["when", "risk"])
    trained_model(noise, "fraud", "miss=2,alarm=1", **QUICK | {"methods": "logistic"}).save(tmp_path / "model")
    assert "flagging nothing" in wauc.load_model(tmp_path / "model").advised_instead
    assert trained_model(payments(0, 20, 0).drop(columns="when"), "fraud", "miss=2,alarm=1", **QUICK).doubts == []


def test_a_refusal_is_a_bad_request_with_its_cause(ask):
    from mlflow.exceptions import MlflowException

    with pytest.raises(MlflowException) as refused:
        ask(NEW[:1], explore="5")
    assert isinstance(refused.value, InputError)
    assert (refused.value.get_http_status_code(), "such as 5%" in refused.value.serialize_as_json()) == (400, True)


def test_a_served_row_gets_the_draw_of_the_batch(daily, ask):
    expected = daily.predict(NEW, live=True, explore="40%")
    stopped = expected[expected.label_weight != 1]
    served = in_calls(ask, NEW.loc[stopped.index], 1, explore="40%")
    assert served[["decision", "label_weight"]].values.tolist() == stopped[["decision", "label_weight"]].values.tolist()
    assert set(stopped.decision[stopped.label_weight > 1]) == {"approve"}
    assert set(stopped.decision[stopped.label_weight == 0]) == {"review", "decline"}


def test_a_stopped_rows_first_reason_is_what_stopped_it(daily, tmp_path, monkeypatch):
    rows = NEW[:3].assign(risk=[-0.3, 1.2, 3], amount=[5000, 25, 25], shop="a")
    explained = daily.predict(rows, capacity="none", explain=2)
    assert explained.decision.tolist() == ["review", "review", "decline"]
    assert explained.reason_1[0].startswith("amount = 5000 (calls for “review” at a chance of ")
    assert explained.reason_1[1:].tolist() == ["risk = 1.2 (raises the score)", "risk = 3 (raises the score)"]

    free, full = daily.predict(NEW, capacity="none", explain=2), daily.predict(NEW, explain=2, explore="30%")
    assert not full.reason_1[full.decision != "approve"].str.contains("lowers|^$").any()
    moved, explored = (free.decision == "review") & (full.decision == "decline"), full.label_weight > 1
    assert set(full.reason_1[moved]) == {"no room for “review”, and “decline” is the next cheapest"}
    assert full.reason_1[explored].str.startswith("let through at random").all()
    assert full.reason_2[moved | explored].equals(free.reason_1[moved | explored])

    daily.save(tmp_path / "model")
    NEW.to_parquet(tmp_path / "new.parquet")
    monkeypatch.setattr("wauc.data.table.formats.BATCH_CELLS", 100)
    call("predict", "model", "new.parquet", "--out", "out.csv", "--explain", 2, "--explore", "30%", cwd=tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv")[list(full)], full, check_dtype=False, atol=1e-6)


def test_a_row_that_nothing_raised_is_stopped_by_the_costs(daily):
    row = NEW[:1].assign(risk=-1)
    reason = daily.predict(row, "miss=5000,alarm=1", "none", explain=1).reason_1.item()
    assert "lowers" not in reason


def test_among_many_classes_the_first_reason_is_of_the_class_at_stake():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(2000, 2)), columns=["fever", "cough"])
    logits = np.column_stack([np.full(2000, 2), rows.cough, 2 * rows.fever - 2]) + random.gumbel(size=(2000, 3))
    rows["illness"] = np.array(["well", "cold", "sepsis"])[logits.argmax(axis=1)]
    costs = pd.DataFrame({"home": [0, 1, 100], "admit": [8, 8, 0]}, index=["well", "cold", "sepsis"])
    model = trained_model(rows, "illness", costs, **QUICK | {"methods": "logistic"})
    (row,) = model.predict(pd.DataFrame({"fever": [1.3], "cough": [-2]}), explain=1).itertuples()
    assert (row.decision, row.chance_well > 0.5) == ("admit", True)
    assert row.reason_1 == "fever = 1.3 (raises the chance of sepsis)"
