"""Free text, on synthetic messages."""

import sys
import uuid
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.metrics import roc_auc_score

import wauc
from messages import CHINESE, CHINESE_SPAM, SPAM, messages
from samples import prepared
from studies import call, run
from wauc.data import ngrams
from wauc.data.columns import KINDS, Text, tokens
from wauc.data.splitting.folds import TEST, FoldRows
from wauc.data.table.frames import read_frame
from wauc.errors import InputError, InputWarning
from wauc.settings.datasets import Dialect

RANDOM = np.random.default_rng(0)
QUICK = {"methods": "logistic", "trials": 1, "folds": 2}
SYLLABLES = ["an", "ber", "co", "del", "fi", "gar", "lo", "mar", "ni", "son", "ta", "vi", "w", "x"]


@pytest.fixture(autouse=True)
def _same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def name():
    return "".join(RANDOM.choice(SYLLABLES, RANDOM.integers(2, 5)))


CELLS = {
    "text": {
        "sentences": lambda at: " ".join(name() for _ in range(8)),
        "templates": lambda at: f"your order of {at % 150} things is on its way to {SYLLABLES[at % 5]}",
        "mostly no comment": lambda at: "no comment" if at % 9 else f"{name()} {name()}",
        "several placeholders": lambda at: ["-", "-", "-", "-", "ok", "ok", "none", name()][at % 8],
        "among canned replies": lambda at: f"thanks {SYLLABLES[at % 13]}" if at % 6 else f"{name()} is {name()}",
        "names": lambda at: f"{name().title()} {name().title()}",
        "surnames": lambda at: name(),
        "e-mail": lambda at: f"{name()}{at}@{name()}.com",
        "URLs": lambda at: f"https://{name()}.org/{at}?q={name()}",
        "Chinese": lambda at: "".join(RANDOM.choice(CHINESE, 4)),
        "Russian": lambda at: " ".join(RANDOM.choice(["дом", "банк", "счёт", "день", "карта", "перевод"], 6)),
    },
    None: {
        "counted": lambda at: f"customer-{at}",
        "uuid": lambda at: str(uuid.UUID(bytes=RANDOM.bytes(16))),
        "hex": lambda at: f"{RANDOM.integers(1 << 40):x}",
        "base 62": lambda at: "".join(RANDOM.choice(list("ABCDEFGHabcdefgh0123"), 10)),
        "numbered URLs": lambda at: f"https://shop.example/item/{at}",
    },
    "category": {
        "towns": lambda at: f"New {SYLLABLES[at % 13]}ton by {SYLLABLES[at % 7]}",
        "mostly one town": lambda at: "Leeds" if at % 5 else f"{SYLLABLES[at % 13]}{SYLLABLES[at % 3]}ton",
        "ids or none": lambda at: "none" if at % 5 else f"customer-{at}",
        "bands": lambda at: ["1", "1", "2-10", "over 10", "1"][at % 5],
    },
}


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in CELLS for case in CELLS[kind]])
def test_text_is_told_from_ids_and_categories(kind, case):
    sheet = read_frame(pd.DataFrame({"a": list(map(CELLS[kind][case], range(1000)))}), Dialect())
    assert next((candidate.kind for candidate in KINDS if candidate.recognises(sheet, "a")), None) == kind


def test_the_features_are_scikit_learns_tf_idf():
    counts = ngrams.count_ngrams(list(messages(50).Message))
    vocabulary = np.unique(counts.indices)[::2]
    known = ngrams.known_counts(counts, vocabulary)
    halves = [vocabulary < ngrams.WORDS_END, vocabulary >= ngrams.WORDS_END]
    assert (known != counts[:, vocabulary]).nnz == 0
    oracles = [TfidfTransformer(sublinear_tf=True).fit(known[:, half]) for half in halves]
    rarities = np.concatenate([oracle.idf_ for oracle in oracles])
    word_count = halves[0].sum()
    ours = ngrams.tf_idf(known, rarities, word_count, ngrams.euclidean_lengths(known, rarities, word_count))
    for half, oracle in zip(halves, oracles, strict=True):
        np.testing.assert_allclose(ours[:, half].toarray(), oracle.transform(known[:, half]).toarray(), atol=1e-6)


