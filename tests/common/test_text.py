"""Text that is written into files and messages."""

from wauc.common.credentials import redact
from wauc.common.escaping import csv_text, latex, markdown


def test_text_stays_text():
    assert latex(r"50% a_b & \input{x}") == r"50\% a\_b \& \textbackslash{}input\{x\}"
    assert markdown("a|b <i>*") == r"a\|b \<i\>\*"
    cells = ["=1+1", "@SUM(A1)", "-cmd|x", "-1.5e-3", "+49 30 1", -2.5]
    assert csv_text({"a": cell} for cell in cells).split("\n")[1:-1] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-cmd|x",
        "-1.5e-3",
        "+49 30 1",
        "-2.5",
    ]


def test_credentials_are_redacted():
    text = "cannot reach postgresql://me:p@ss/w:rd@host/db and http://host/a?b=1&access_token=abc"
    assert redact(text) == "cannot reach postgresql://***@host/db and http://host/a?b=1&access_token=***"
