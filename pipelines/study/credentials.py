"""Keeps passwords and tokens out of params.yaml, which is committed to Git."""

import re
from collections.abc import Iterator

from wauc.common.credentials import has_credentials
from wauc.settings.schema import Params
from wauc.settings.section import bad_setting

_URL = re.compile(r"\s*[A-Za-z][\w+.-]*://")
_ADDRESS = "sweep.address"
_REMEDIES = {
    "tracking.uri": "Set tracking.uri to null, and put the whole URI in the environment variable MLFLOW_TRACKING_URI",
    "sweep.storage": "Give the bucket alone, and set variables such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    _ADDRESS: "Give HOST:PORT alone, and put the cluster's token in the environment variable RAY_AUTH_TOKEN",
}
_OTHER_REMEDY = "Take it out, and give it in an environment variable"


def refuse_credentials(params: Params) -> None:
    """Raises an error for the first setting that is a URL with a password or a token. The message omits the secret."""
    for key, text in _texts(params.model_dump(warnings=False), ()):
        url = text
        if key == _ADDRESS and not _URL.match(text):
            # A cluster's address has no scheme, and is checked as the URL that it stands for.
            url = f"ray://{text}"
        if _URL.match(url) and has_credentials(url.strip()):
            problem = "it holds a password or a token, and params.yaml is committed to Git"
            remedy = _REMEDIES.get(key, _OTHER_REMEDY)
            raise bad_setting(key, f"{problem}. {remedy}. If it was committed, change it")


def _texts(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Every text among nested settings, with its dotted key."""
    if isinstance(value, str):
        yield ".".join(keys), value
    elif isinstance(value, dict):
        for key, entry in value.items():
            yield from _texts(entry, (*keys, str(key)))
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from _texts(entry, keys)
