"""Pretrained backbones, from a folder or by their Hugging Face name."""

import importlib.util
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..common.files import digest_files
from ..common.messages import first_line, say
from ..errors import InputError, suggest
from .spec import BACKBONE_CONFIG, BACKBONE_WEIGHTS, BUILT_IN, PREPROCESSING, TOKENIZER, read_config

BACKBONE_FILES = [BACKBONE_CONFIG, BACKBONE_WEIGHTS]


def find_backbone(model: str, folder: Path, of_text: bool = False) -> Path:
    """`folder` is where `model` points, should it be a path."""
    if not folder.is_dir():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
            raise InputError(f"unknown model {model!r}, and no such folder. {suggest(model, BUILT_IN)}")
        folder = _from_hub(model, of_text)
    if not _is_complete(folder):
        files = " and ".join(BACKBONE_FILES)
        raise InputError(f"the backbone {model!r} needs {files}, as timm and transformers save them")
    if of_text and not (folder / TOKENIZER).is_file():
        raise InputError(f"a table's backbone encodes text, and {model!r} has no {TOKENIZER}")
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
def _from_hub(name: str, of_text: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    # The cache comes first, so that a study neither calls out again nor changes when the hub does.
    cached = try_to_load_from_cache(name, BACKBONE_CONFIG)
    is_cached = isinstance(cached, str) and _is_complete(Path(cached).parent)
    if is_cached and _has_input_settings(Path(str(cached)).parent, of_text):
        return Path(str(cached)).parent
    say(f"Downloading {name} from Hugging Face")
    try:
        folder = Path(hf_hub_download(name, BACKBONE_CONFIG)).parent
        for file in [TOKENIZER] if of_text else PREPROCESSING:
            if not _has_input_settings(folder, of_text):
                with suppress(EntryNotFoundError):
                    hf_hub_download(name, file)
        hf_hub_download(name, BACKBONE_WEIGHTS)
    except Exception as error:
        raise InputError(f"{name!r} is no folder, and cannot be downloaded ({first_line(error)})") from None
    return folder


def _has_input_settings(folder: Path, of_text: bool) -> bool:
    """timm keeps them in its configuration, and transformers in a file of their own."""
    names = [TOKENIZER] if of_text else PREPROCESSING
    return "architecture" in read_config(folder) or any((folder / name).is_file() for name in names)
