"""The files of Stata, SAS and Weka. The rows are synthetic."""

from datetime import date, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from wauc.data.columns import KINDS, Category, Number
from wauc.data.roles import Roles
from wauc.data.schema import Schema
from wauc.data.table.reader import read_table
from wauc.deploy.scoring.fields import with_known_fields
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

SURVEY = pd.DataFrame({"income": [120, 340, 560, 9999], "answer": [1, 2, 8, 9]})
LABELS = {"income": {9999: "Refused"}, "answer": {1: "Agree", 2: "Differ", 8: "No answer", 9: "No answer"}}


def survey(tmp_path, rows=SURVEY, missing=()):
    rows.to_stata(tmp_path / "a.dta", write_index=False, value_labels=LABELS)
    return read_table(tmp_path / "a.dta", Dialect(missing=list(missing)))


def learnt(sheet, name):
    return next(kind for kind in KINDS if kind.recognises(sheet, name)).learn(sheet, name, [])


@pytest.mark.parametrize(("missing", "last"), [([], 9999), (["9999"], np.nan), (["refused"], np.nan)])
def test_a_labelled_code_leaves_a_column_of_amounts_a_number(missing, last, tmp_path):
    column, values = learnt(survey(tmp_path, missing=missing), "income")
    assert column.kind == "number"
    np.testing.assert_array_equal(values, [120, 340, 560, last])


def test_two_codes_with_one_label_are_one_category(tmp_path):
    column, values = learnt(survey(tmp_path), "answer")
    assert [column.as_cell(value) for value in values] == ["agree", "differ", "no answer", "no answer"]
    assert survey(tmp_path, missing=["9"]).text("answer").to_pylist()[2:] == ["No answer", None]


@pytest.mark.parametrize(
    ("column", "incomes", "expected"),
    [
        (Number("income"), [9999], [9999]),
        (Category("income", ["120", "9999"]), [9999], [1]),
        (Category("income", ["120", "340", "refused"]), [120, 340, 9999], [0, 1, 2]),
    ],
)
def test_new_rows_are_spelt_as_training_was(column, incomes, expected, tmp_path):
    model = SimpleNamespace(schema=Schema([column]), roles=Roles())
    sheet = with_known_fields(model, survey(tmp_path, pd.DataFrame({"income": incomes, "answer": 1})))
    assert column.read(sheet)[0].tolist() == expected


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_keeps_its_zeros_and_dates(version, tmp_path):
    rows = {"y": [0.0, 1.0], "x": [-0.25, None], "town": ["Bern", ""], "day": [date(2024, 2, 29), date(1959, 1, 1)]}
    pyreadstat.write_xport(pd.DataFrame(rows), tmp_path / "a.xpt", file_format_version=version)
    assert read_table(tmp_path / "a.xpt", Dialect()).table.to_pydict() == rows


ARFF = """% Shops
@RELATION\tshops
@attribute\t'the town'\t{Bern, 'São Paulo', "Zürich, Ost"}
@attribute note string
@attribute visits INTEGER [0, 9]
@attribute day date "dd-MM-yyyy"
@attribute y{0,1}

@DATA
Bern,plain,1,01-02-2024,0
% A comment
'São Paulo', 'it\\'s a café, naïve', 2.5, ?, 1
"Zürich, Ost",?,?,?,?
{1 sparse, 3 03-04-2024}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_arff_has_late_quotes_accents_strings_dates_and_sparse_rows(encoding, tmp_path):
    (tmp_path / "a.arff").write_text(ARFF, encoding)
    assert read_table(tmp_path / "a.arff", Dialect()).table.to_pydict() == {
        "the town": ["Bern", "São Paulo", "Zürich, Ost", "Bern"],
        "note": ["plain", "it's a café, naïve", None, "sparse"],
        "visits": [1, 2.5, None, 0],
        "day": [datetime(2024, 2, 1), None, None, datetime(2024, 4, 3)],
        "y": ["0", "1", None, "0"],
    }


def test_a_bad_line_of_arff_is_named(tmp_path):
    (tmp_path / "a.arff").write_text(ARFF + "Basel,plain,1,?,0\n", "utf-8")
    with pytest.raises(InputError, match=r"a\.arff as ARFF: .*Basel.* line 15"):
        read_table(tmp_path / "a.arff", Dialect())
