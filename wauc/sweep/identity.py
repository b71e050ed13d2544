"""What a trial's result depends on, beside its data and settings: our revisions, libraries and the user's code."""

import ast
import sys
from dataclasses import MISSING, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..common.files import digest, digest_files
from ..common.parsing import parse
from ..common.sources import has_source, python_files
from ..comparison.study_metrics import criterion_sources
from ..data.columns import Category
from ..data.dataset import Dataset
from ..decisions.metrics import PAUC
from ..methods import LossMethod, get_method
from ..methods.gradient import is_built_in
from ..models.spec import ModelSpec
from ..options import TrainOptions
from ..settings.schema import Params
from .candidates import Candidate

# Of the code that all methods share: features, networks, the trainer and the criterion. Raise it with any change to
# seeded results there. tests/sweep/test_revisions.py fails until you do.
SHARED_REVISION = 1
# The same for how training uses weights that differ within a class. The first revision ignored them.
WEIGHTS_REVISION = 2
# The same for the variables that a user's loss makes. The first revision never trained them.
VARIABLES_REVISION = 2


def revisions(method: str) -> list[int]:
    """The shared revision, and that of each class that the method is built from."""
    classes = get_method(method).__mro__
    found = [SHARED_REVISION, *(vars(base)["revision"] for base in classes if "revision" in vars(base))]
    makes_tensors = any(not is_built_in(base) and "setup" in vars(base) for base in classes)
    if LossMethod in classes and makes_tensors:
        found.append(VARIABLES_REVISION)
    return found


def revisions_on(data: Dataset, method: str) -> list[tuple[str, int]]:
    """The revisions that only some data meets. A first revision is left out, so that a new one changes no other id."""
    found = []
    if data.weighting:
        found.append(("weights", WEIGHTS_REVISION))
    if data.schema and any(data.schema.directions):
        if any(isinstance(column, Category) for column in data.schema.columns):
            found.append(("monotone", get_method(method).monotone_revision))
    return [(name, revision) for name, revision in found if revision > 1]


def code_version(candidate: Candidate, model: ModelSpec) -> str:
    """A digest of the code that trains a candidate: our revisions, its libraries' versions and the user's source."""
    libraries = [*get_method(candidate.method).libraries, *model.libraries]
    # A build's suffix, such as +cpu, is no new version.
    library_versions = [version(name).split("+")[0] for name in libraries]
    if candidate.library:
        library_versions.append(getattr(sys.modules[candidate.library], "__version__", ""))
    return digest(revisions(candidate.method), library_versions, _source_versions(candidate.user_sources()))


def criterion_version(params: Params) -> str:
    """The criterion's name, with whatever else decides its figures: a bound, or the code of a user's function."""
    name = params.study.select_by
    if name == PAUC:
        return f"{name} {params.study.max_fpr!r}"
    if not has_source(name):
        return name
    sources = criterion_sources(params)
    if sources:
        return f"{name} {digest(_source_versions(sources))}"
    # A library is too large to read, so its version and the one module stand for it.
    module_name, _, _ = name.partition(":")
    package_name, _, _ = module_name.partition(".")
    library_version = str(getattr(sys.modules[package_name], "__version__", ""))
    file = getattr(sys.modules[module_name], "__file__", None)
    return f"{name} {digest(library_version, digest_files([Path(file)] if file else []))}"


def changed_fields(options: TrainOptions | ModelSpec) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults, so that a new field changes no identity."""
    changed = {}
    for field in fields(options):
        value = getattr(options, field.name)
        if field.default is MISSING or value != field.default:
            changed[field.name] = value
    return changed


@cache
def source_version(source: bytes) -> str:
    """A digest of what some code does: the same on any Python, and whatever its comments and docstrings say."""
    return digest(_outline(parse(source)))


def _source_versions(sources: list[Path]) -> list[str]:
    files = {file for source in sources for file in python_files(source)}
    return sorted(source_version(file.read_bytes()) for file in files)


def _outline(node: Any) -> Any:
    """A syntax tree as lists. Empty fields are left out, as each Python adds some."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _says_nothing(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    parts = {name: _outline(value) for name, value in ast.iter_fields(node) if value is not None}
    return [type(node).__name__, {name: part for name, part in parts.items() if part}]


def _says_nothing(node: Any) -> bool:
    """Whether a node is a docstring, or the empty text that some Pythons put into an f-string's format."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or (isinstance(node, ast.Constant) and node.value == "")
