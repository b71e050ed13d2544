"""Finds pretrained backbones, in a folder or by their Hugging Face name."""

import importlib.util
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..common.files import digest_files, write_atomically
from ..common.messages import first_line, say, warn
from ..errors import InputError, suggest
from .spec import BACKBONE_CONFIG, BACKBONE_WEIGHTS, BUILT_IN, PREPROCESSING, TOKENIZER, is_timm_config, read_config
from .text_settings import read_text_settings, settings_files

# The files that every backbone has.
BACKBONE_FILES = [BACKBONE_CONFIG, BACKBONE_WEIGHTS]
# owner/model
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def find_backbone(model: str, folder: Path, of_text: bool = False) -> Path:
    """The folder that holds a backbone, which is downloaded if need be. An unusable one is an `InputError`.

    Args:
        model: The backbone as the user named it: a path, or a name on Hugging Face.
        folder: Where `model` points, should it be a path.
        of_text: Whether it is to encode text, and so needs a tokenizer.
    """
    if not folder.is_dir():
        if not _HUB_NAME.fullmatch(model):
            raise InputError(f"unknown model {model!r}, and no such folder. {suggest(model, BUILT_IN)}")
        folder = _from_hub(model, of_text)
        if of_text:
            _fetch_text_settings(model, folder)
    if not _is_complete(folder):
        files = " and ".join(BACKBONE_FILES)
        raise InputError(f"the backbone {model!r} needs {files}, as timm and transformers save them")
    if of_text and not (folder / TOKENIZER).is_file():
        raise InputError(f"a table's backbone encodes text, and {model!r} has no {TOKENIZER}")
    if of_text:
        # Settings that cannot be followed are refused now, before any work.
        read_text_settings(folder)
    if not is_timm_config(read_config(folder)) and not importlib.util.find_spec("transformers"):
        raise InputError(f"{model!r} is a transformers model. Install them: pip install 'wauc[transformers]'")
    return folder


def is_downloaded(file: Path) -> bool:
    """Whether a backbone's file lies in Hugging Face's cache, as snapshots/REVISION/FILE."""
    return file.parent.parent.name == "snapshots"


@cache
def backbone_digest(folder: Path) -> str:
    """A digest of a backbone's configuration and weights."""
    return digest_files(folder / name for name in BACKBONE_FILES)


def _is_complete(folder: Path) -> bool:
    return all((folder / name).is_file() for name in BACKBONE_FILES)


@cache
def _from_hub(name: str, of_text: bool) -> Path:
    """The backbone's folder in Hugging Face's cache."""
    from huggingface_hub import try_to_load_from_cache

    input_files = (TOKENIZER,) if of_text else PREPROCESSING
    # The cache comes first, so that a study neither calls out again nor changes when the hub does.
    cached_config = try_to_load_from_cache(name, BACKBONE_CONFIG)
    if isinstance(cached_config, str):
        folder = Path(cached_config).parent
        if _is_complete(folder) and _has_input_settings(folder, input_files):
            return folder
    say(f"Downloading {name} from Hugging Face")
    try:
        return _download(name, input_files)
    except Exception as error:
        raise InputError(f"{name!r} is no folder, and cannot be downloaded ({first_line(error)})") from None


def _download(name: str, input_files: Sequence[str]) -> Path:
    """Fetches a backbone, with the first of `input_files` that it has if it needs one. Returns its folder."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    folder = Path(hf_hub_download(name, BACKBONE_CONFIG)).parent
    for file in input_files:
        if _has_input_settings(folder, input_files):
            break
        with suppress(EntryNotFoundError):
            hf_hub_download(name, file)
    hf_hub_download(name, BACKBONE_WEIGHTS)
    return folder


@cache
def _fetch_text_settings(name: str, folder: Path) -> None:
    """Adds a model's sentence-transformers files, if it has any, to its folder in the cache, at the same revision."""
    from huggingface_hub import hf_hub_download

    revision = folder.name
    try:
        on_hub = _files_on_hub(name, revision)
        for file in settings_files(folder):
            if file in on_hub and not (folder / file).is_file():
                hf_hub_download(name, file, revision=revision)
    except InputError:
        raise
    except Exception as error:
        # Another program may have filled the cache, for a machine that never reaches the hub.
        warn(f"cannot ask Hugging Face how {name} pools a text, so only its cached files count ({first_line(error)})")


def _files_on_hub(name: str, revision: str) -> list[str]:
    """The files of a model's revision. The hub is asked once, as its cache may not note that a file is absent."""
    from huggingface_hub import cached_assets_path, list_repo_files

    listing = cached_assets_path("wauc", namespace=name, subfolder=revision) / "files.txt"
    if not listing.is_file():
        write_atomically(listing, "\n".join(list_repo_files(name, revision=revision)))
    return listing.read_text(encoding="utf-8").splitlines()


def _has_input_settings(folder: Path, input_files: Sequence[str]) -> bool:
    """Whether the folder says how inputs are prepared: timm's in its configuration, transformers' in another file."""
    return is_timm_config(read_config(folder)) or any((folder / name).is_file() for name in input_files)
