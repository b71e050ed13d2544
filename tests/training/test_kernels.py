"""A GPU needs no C compiler. Torch's dispatcher shows which kernel it would run there, even without a card."""

import numpy as np
import pytest
import torch

from wauc.models import frozen
from wauc.models.frozen import FrozenBackbone, Placement
from wauc.models.kernels import use_prebuilt_kernels
from wauc.models.rows import Rows
from wauc.models.spec import ModelSpec

OVERRIDES = getattr(torch.backends, "python_native", None)


def bmm_is_overridden():
    """Whether a kernel written in Python takes batched products on CUDA."""
    lines = torch._C._dispatch_dump("aten::bmm").splitlines()
    return any(line.startswith("CUDA: ") and "_native/registry.py" in line for line in lines)


@pytest.fixture
def with_triton():
    if OVERRIDES is None or not OVERRIDES.get_dsl_operations("triton"):
        pytest.skip("this build of torch sends nothing to Triton")
    OVERRIDES.triton.enabled = True
    assert bmm_is_overridden()


def test_rows_for_a_card_switch_triton_off_and_rows_for_the_cpu_do_not(with_triton, monkeypatch):
    monkeypatch.setattr("wauc.models.rows._fits", lambda size, device: False)
    Rows(np.zeros((1, 1), np.float32), torch.device("cpu"))
    assert bmm_is_overridden()
    Rows(np.zeros((1, 1), np.float32), torch.device("cuda"))
    assert not bmm_is_overridden()


class Encoder:
    """Gives its device in place of vectors."""

    def to(self, device):
        return lambda texts: device


def test_a_backbone_follows_the_current_card_without_triton(with_triton, monkeypatch, tmp_path):
    monkeypatch.setattr(FrozenBackbone, "_new_network", lambda backbone: Encoder())
    monkeypatch.setattr(frozen, "placement", lambda: Placement("cuda", "float32"))
    backbone = FrozenBackbone(ModelSpec("transformers/bert", ()), tmp_path)
    for card in (1, 0):
        monkeypatch.setattr(torch.cuda, "current_device", lambda card=card: card)
        assert backbone.encode(["text"]) == f"cuda:{card}"
    assert not bmm_is_overridden()


def test_no_other_override_that_builds_kernels_is_installed(with_triton):
    """The kind "native" calls prebuilt libraries, and only for operations that no model of ours has."""
    assert {kind for kind in OVERRIDES.all_dsls if OVERRIDES.get_dsl_operations(kind)} <= {"triton", "native"}


def test_a_torch_without_the_switch_is_left_alone(monkeypatch):
    monkeypatch.setattr(torch, "backends", object())
    use_prebuilt_kernels()
