"""Passwords and tokens in URLs: how they are recognised, and kept out of messages."""

import re
from urllib.parse import unquote

# The name of an option that holds a secret. `sslkey` only names a file.
_SECRET_NAME = r"[\w-]*(?:password|passwd|pwd|secret|token|credential|signature|(?<!ssl)key)[\w-]*|sig|auth|pass"
# Such an option with its value, as in ?access_token=abc. The group holds all but the value.
_SECRET_OPTION = re.compile(rf"(?i)((?:[?&;]|%3B)(?:{_SECRET_NAME})(?:=|%3D))[^&;\s'\"]+")
# The user and password of a URL, up to the last @, as a password may hold one itself.
_USER_INFO = re.compile(r"(?<=://)[^\s/]\S*@")
_USER_WITH_PASSWORD = re.compile(r"://[^/:]*:.*@")
# A web server takes a lone name for a token. A database takes it for a user, whose password is elsewhere.
_TOKEN_AS_USER = re.compile(r"(?i)^https?://[^/]+@")


def redact(text: str) -> str:
    """The text with stars in place of the credentials of every URL."""
    without_users = _USER_INFO.sub("***@", text)
    return _SECRET_OPTION.sub(r"\1***", without_users)


def has_credentials(url: str) -> bool:
    """Whether a URL holds a password or a token."""
    if _USER_WITH_PASSWORD.search(url) or _TOKEN_AS_USER.search(url):
        return True
    return _SECRET_OPTION.search(unquote(url)) is not None
