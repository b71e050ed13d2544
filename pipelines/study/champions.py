"""The names that a study's winners are registered under, and the champions that they are compared with."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from wauc.errors import InputError

# The alias of the registered version that is in use.
ALIAS = "winner"
# In place of a champion: compare with none, and move the alias unchecked.
NONE = "none"
_URI = re.compile(r"[A-Za-z][\w+.-]+:/")
_ADDRESS = re.compile(
    r"models:/(?:(?P<model_id>m-[0-9a-f]{32})|(?P<name>[^/:@?]+)(?:@(?P<alias>[\w-]+)|/(?P<version>[0-9]{1,9})))/?"
)


@dataclass(frozen=True)
class Address:
    """An MLflow address: the id of a logged model, or a registered name with an alias or a version."""

    text: str
    model_id: str | None
    name: str | None
    alias: str | None
    version: str | None

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Reads an address such as models:/claims@winner."""
        match = _ADDRESS.fullmatch(text)
        if not match:
            raise InputError("write an MLflow address as models:/NAME@ALIAS, models:/NAME/VERSION or models:/m-ID")
        return cls(text, **match.groupdict())


@dataclass(frozen=True)
class Version:
    """A version of a registered model."""

    number: int
    # A digest of where its model lies, which tells the version from the same number in another registry.
    source: str


@dataclass(frozen=True)
class Champions:
    """What the registry held for a dataset's winners, when that dataset was prepared."""

    # By registered name, the version that had the alias. Beside a named champion, only if the two are one model.
    holders: dict[str, Version] = field(default_factory=dict)
    # Whether the user named one champion for all costs. Otherwise each winner meets the holder of its own alias.
    is_named: bool = False
    # Why the holders cannot be compared with, if that is so.
    problem: str = ""
    # The downloaded models: the named one, or one for each holder. They last only while the data is prepared.
    folders: list[Path] = field(default_factory=list)


def is_address(champion: str) -> bool:
    """Whether a champion is named by a URI, in place of a folder's path."""
    return _URI.match(champion) is not None
