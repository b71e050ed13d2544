"""Reads Weka's ARFF."""

import re

import pandas as pd

_START_OF_DATA = re.compile(r"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?P<name>'.*?'|".*?"|[^\s{]+)\s*(?P<type>.+)""")
_DATE = re.compile(r"""(?i)date\b\s*['"]?(?P<pattern>.*?)['"]?""")
_DATE_PART = re.compile(r"([A-Za-z])\1*")
# The parts of Java's patterns of dates, as Python writes them.
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


def read_arff(text: str) -> pd.DataFrame:
    """The table of an ARFF file's text. Its rows may be sparse, and its attributes of any type but relational."""
    # This is liac-arff, which reads OpenML's files. Only scikit-learn keeps a copy up, and SciPy's reader takes no
    # strings, accents or sparse rows.
    from sklearn.externals import _arff

    header, *data = _START_OF_DATA.split(text, maxsplit=1)
    if not data:
        raise ValueError("it has no line @data")
    lines = []
    date_patterns = {}
    for line in header.split("\n"):
        attribute = _ATTRIBUTE.fullmatch(line.strip())
        if attribute is None:
            lines.append(" ".join(line.split()))
            continue
        date = _DATE.fullmatch(attribute["type"])
        if date:
            date_patterns[attribute["name"].strip("'\"")] = date["pattern"]
        lines.append(f"@attribute {attribute['name']} {_plain_type(attribute['type'])}")
    table = _arff.loads("\n".join(lines) + "@data\n" + data[0])

    frame = pd.DataFrame(table["data"], columns=[name for name, _ in table["attributes"]], dtype=object)
    for name, kind in table["attributes"]:
        if isinstance(kind, list):
            frame[name] = frame[name].astype("category")
        elif kind == "NUMERIC":
            frame[name] = frame[name].astype(float)
        elif name in date_patterns:
            frame[name] = _dates(frame[name], date_patterns[name])
    return frame


def _plain_type(declared: str) -> str:
    """The type under which the library reads an attribute. It knows no dates, and cuts the decimals off an integer."""
    if declared.startswith("{"):
        return declared[: declared.rfind("}") + 1]
    if declared.lower().startswith(("numeric", "real", "integer")):
        return "numeric"
    return "string" if declared.lower().startswith(("date", "string")) else declared


def _dates(cells: pd.Series, pattern: str) -> pd.Series:
    """The dates that a pattern of Java's spells. With no pattern, or one with rarer parts, the cells stay text."""
    parts = [part[0] for part in _DATE_PART.finditer(pattern)]
    if not parts or not _DATE_PARTS.keys() >= set(parts):
        return cells
    python_pattern = _DATE_PART.sub(lambda part: _DATE_PARTS[part[0]], pattern)
    return pd.to_datetime(cells, format=python_pattern)
