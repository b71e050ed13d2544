"""An encoder of text follows the settings that sentence-transformers stores with it. The encoder is tiny and random."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from wauc.errors import InputError
from wauc.models import backbones
from wauc.models.backbones import find_backbone
from wauc.models.feature_cache import FeatureCache
from wauc.models.frozen import FrozenBackbone
from wauc.models.pretrained import transformers_model
from wauc.models.spec import describe_backbone

pytestmark = pytest.mark.slow

WORDS = ["?", "[CLS]", "[SEP]", "query", "free", "prize"]
TEXT = "free prize"


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """Its folder, and a function that gives the states of some words."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(WORDS), **sizes)).eval()
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))

    def states_of(text):
        ids = [WORDS.index(word) for word in f"[CLS] {text} [SEP]".split()]
        return model(torch.tensor([ids])).last_hidden_state[0].detach().numpy()

    return folder, states_of


@pytest.fixture
def stating(bert, tmp_path):
    """A function that gives a copy of the encoder with these settings. Other files are named without `.json`."""

    def stating(pooling, steps=("Pooling",), **files):
        folder = shutil.copytree(bert[0], tmp_path / "encoder")
        modules = [{"type": f"sentence_transformers.models.{step}", "path": f"1_{step}"} for step in steps]
        (folder / "1_Pooling").mkdir()
        for name, content in ({"modules": modules, "1_Pooling/config": pooling} | files).items():
            (folder / f"{name}.json").write_text(json.dumps(content))
        return folder

    return stating


def vector(folder, text=TEXT):
    return FrozenBackbone.of_text(folder).encode([text])[0]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_lasttoken": True}, lambda states: states[-1]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda states: states.sum(0) / 2),
        ({"pooling_mode": "weightedmean"}, lambda states: np.array([0.1, 0.2, 0.3, 0.4]) @ states),
        ({"pooling_mode": ["mean", "max"]}, lambda states: np.append(states.mean(0), states.max(0))),
    ],
)
def test_the_tokens_are_pooled_as_the_model_states(pooling, pool, bert, stating):
    _, states_of = bert
    np.testing.assert_allclose(vector(stating(pooling)), pool(states_of(TEXT)), atol=1e-5)


@pytest.mark.parametrize(("include_prompt", "first"), [(True, 0), (False, 2)])
def test_the_default_prompt_comes_first(include_prompt, first, bert, stating):
    _, states_of = bert
    prompts = {"prompts": {"asking": "query ", "other": "prize "}, "default_prompt_name": "asking"}
    folder = stating({"include_prompt": include_prompt}, ["Pooling", "Normalize"], config_sentence_transformers=prompts)
    mean = states_of(f"query {TEXT}")[first:].mean(0)
    np.testing.assert_allclose(vector(folder), mean / np.linalg.norm(mean), atol=1e-5)


def test_a_text_is_lowered_and_cut_as_the_model_states(bert, stating):
    _, states_of = bert
    folder = stating({}, sentence_bert_config={"do_lower_case": True, "max_seq_length": 4})
    np.testing.assert_allclose(vector(folder, "FREE Prize query"), states_of(TEXT).mean(0), atol=1e-5)


def test_a_stored_encoder_keeps_its_settings_and_one_stored_without_them_takes_the_mean(bert, stating, tmp_path):
    _, states_of = bert
    backbone = FrozenBackbone.of_text(stating({"pooling_mode": "cls"}))
    backbone.copy_to(tmp_path / "backbone")
    stored = json.loads(json.dumps(backbone.to_json()))
    np.testing.assert_allclose(FrozenBackbone.from_json(stored, tmp_path).encode([TEXT])[0], states_of(TEXT)[0], 1e-5)
    del stored["text_settings"]
    earlier = FrozenBackbone.from_json(stored, tmp_path)
    mean = states_of(TEXT).mean(0)
    np.testing.assert_allclose(earlier.encode([TEXT])[0], mean / np.linalg.norm(mean), atol=1e-5)
    # The two have the same weights, and must not share their cached vectors.
    for encoder in (replace(earlier, folder=backbone.folder), backbone):
        (cached,) = FeatureCache(tmp_path / "cache", encoder, "texts").fetch([b"key"], lambda indices: [TEXT], 1)
        np.testing.assert_array_equal(cached, encoder.encode([TEXT])[0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pooling": {"pooling_mode": "median"}}, "the pooling 'median'"),
        ({"pooling": []}, "unlike those of sentence-transformers"),
        ({"pooling": {}, "steps": ["Dense"]}, "no subfolder for Pooling"),
        ({"pooling": {}, "config_sentence_transformers": {"default_prompt_name": "gone"}}, "default prompt 'gone'"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused_before_any_work(settings, cause, stating):
    with pytest.raises(InputError, match=cause):
        find_backbone("mine", stating(**settings), of_text=True)


def test_a_cached_model_gets_its_settings_once_the_hub_answers(bert, stating, tmp_path, monkeypatch, capsys):
    on_hub = stating({"pooling_mode": "cls"})
    cached = shutil.copytree(bert[0], tmp_path / "snapshots/abc")

    def download(name, file, revision):
        assert revision == "abc"
        (cached / file).parent.mkdir(exist_ok=True)
        shutil.copy(on_hub / file, cached / file)

    def offline(*arguments, **options):
        raise ConnectionError

    def pooling_with(list_repo_files, hf_hub_download):
        monkeypatch.setattr("huggingface_hub.list_repo_files", list_repo_files)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", hf_hub_download)
        backbones._fetch_text_settings.cache_clear()
        folder = find_backbone("owner/cached", tmp_path / "absent", of_text=True)
        return FrozenBackbone.of_text(folder).text_settings.pooling

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda name, file: str(cached / file))
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda library, namespace, subfolder: tmp_path / "assets")
    assert pooling_with(offline, offline) == ("mean",)
    assert "only its cached files count" in capsys.readouterr().err
    assert pooling_with(lambda name, revision: ["modules.json", "1_Pooling/config.json"], download) == ("cls",)
    assert pooling_with(offline, offline) == ("cls",)
    assert not capsys.readouterr().err


def test_a_models_own_code_is_refused_without_a_question(tmp_path, monkeypatch):
    questions = []
    monkeypatch.setattr("builtins.input", lambda question: questions.append(question) or "no")
    config = {"model_type": "unheard-of", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="needs code of its own"):
        transformers_model(describe_backbone(tmp_path, (), None), tmp_path)
    assert not questions