@pytest.mark.parametrize("texts", [["", "a  a a\tbanana!", "今天 晚上中奖", "", "banana bandana", ""], ["", " "]])
def test_runs_of_characters_are_counted_as_scikit_learn_counts_them(texts):
    plain = {"n_features": ngrams.WORDS_END, "alternate_sign": False, "norm": None}
    expected = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **plain).transform(texts)
    counts = ngrams.count_ngrams(texts)
    assert counts.has_sorted_indices
    assert (counts[:, ngrams.WORDS_END :] != expected).nnz == 0


def fitted_text(frame):
    """A column of a frame's messages, and its values."""
    column, cells = Text.learn(read_frame(frame, Dialect()), "message", [])
    folds = FoldRows.of(np.resize([0, 1, TEST], len(frame)), None, refits_on_test=True)
    return column.fit(cells, frame.spam.to_numpy(bool), folds)


def test_the_size_of_the_batches_changes_no_value(monkeypatch):
    monkeypatch.setattr("wauc.data.columns.cross_fitting.MOST_ROWS", 100)
    frame = pd.concat([messages(150), messages(150)[::3].assign(Message=None), messages(150)[::2]])
    sheet = read_frame(frame, Dialect())
    column, values = fitted_text(frame)
    new_values, _ = column.read(sheet)
    monkeypatch.setattr(tokens, "_BATCH_CHARACTERS", 1000)
    monkeypatch.setattr("wauc.data.columns.text._ROWS_AT_A_TIME", 7)
    np.testing.assert_array_equal(fitted_text(frame)[1], values)
    np.testing.assert_array_equal(column.read(sheet)[0], new_values)


def prepare_messages(tmp_path, frame, **settings):
    frame.to_csv(tmp_path / "a.csv", index=False)
    return prepared(tmp_path / "study", {"path": str(tmp_path / "a.csv"), "label": "spam"} | settings, folds=3)


def features_of(data, fold):
    encoding, training = data.schema.fit_encoding(
        "native", data.training("x", fold), data.training("y", fold), fold=fold
    )
    return training, encoding(data.validation("x", fold))


def leaks(tmp_path, monkeypatch, most_rows, copies):
    """How far from chance the logit ranks random labels: at worst in a fold's training rows, and in its others."""
    monkeypatch.setattr("wauc.data.columns.cross_fitting.MOST_ROWS", most_rows)
    rows = 1200 // copies
    sentences = [CELLS["text"]["sentences"](0) for _ in range(rows)]
    noise = pd.DataFrame({"Message": sentences, "spam": RANDOM.random(rows) < 0.4})
    data = prepare_messages(tmp_path, pd.concat([noise] * copies))
    in_training = []
    in_validation = []
    for fold in range(3):
        training, validation = features_of(data, fold)
        in_training.append(abs(roc_auc_score(data.training("y", fold), training[:, 0]) - 0.5))
        in_validation.append(abs(roc_auc_score(data.validation("y", fold), validation[:, 0]) - 0.5))
    return max(in_training), max(in_validation)


@pytest.mark.parametrize(("most_rows", "copies"), [(50_000, 2), (300, 1), (300, 2)])
def test_no_row_has_a_feature_that_knows_its_label(most_rows, copies, tmp_path, monkeypatch):
    assert max(leaks(tmp_path, monkeypatch, most_rows, copies)) < 0.15


def test_a_placeholder_has_the_same_logit_in_training_as_in_new_rows(tmp_path):
    is_comment = RANDOM.random(1200) < 0.3
    sentences = [CELLS["text"]["sentences"](0) if has_one else "no comment" for has_one in is_comment]
    frame = pd.DataFrame({"Message": sentences, "age": RANDOM.random(1200)})
    data = prepare_messages(tmp_path, frame.assign(spam=RANDOM.random(1200) < np.where(is_comment, 0.5, 0.03)))
    # The age comes first, and then the logit. Most rows have the placeholder, so the median logit is its own.
    training, validation = (np.median(features[:, 1]) for features in features_of(data, 0))
    assert training == pytest.approx(validation, abs=0.3)


