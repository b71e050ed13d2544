"""Passwords and tokens in URLs: how they are recognised, and kept out of messages."""

import re
from urllib.parse import unquote

_SECRET_NAME = r"[\w-]*(?:password|passwd|pwd|secret|token|credential|signature|(?<!ssl)key)[\w-]*|sig|auth|pass"
_SECRET_OPTION = re.compile(rf"(?i)((?:[?&;]|%3B)(?:{_SECRET_NAME})(?:=|%3D))[^&;\s'\"]+")
_USER_INFO = re.compile(r"(?<=://)[^\s/]\S*@")
_PASSWORD = re.compile(r"://[^/:]*:.*@")
# A web server takes a lone name for a token. A database takes it for a user, whose password is elsewhere.
_TOKEN_AS_USER = re.compile(r"(?i)^https?://[^/]+@")


def redact(text: str) -> str:
    """The text with stars for the credentials of every URL in it."""
    return _SECRET_OPTION.sub(r"\1***", _USER_INFO.sub("***@", text))


def has_credentials(url: str) -> bool:
    """Whether a URL holds a password or a token."""
    return bool(_PASSWORD.search(url) or _TOKEN_AS_USER.search(url) or _SECRET_OPTION.search(unquote(url)))
