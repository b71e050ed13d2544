"""Pretrained backbones, from a folder or by their Hugging Face name."""

import importlib.util
import re
from functools import cache
from pathlib import Path

from ..common.files import digest_files
from ..common.messages import first_line, say
from ..errors import InputError, suggest
from .spec import BACKBONE_CONFIG, BACKBONE_WEIGHTS, BUILT_IN, PREPROCESSING, read_config

BACKBONE_FILES = [BACKBONE_CONFIG, BACKBONE_WEIGHTS]


def find_backbone(model: str, folder: Path) -> Path:
    """`folder` is where `model` points, should it be a path."""
    if not folder.is_dir():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
            raise InputError(f"unknown model {model!r}, and no such folder. {suggest(model, BUILT_IN)}")
        folder = _from_hub(model)
    if not _is_complete(folder):
        files = " and ".join(BACKBONE_FILES)
        raise InputError(f"the backbone {model!r} needs {files}, as timm and transformers save them")
    if "architecture" not in read_config(folder) and not importlib.util.find_spec("transformers"):
        raise InputError(f"{model!r} is a transformers model. Install them: pip install 'wauc[transformers]'")
    return folder


def is_downloaded(file: Path) -> bool:
    """Whether it lies in Hugging Face's cache."""
    return file.parent.parent.name == "snapshots"


@cache
def backbone_digest(folder: Path) -> str:
    return digest_files(folder / name for name in BACKBONE_FILES)


def _is_complete(folder: Path) -> bool:
    return all((folder / name).is_file() for name in BACKBONE_FILES)


@cache
def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache comes first, so that a study neither calls out again nor changes when the hub does.
    cached = try_to_load_from_cache(name, BACKBONE_CONFIG)
    if isinstance(cached, str) and _is_complete(Path(cached).parent):
        return Path(cached).parent
    say(f"Downloading {name} from Hugging Face")
    try:
        folder = Path(hf_hub_download(name, BACKBONE_CONFIG)).parent
        if "architecture" not in read_config(folder):
            hf_hub_download(name, PREPROCESSING)
        hf_hub_download(name, BACKBONE_WEIGHTS)
    except Exception as error:
        raise InputError(f"{name!r} is no folder, and cannot be downloaded ({first_line(error)})") from None
    return folder
