"""Format 1 of prepared data and models had one `encoder`, where later ones have a schema and an encoding."""

from typing import Any

from .encoding import Cycles, Encoding, OneHot, Standard, Step


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    stored = dict(stored)
    encoder = stored.pop("encoder")
    if encoder["kind"] == "images":
        return stored | {"schema": None, "encoding": None}
    columns = []
    steps: list[Step] = []
    for at, (kind, fields) in enumerate(encoder["columns"]):
        columns.append({"name": fields["name"], "kind": kind, "categories": fields.get("categories", [])})
        if kind == "category":
            steps.append(OneHot(at, list(range(len(fields["categories"])))))
        else:
            steps.append(Standard(at, fields["centre"], fields["scale"], fields["flags_missing"]))
        if kind == "date":
            steps.append(Cycles(at))
    schema = {"columns": columns, "missing": encoder["missing"]}
    return stored | {"schema": schema, "encoding": Encoding(steps).to_json()}
