"""Opens format 1 of prepared data and models, which had one `encoder` in place of a schema and an encoding."""

from typing import Any

from .encoding import Cycles, Encoding, OneHot, Standard, Step


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """The JSON of format 1, with its `encoder` turned into a `schema` and an `encoding`."""
    stored = dict(stored)
    encoder = stored.pop("encoder")
    if encoder["kind"] == "images":
        return stored | {"schema": None, "encoding": None}
    columns = []
    steps: list[Step] = []
    for index, (kind, column) in enumerate(encoder["columns"]):
        columns.append({"name": column["name"], "kind": kind, "categories": column.get("categories", [])})
        if kind == "category":
            steps.append(OneHot(index, codes=list(range(len(column["categories"])))))
        else:
            steps.append(Standard(index, column["centre"], column["scale"], column["flags_missing"]))
        if kind == "date":
            steps.append(Cycles(index))
    schema = {"columns": columns, "missing": encoder["missing"]}
    return stored | {"schema": schema, "encoding": Encoding(steps).to_json()}
