"""The base of params.yaml's sections: strict, with errors that name the key and the fix."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ..errors import SettingError, suggest
from .declarations import Stage, Trait

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
# Pydantic puts the branch of a union, such as 'float' or 'literal[...]', into an error's location.
_UNION_BRANCH = re.compile(r"str|int|float|bool|.*\[.*|constrained-.*")


class Setting(NamedTuple):
    """One setting of a section: its dotted key, its value, and the field that declares it."""

    key: str
    value: Any
    field: FieldInfo

    @property
    def stages(self) -> Stage:
        """The stages that run again when the value changes: all of them, if the field does not say."""
        for declared in self.field.metadata:
            if isinstance(declared, Stage):
                return declared
        return Stage.ALL


class Section(BaseModel):
    """A mapping in params.yaml. It is frozen, converts no types and refuses unknown keys."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: object, key: str = "") -> Self:
        """The section for what YAML gave under `key`. The first fault in it is a SettingError."""
        try:
            return cls.model_validate(given)
        except ValidationError as failure:
            first_error = failure.errors()[0]
        raise bad_setting(_key_of(first_error, key), _problem_of(first_error))

    def all_settings(self, prefix: str = "") -> Iterator[Setting]:
        """Every setting of this section, and of the sections within it."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, Section):
                yield from value.all_settings(f"{prefix}{name}.")
            elif _maps_names_to_sections(field):
                for entry_name, entry in value.items():
                    yield from entry.all_settings(f"{prefix}{name}.{entry_name}.")
            else:
                yield Setting(f"{prefix}{name}", value, field)

    def settings_with(self, trait: Trait) -> list[Setting]:
        """The settings whose fields declare this trait."""
        return [setting for setting in self.all_settings() if trait in setting.field.metadata]

    def values_affecting(self, stage: Stage) -> dict[str, Any]:
        """The values that this stage reads, by dotted key."""
        return {setting.key: setting.value for setting in self.all_settings() if stage in setting.stages}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            # A heading with nothing under it is null in YAML.
            return {}
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise _UnknownKey(str(key), list(cls.model_fields))
        return given


def bad_setting(key: str, problem: object) -> SettingError:
    """The error to raise for a bad value under this dotted key."""
    return SettingError(f"{key}: {problem}")


def check_name(name: str) -> str:
    """Returns a name that is safe as a folder and as an argument of a shell command, and raises ValueError if not."""
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name: use up to 80 letters, digits, '-', '_' and '.'")
    return name


class _UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key. {suggest(key, known)}")
        self.key = key


def _maps_names_to_sections(field: FieldInfo) -> bool:
    """Whether the field has a type such as dict[str, Recipe]."""
    return any(isinstance(argument, type(Section)) for argument in get_args(field.annotation))


def _cause_of(error: ErrorDetails) -> Exception | None:
    """The ValueError behind pydantic's error, if one of our validators raised it."""
    return error.get("ctx", {}).get("error")


def _key_of(error: ErrorDetails, section_key: str) -> str:
    parts = [section_key]
    parts += [str(part) for part in error["loc"] if not _UNION_BRANCH.fullmatch(str(part))]
    cause = _cause_of(error)
    if isinstance(cause, _UnknownKey):
        parts.append(cause.key)
    return ".".join(part for part in parts if part) or "top level"


def _problem_of(error: ErrorDetails) -> str:
    cause = _cause_of(error)
    if cause:
        return str(cause)
    if error["type"] == "missing":
        return "this key is required"
    rule = re.sub(r" or instance of \w+", "", error["msg"]).replace("Input should", "must")
    problem = f"{rule}, got {error['input']!r}"
    if error["type"] == "list_type":
        problem += ". Write a list as [a, b]"
    return problem
