"""Format 1 of prepared data and models had one `encoder`, where later ones have a schema and an encoding."""

from typing import Any

from .encoding import Cycles, Encoding, OneHot, Standard, Step
from .schema import Column, Schema


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    stored = dict(stored)
    encoder = stored.pop("encoder")
    if encoder["kind"] == "images":
        return stored | {"schema": None, "encoding": None}
    columns: list[Column] = []
    steps: list[Step] = []
    for at, (kind, fields) in enumerate(encoder["columns"]):
        columns.append(Column(fields["name"], kind, fields.get("categories", [])))
        if kind == "category":
            steps.append(OneHot(at, list(range(len(fields["categories"])))))
        else:
            steps.append(Standard(at, fields["centre"], fields["scale"], fields["flags_missing"]))
            steps += [Cycles(at)] * (kind == "date")
    return stored | {"schema": Schema(columns, encoder["missing"]).to_json(), "encoding": Encoding(steps).to_json()}
