"""The names of the columns that `predict` adds to a table."""

import re

# `predict` puts wauc_ before a name that is taken, as often as it must.
_OUTPUT = re.compile(r"(?:wauc_)*(?P<output>score|decision|chance(_.+)?|reason_\d+|warning|unreadable|label_weight)")


def output_name(name: str) -> str:
    """The output of `predict` that a column may be, such as `score` for wauc_score. Empty if it can be none."""
    match = _OUTPUT.fullmatch(name)
    return match["output"] if match else ""
