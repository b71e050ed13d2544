"""What the audit leaves out, keeps together and asks. All rows are synthetic."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from samples import prepared
from wauc.data.columns import Number
from wauc.data.dataset import SPLITS
from wauc.errors import InputError
from wauc.prepare.probe import Probe

SIZE = 3000


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def prepare(tmp_path):
    numbers = itertools.count()

    def prepare_rows(rows, folds=3, test=None, **settings):
        rows.to_parquet(tmp_path / "a.parquet", index=False)
        if test is not None:
            test.to_parquet(tmp_path / "b.parquet", index=False)
            settings["test"] = str(tmp_path / "b.parquet")
        settings |= {"path": str(tmp_path / "a.parquet"), "label": "y"}
        return prepared(tmp_path / str(next(numbers)), settings, folds=folds)

    return prepare_rows


def claims(random, size=SIZE, shift=0.0):
    rows = pd.DataFrame(random.normal(size=(size, 2)), columns=["a", "b"])
    return rows.assign(y=random.random(size) < expit(-2.3 + rows.a + shift))


def features(data):
    return [column.name for column in data.schema.columns]


def parts(data):
    """The file's row numbers in each fold, in the test rows, and in those that only train."""
    held_out = [data.validation("rows", fold) for fold in range(data.folds)] + [data.array("test", "rows")]
    return [*held_out, data.array("train", "rows")]


def spread(data, keys):
    """The mean number of parts that a key's rows lie in."""
    keys = np.asarray(keys)
    return sum(len(set(keys[rows])) for rows in parts(data)) / len(set(keys))


RUNNING = {
    "counted": lambda random: np.arange(SIZE),
    "in tens": lambda random: 5000 + 10 * np.arange(SIZE),
    "a few of many": lambda random: np.sort(random.choice(40 * SIZE, SIZE, replace=False)),
    "two systems": lambda random: np.arange(SIZE) + 900_000 * (np.arange(SIZE) > 2500),
    "passports": lambda random: np.sort(random.integers(10**8, 10**9, SIZE)),
}


@pytest.mark.parametrize("kind", RUNNING)
def test_a_number_that_counts_rows_off_is_no_feature_whatever_its_name(kind, random, prepare):
    rows = claims(random).sort_values("y").assign(ref=RUNNING[kind](random)).sample(frac=1, random_state=0)
    data = prepare(rows)
    assert features(data) == ["a", "b"]
    assert "'ref' looks like an id" in data.warnings[0]


def test_whole_numbers_that_measure_something_stay_even_in_a_file_sorted_by_them(random, prepare):
    income = np.sort(random.lognormal(12, 1, SIZE).round())
    rows = claims(random).assign(income=income, price=random.integers(10**4, 10**5, SIZE) * 1000.0, rank=range(SIZE))
    assert features(prepare(rows, keep="rank")) == ["a", "b", "income", "price", "rank"]


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize("ids", [range(3000), [f"C{number}" for number in range(3000)], [*range(1000)] * 3])
def test_copies_stay_together_whatever_their_ids(ids, folds, random, prepare):
    data = prepare(pd.concat([claims(random, 1000)] * 3).assign(claim_id=list(ids)), folds)
    assert spread(data, np.arange(3000) % 1000) == 1


def test_copies_stay_together_whenever_they_were_loaded(random, prepare):
    loaded = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000), "h")
    assert spread(prepare(pd.concat([claims(random, 1000)] * 3).assign(loaded=loaded)), np.arange(3000) % 1000) == 1


def test_positives_that_were_drawn_again_and_again_are_copies(random, prepare):
    rows = claims(random, 1000).rename_axis("case")
    rows = pd.concat([rows, rows[rows.y].sample(3000, replace=True, random_state=0)])
    assert spread(prepare(rows), rows.index) == 1


def test_a_persons_rows_stay_together_though_their_labels_differ(random, prepare):
    people = pd.concat([claims(random, 600)] * 5).assign(y=random.random(3000) < 0.2)
    assert spread(prepare(people), people.index) == 1


def zones(random, count=40):
    zone = random.integers(count, size=SIZE)
    risks = np.where(np.arange(count) % 5 == 0, 0.7, 0.02)
    return zone, pd.DataFrame({"zone": [f"zone {number}" for number in zone], "y": random.random(SIZE) < risks[zone]})


