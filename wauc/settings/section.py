"""Strict sections of params.yaml, whose errors name the key and the fix."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ..errors import SettingError, suggest

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_BRANCH = re.compile(r"str|int|float|bool|.*\[.*|constrained-.*")


class _UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key. {suggest(key, known)}")
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise _UnknownKey(str(key), list(cls.model_fields))
        # A heading with nothing under it is null in YAML.
        return {} if given is None else given

    @classmethod
    def parse(cls, given: Any, key: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as failure:
            error = failure.errors()[0]
        cause = error.get("ctx", {}).get("error")
        # Pydantic puts the branch of a union, such as 'float' or 'literal[...]', into the location.
        path = [part for part in map(str, error["loc"]) if not _BRANCH.fullmatch(part)]
        path = [part for part in (key, *path, cause.key if isinstance(cause, _UnknownKey) else "") if part]
        if cause:
            problem = str(cause)
        elif error["type"] == "missing":
            problem = "this key is required"
        else:
            expected = re.sub(r" or instance of \w+", "", error["msg"]).replace("Input should", "must")
            fix = ". Write a list as [a, b]" if error["type"] == "list_type" else ""
            problem = f"{expected}, got {error['input']!r}{fix}"
        raise bad_setting(".".join(path) or "top level", problem)


def bad_setting(key: str, problem: object) -> SettingError:
    return SettingError(f"{key}: {problem}")


def check_name(name: str) -> str:
    """Names become folders and arguments of shell commands."""
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name: use up to 80 letters, digits, '-', '_' and '.'")
    return name