@pytest.fixture(scope="module")
def model():
    return wauc.compare(messages(), "spam", "0.5", **QUICK).model


@pytest.mark.slow
def test_every_method_learns_from_text_that_is_fitted_once_for_each_fold(monkeypatch, capsys):
    cross_fit = Mock(wraps=tokens.cross_fit)
    monkeypatch.setattr(tokens, "cross_fit", cross_fit)
    frame = messages().assign(Sender=[CELLS["text"]["e-mail"](at) for at in range(600)])
    methods = "gbdt,catboost,forest,ce,wauc-gau,opauc,sklearn.naive_bayes:GaussianNB"
    small = {"sweep.space": {"catboost": {"depth": 2}, "forest": {"trees": 25}}, "train.batch_size": 32}
    report = wauc.compare(frame, "spam", "0.7", epochs=5, set=small, **QUICK | {"methods": methods})
    assert "Read as text: message, sender." in capsys.readouterr().err
    assert report.results.auc.min() > 0.85
    # Two columns, in two folds and the refit.
    assert cross_fit.call_count == 6


def test_reasons_name_the_words_in_any_script(model):
    rows = pd.DataFrame({"Message": ["See you at lunch, WINNER! thanks", None]})
    with pytest.warns(InputWarning, match="Message: 1 row with a blank where training had none"):
        assert model.predict(rows, explain=1).reason_1[0] == "Message has 'winner' (raises the score)"
    chinese = wauc.compare(messages(600, 0, CHINESE, CHINESE_SPAM, ""), "spam", "0.5", **QUICK)
    assert chinese.results.auc[0] > 0.85
    explained = chinese.model.predict(pd.DataFrame({"Message": ["今天晚上中奖一起吃饭"]}), explain=1)
    assert explained.reason_1[0].startswith("Message has '中奖'")


def test_drift_notices_other_text_and_not_more_of_the_same(model):
    with pytest.warns(InputWarning, match=r"Message: \d+% of the rows have text of which over \d+% is unlike"):
        model.predict(pd.DataFrame({"Message": [CELLS["text"]["sentences"](0) for _ in range(40)]}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn_explicit", pytest.fail)
        for seed in range(6):
            model.predict(messages(600, seed))


def test_text_can_be_forced(tmp_path):
    codes = messages().assign(
        Message=lambda rows: [f"{'XQ' if spam else 'AB'}-{at:04}" for at, spam in enumerate(rows.spam)]
    )
    with pytest.raises(InputError, match="has no column that varies"):
        prepare_messages(tmp_path, codes)
    data = prepare_messages(tmp_path, codes, text="message")
    assert roc_auc_score(data.validation("y", 0), features_of(data, 0)[1][:, 0]) == 1


@pytest.mark.slow
def test_a_saved_model_scores_text_alike_alone_from_a_file_and_without_torch(model, tmp_path):
    model.save(tmp_path / "model")
    rows = messages(30, 1).assign(Message=lambda frame: "=" + frame.Message + ', "quoted"\n' + SPAM[0])
    expected = model.predict(rows).score
    np.testing.assert_allclose([model.predict(rows[at : at + 1]).score.item() for at in range(30)], expected, atol=1e-6)
    rows.to_parquet(tmp_path / "a.parquet")
    call("predict", "model", "a.parquet", "--out", "guarded.csv", cwd=tmp_path)
    call("predict", "model", "guarded.csv", "--out", "again.csv", cwd=tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "again.csv").wauc_score, expected, atol=1e-6)
    listed = (tmp_path / "model/requirements.txt").read_text()
    assert ("scikit-learn==" in listed, "torch" in listed) == (True, False)
    script = "import sys, pandas, wauc; wauc.load_model('model').predict(pandas.read_parquet('a.parquet'), explain=1)"
    run(sys.executable, "-c", f"{script}; assert not {{'torch', 'numba'}} & set(sys.modules)", cwd=tmp_path)