@pytest.mark.parametrize("form", ["alone", "described", "one-hot", "beside another"])
def test_rows_that_are_identical_by_nature_are_split_like_any_others(form, random, prepare):
    zone, rows = zones(random)
    if form == "described":
        rows = rows.assign(region=zone // 8, people=random.lognormal(9, 1, 40)[zone])
    elif form == "one-hot":
        rows = pd.get_dummies(rows, columns=["zone"], dtype=int)
    elif form == "beside another":
        rows = rows.assign(channel=random.choice(["web", "shop"], SIZE))
    data = prepare(rows)
    assert spread(data, zone) == 4
    assert not any("Copies" in note for note in data.notes)


def test_a_file_of_few_values_that_was_loaded_twice_keeps_its_pairs_together(random, prepare):
    zone, rows = zones(random)
    data, kinds = prepare(pd.concat([rows] * 2)), np.tile(2 * zone + rows.y, 2)
    assert not any((np.bincount(kinds[part]) % 2).any() for part in parts(data))
    assert spread(data, np.tile(zone, 2)) == 4


def test_copies_of_a_test_files_rows_are_not_learnt_from(random, prepare):
    rows = claims(random, 1500)
    data = prepare(rows[:1000], test=rows[800:])
    assert sorted(data.everything("rows")) == list(range(800))
    assert data.counts["test"]["rows"] == 700
    with pytest.raises(InputError, match="the rows to learn from are copies of test rows"):
        prepare(rows, test=rows)


def test_a_group_that_a_test_file_has_is_not_learnt_from(random, prepare):
    rows = claims(random, 1500).assign(shop=np.append(np.arange(1000) // 10, 80 + np.arange(500) // 10))
    assert sorted(prepare(rows[:1000], test=rows[1000:], group="shop").everything("rows")) == list(range(800))


@pytest.mark.parametrize("folds", [1, 3])
def test_a_table_of_counts_has_each_count_shared_among_the_parts(folds, random, prepare):
    counts = zones(random)[1].groupby(["zone", "y"]).size().rename("n").reset_index().assign(n=lambda rows: 50 * rows.n)
    data = prepare(counts, folds, weight="n")
    by_split = [np.bincount(data.array(split, "rows"), data.weights(split), len(counts)) for split in SPLITS]
    np.testing.assert_allclose(sum(by_split), counts.n)
    assert np.abs(by_split[2] - 0.15 * counts.n).max() < 4 * np.sqrt(0.15 * counts.n.max())


def customers(random, **columns):
    owner = np.repeat(np.arange(500), 8)
    rows = claims(random, len(owner), shift=2.5 * random.normal(size=500)[owner] - 1)
    return rows.assign(**{name: make(owner) for name, make in columns.items()})


IDS = {
    "words": lambda owner: [f"C{number:05}" for number in owner],
    "numbers": lambda owner: 7000 + owner,
    "addresses": lambda owner: [f"someone{number}@example.org" for number in owner],
}


@pytest.mark.parametrize("kind", IDS)
def test_an_id_that_matters_is_asked_about(kind, random, prepare):
    rows = customers(random, Holder=IDS[kind])
    with pytest.raises(
        InputError, match=r"'Holder' (looks like|repeats as) an id.* \d+% .* -?\d+% .*--group Holder.*--keep Holder"
    ):
        prepare(rows)
    assert spread(prepare(rows, group="holder"), rows.Holder) == 1


@pytest.mark.parametrize("answer", ["keep", "categories", "text"])
def test_naming_a_column_as_a_feature_answers_the_question(answer, random, prepare):
    assert "holder" in features(prepare(customers(random, holder=IDS["words"]), **{answer: "holder"}))


def test_a_dropped_id_is_asked_about_only_if_the_features_give_it_away(random, prepare):
    rows = customers(random, customer_id=IDS["numbers"], income=lambda owner: random.lognormal(10, 1, 500)[owner])
    with pytest.raises(InputError, match="--group customer_id"):
        prepare(rows, drop="customer_id")
    assert features(prepare(rows, drop=["customer_id", "income"])) == ["a", "b"]


def test_numbers_that_repeat_together_are_asked_about_as_the_id_that_the_table_lacks(random, prepare):
    incomes, ages = random.lognormal(10, 1, 500), random.uniform(20, 70, 500)
    with pytest.raises(InputError, match=r"'(age|income)' repeats as an id does"):
        prepare(customers(random, income=incomes.__getitem__, age=ages.__getitem__))


def test_a_text_that_gives_the_label_away_is_asked_about_beside_useful_columns(random, prepare):
    rows, words = claims(random), ["claim", "sent", "by", "mail", "phone", "car", "house", "minor", "damage", "again"]
    notes = [" ".join(chosen) for chosen in random.choice(words, (SIZE, 8))]
    rows["note"] = [
        f"{note} chargeback" if is_positive else note for note, is_positive in zip(notes, rows.y, strict=True)
    ]
    with pytest.raises(InputError, match="'note' gives the label away"):
        prepare(rows, folds=2)
    assert features(prepare(rows, folds=2, text="note")) == ["a", "b", "note"]
    assert features(prepare(rows, folds=2, drop="a")) == ["b", "note"]


def waves(random):
    day = np.sort(random.integers(300, size=6000))
    return day, claims(random, 6000, shift=3.5 * (random.random(60) < 0.15)[day // 5] - 1.5)


DATES = {
    "date": lambda day: pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
    "seen": lambda day: 1_700_000_000 + 86_400 * day,
    "day": lambda day: day,
}


@pytest.mark.parametrize("name", DATES)
def test_a_date_that_matters_is_asked_about(name, random, prepare):
    day, rows = waves(random)
    rows[name] = DATES[name](day)
    with pytest.raises(InputError, match=rf"'{name}' is a date.* \d+% .* -?\d+% .*--time {name}.*--keep {name}"):
        prepare(rows)
    assert prepare(rows, folds=2, time=name).forward
    assert name in features(prepare(rows, keep=name))


AFTERWARDS = {
    "a sum": lambda y, luck: np.where(y & (luck < 0.9), 100 * luck, 0),
    "for some": lambda y, luck: np.where(y & (luck < 0.4), 100 * luck, np.nan),
    "with slips": lambda y, luck: np.where(luck < np.where(y, 0.9, 0.02), "closed", "open"),
    "a case's code": lambda y, luck: np.where(y & (luck < 0.6), [f"K{at}" for at in range(len(y))], ""),
    "blank for positives": lambda y, luck: np.where(y, np.nan, luck),
    "a measure": lambda y, luck: 0.9 * y + luck,
}


@pytest.mark.parametrize("kind", AFTERWARDS)
@pytest.mark.parametrize("in_time", [False, True])
def test_a_column_that_gives_the_label_away_is_asked_about(kind, in_time, random, prepare):
    rows = claims(random).assign(when=DATES["date"](np.arange(SIZE) // 20))
    rows["Paid back"] = AFTERWARDS[kind](rows.y, random.random(SIZE))
    with pytest.raises(
        InputError, match=r"'Paid back' gives .* \d+% .* -?\d+%.*--drop 'Paid back'.*--keep 'Paid back'"
    ):
        prepare(rows, folds=2, time="when" if in_time else None)


def test_a_column_that_gives_away_one_of_three_classes_is_asked_about(random, prepare):
    rows = claims(random)
    rows["y"] = np.where(random.random(SIZE) < 0.03, 2, rows.y)
    with pytest.raises(InputError, match="'appeal' gives the label away"):
        prepare(rows.assign(appeal=rows.y == 2))


def test_all_questions_come_in_one_message_and_none_hides_another(random, prepare):
    rows = customers(random, customer=IDS["words"])
    rows = rows.assign(refund=rows.y * 20.0, status=np.where(rows.y, "closed", "open"))
    with pytest.raises(InputError) as stop:
        prepare(rows)
    assert [line.split("'")[1] for line in str(stop.value).splitlines()[1:]] == ["refund", "status", "customer"]
    assert features(prepare(rows, drop=["refund", "status"], group="customer")) == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_asked_where_the_answer_makes_no_difference(seed, prepare):
    random = np.random.default_rng(seed)
    day, strong = np.sort(random.integers(400, size=SIZE)), random.normal(size=SIZE)
    late, region = random.integers(400, size=SIZE), random.normal(size=(200, 2))[random.integers(200, size=SIZE)]
    rows = claims(random, shift=2.5 * strong + 2 * (day % 7 == 0) + late / 70 + 1.5 * region[:, 0] - 5)
    rows = rows.assign(late=late, wealth=region[:, 0], rainfall=region[:, 1])
    rows = rows.assign(strong=strong, date=DATES["date"](day), customer=IDS["words"](random.integers(400, size=SIZE)))
    assert prepare(rows).warnings == []


def test_a_sample_with_weights_is_audited_as_the_rows_that_it_stands_for(random, prepare):
    flag = random.random(200_000) < 0.002
    rows = claims(random, 200_000, shift=4 * flag - 4.5).assign(flag=flag)
    rows = rows[rows.y | (random.random(200_000) < 0.005)]
    assert "flag" in features(prepare(rows.assign(w=np.where(rows.y, 1, 200)), weight="w"))


def test_the_probe_scores_several_sets_of_rows_as_it_does_each(random):
    rows = claims(random)
    typed = [(Number(name), rows[name].to_numpy()) for name in "ab"]
    training, *held_out = (np.arange(SIZE) % 3 == part for part in range(3))
    probe = Probe(rows.y.to_numpy())
    together = probe.predict_each(typed, training, held_out)
    apart = [probe.predict(typed, training, mask) for mask in held_out]
    np.testing.assert_array_equal(together.logits, np.concatenate([part.logits for part in apart]))
    np.testing.assert_array_equal(together.labels, np.concatenate([rows.y[mask] for mask in held_out]))
