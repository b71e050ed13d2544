"""The options of `wauc compare` and `wauc.compare`, gathered from the fields that declare them."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from .datasets import ImageList, TableSettings
from .declarations import HelpGroup, Option
from .schema import ReportSection, StudySection, SweepSection, TrainSection

Function = TypeVar("Function", bound=Callable[..., Any])

# Stands for the section of the user's dataset, whose name is known only when `compare` runs.
DATASET = "dataset"
# The sections whose fields may declare an option.
_SECTIONS = (
    (DATASET, TableSettings),
    (DATASET, ImageList),
    ("study", StudySection),
    ("sweep", SweepSection),
    ("train", TrainSection),
    ("report", ReportSection),
)
_DOCSTRING_WIDTH = 116


@dataclass(frozen=True)
class CompareOption:
    """An option, with the key of params.yaml that it sets."""

    section: str
    key: str
    field_type: Any
    declared: Option

    @property
    def name(self) -> str:
        """The keyword, which the command spells with hyphens."""
        return self.declared.name or self.key

    @property
    def command_type(self) -> type:
        """What the command takes: a switch, a number, a text, or a text for each item of a list."""
        if self.declared.command_type:
            return self.declared.command_type
        value_type = _value_type(self.field_type)
        if value_type in (bool, int, float):
            return value_type
        return list[str] if get_origin(value_type) is list else str

    @property
    def python_type(self) -> type | UnionType:
        """What the function takes. A list names columns, one or several, unless its field says otherwise."""
        if self.declared.python_type:
            return self.declared.python_type
        if self.command_type == list[str]:
            return str | int | Sequence[str | int]
        return self.command_type


@cache
def compare_options() -> Mapping[str, CompareOption]:
    """Every option by its name, in the order of the help."""
    options = []
    for section_name, section in _SECTIONS:
        for key, field in section.model_fields.items():
            for declared in field.metadata:
                if isinstance(declared, Option):
                    options.append(CompareOption(section_name, key, field.annotation, declared))
    options.sort(key=lambda option: list(HelpGroup).index(option.declared.group))
    return {option.name: option for option in options}


def signature_with(function: Callable[..., Any], keywords: Mapping[str, Any]) -> inspect.Signature:
    """The function's signature, with a keyword of each of these names and types in place of its `**options`."""
    signature = inspect.signature(function)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
    for name, annotation in keywords.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    return signature.replace(parameters=parameters)


def showing_options(function: Function) -> Function:
    """Spells out a function's `**options` in its signature and its docstring, for `help()`."""
    named = inspect.signature(function).parameters
    options = [option for option in compare_options().values() if option.name not in named]
    keywords = {option.name: option.python_type | None for option in options}
    function.__signature__ = signature_with(function, keywords)  # type: ignore[attr-defined]

    # `python -OO` drops docstrings.
    if function.__doc__:
        before, _, rest = inspect.cleandoc(function.__doc__).partition("    **options:")
        _, _, after = rest.partition("\n\n")
        entries = "\n".join(_docstring_entry(option) for option in options)
        function.__doc__ = f"{before}{entries}\n\n{after}"
    return function


def _docstring_entry(option: CompareOption) -> str:
    entry = f"{option.name}: {option.declared.help}"
    return textwrap.fill(entry, _DOCSTRING_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _value_type(annotation: Any) -> Any:
    """The type without its metadata and its `| None`, which always comes last."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation
