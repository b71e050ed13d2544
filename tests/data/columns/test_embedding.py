"""Columns of vectors: a user's own, and those of a tiny random encoder. The data is synthetic."""

import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import wauc
from messages import ENGLISH, SPAM, messages
from samples import prepared
from studies import call
from wauc.data.columns.embedding import Embedding
from wauc.data.splitting.folds import FoldRows
from wauc.errors import InputError, InputWarning
from wauc.models.frozen import FrozenBackbone
from wauc.models.spec import describe_backbone

QUICK = {"methods": "logistic", "trials": 1, "folds": 2}
RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(1200, 48)).astype(np.float32)
# The label lies along the axis of least spread, which the principal components leave out.
ROWS = pd.DataFrame(
    {
        "Vector": list(VECTORS * np.linspace(0.7, 1, 48, dtype="f")),
        "y": RANDOM.random(1200) < expit(4 * VECTORS[:, 0] - 2),
    }
)


def test_a_copy_outside_the_sample_gets_no_logit_that_knows_its_label(monkeypatch):
    monkeypatch.setattr("wauc.data.columns.cross_fitting.MOST_ROWS", 150)
    random = np.random.default_rng(1)
    vectors = np.tile(random.normal(size=(150, 120)).astype(np.float32), (6, 1))
    classes = np.tile(random.integers(3, size=150), 6)
    folds = FoldRows.of(np.tile(np.arange(150) % 2, 6), None, False)
    column, fitted = Embedding("vector", length=120).fit(vectors, classes, folds)
    for fold, training in enumerate(folds.training):
        for label in range(3):
            logits = column.in_fold(fold).logit(fitted, label)
            assert roc_auc_score(classes[training] == label, logits[training]) < 0.68


@pytest.fixture(scope="module")
def report():
    return wauc.compare(ROWS.assign(Vector=ROWS.Vector.mask(ROWS.index % 50 == 0, None)), "y", "0.5", **QUICK)


def test_a_users_vectors_are_learnt_from_and_score_alike_in_any_form(report, tmp_path):
    assert report.results.auc[0] > 0.85
    report.model.save(tmp_path / "model")
    rows, expected = ROWS[:20], report.model.predict(ROWS[:20], explain=1)
    assert expected.reason_1[0].startswith("Vector = this vector")
    fixed_length = pl.DataFrame({"Vector": np.stack(rows.Vector)})
    np.testing.assert_allclose(report.model.predict(fixed_length).score, expected.score, atol=1e-6)
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    rows.to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.parquet", "a.jsonl", "a.csv"):
        call("predict", "model", name, "--out", "scored.parquet", cwd=tmp_path)
        np.testing.assert_allclose(pd.read_parquet(tmp_path / "scored.parquet").score, expected.score, atol=1e-5)


def test_other_vectors_are_warned_of_or_named(report):
    with pytest.warns(InputWarning, match="Vector: 100% of the rows lie far from"):
        report.model.predict(ROWS.assign(Vector=ROWS.Vector * 2))
    ragged = ROWS.assign(Vector=[vector[: 47 if at == 7 else 48] for at, vector in enumerate(ROWS.Vector)])
    for use in (report.model.predict, lambda rows: wauc.compare(rows, "y", **QUICK)):
        with pytest.raises(InputError, match=r"row 8: .* is no vector of 48 numbers"):
            use(ragged)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    folder, vocabulary = (
        tmp_path_factory.mktemp("encoder"),
        {word: at for at, word in enumerate(["?", *ENGLISH, *SPAM])},
    )
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes))
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder, lambda text: model.eval()(torch.tensor([tokenizer.encode(text).ids])).last_hidden_state.detach()


@pytest.mark.slow
def test_an_encoders_vector_is_the_mean_of_transformers_own_states(encoder):
    (folder, states_of), texts = encoder, list(messages(20).Message)
    means = np.concatenate([states_of(text).mean(dim=1) for text in texts])
    vectors = FrozenBackbone(describe_backbone(folder, (), None), folder).encode([*texts, "", "ok " * 5000])
    np.testing.assert_allclose(vectors[:20], means / np.linalg.norm(means, axis=1, keepdims=True), atol=1e-5)
    assert np.isfinite(vectors).all()


@pytest.mark.slow
def test_the_encoders_stage_is_cached_and_resumes(encoder, tmp_path, capsys):
    messages().to_csv(tmp_path / "a.csv", index=False)
    settings = {"path": str(tmp_path / "a.csv"), "label": "spam", "backbone": str(encoder[0])}
    first = prepared(tmp_path / "study", settings)
    assert "600 texts: 600 computed now" in capsys.readouterr().err
    assert [column.name for column in first.schema.columns] == ["message", "the meaning of message"]
    min(tmp_path.glob("study/.features/*/*.safetensors"), key=lambda path: path.stat().st_size).write_bytes(b"cut")
    assert prepared(tmp_path / "study", settings).fingerprint == first.fingerprint
    assert "88 computed now, 512 reused" in capsys.readouterr().err


@pytest.mark.slow
def test_a_model_carries_its_encoder(encoder, tmp_path, comparisons, monkeypatch):
    backbone, fresh = shutil.copytree(encoder[0], tmp_path / "encoder"), messages(100, 1)
    wauc.compare(messages(), "spam", backbone=backbone, test=fresh, refit=False, **QUICK).model.save(tmp_path / "model")
    with pytest.raises(InputError, match="encodes a table's text, and the data frame has none"):
        wauc.compare(ROWS, "y", backbone=backbone, **QUICK)
    shutil.rmtree(backbone)
    scored = wauc.load_model(tmp_path / "model").predict(fresh, explain=2)
    np.testing.assert_allclose(scored.score, comparisons[0].winner.scores["test"], atol=1e-5)
    assert scored.reason_2.str.startswith("the meaning of Message").any()
    assert "transformers==" in (tmp_path / "model/requirements.txt").read_text()

    def start_cuda():
        raise AssertionError("CUDA was started")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("wauc.models.precision.has_bfloat16", start_cuda)
    model = wauc.load_model(tmp_path / "model")
    assert model.predict(fresh, explain=2, gpu=False).equals(scored)
    fresh.to_csv(tmp_path / "new.csv", index=False)
    call("predict", "model", "new.csv", "--no-gpu", "--out", "scored.csv", cwd=tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scored.csv").score, scored.score, atol=1e-5)
    with pytest.raises(AssertionError, match="CUDA was started"):
        model.predict(fresh)
