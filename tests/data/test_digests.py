"""A model holds keyed digests in place of ids. The people are synthetic."""

import numpy as np
import pandas as pd
import pytest

import wauc
from logs import QUICK, START
from wauc.data.table.spellings import Spellings, digests_of, key_for

pytestmark = pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")

RANDOM = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "contact": [f"person{number}@example.org" for number in range(40)],
        "passport": RANDOM.integers(10**8, 6 * 10**8, 40),
        "pan": RANDOM.integers(4 * 10**15, 5 * 10**15, 40),
        "login": [f"login{number}x" for number in range(40)],
    }
)
OWNERS = RANDOM.integers(40, size=2000)
LOG = PEOPLE.iloc[OWNERS].reset_index(drop=True)
LOG["street"] = [f"Street {number} West" for number in RANDOM.integers(150, size=2000)]
LOG["channel"] = RANDOM.choice(["web", "shop"], 2000)
LOG["when"] = START + pd.to_timedelta(np.arange(2000), "h")
LOG["y"] = RANDOM.random(2000) < np.where(OWNERS % 4, 0.03, 0.6)


@pytest.mark.parametrize(
    "roles",
    [{"time": "when", "entity": "login", "label_delay": "1d"}, {"category": [*PEOPLE], "drop": ["when", "login"]}],
)
def test_no_id_stands_in_a_saved_model_and_each_is_still_known(roles, tmp_path):
    wauc.compare(LOG, "y", "0.8", **roles, **QUICK).model.save(tmp_path / "model")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file()).lower()
    for value in {*LOG[[*PEOPLE, "street"]].to_numpy().ravel()}:
        assert str(value).lower().encode() not in stored
    assert b'"shop"' in stored
    model = wauc.load_model(tmp_path / "model")
    assert "can confirm a guess" in model.card
    rows = PEOPLE.assign(street="Street 3 West", channel="web", when=LOG.when.max() + pd.Timedelta("1h"))
    assert list(model.predict(rows).decision) == [1, 0, 0, 0] * 10
    respelt = rows.assign(contact=rows.contact.str.upper(), login=" " + rows.login, passport=rows.passport + 0.0)
    assert model.predict(respelt).equals(model.predict(rows))


NAMES = ["", "007", "02115", "1.50", "2115.5", "4111111111111111119", "7", "anna", "two words"]


@pytest.mark.parametrize(
    ("spelling", "rounded", "found"),
    [
        ("anna", False, "anna"),
        ("two words", False, "two words"),
        ("na", False, ""),
        ("2115", False, "02115"),
        ("1,5", False, "1.50"),
        ("7.0", True, "7"),
        ("07", False, None),
        ("4111111111111111168", True, "4111111111111111119"),
        ("4111111111111111168", False, None),
        ("two", False, None),
    ],
)
def test_a_digest_is_found_by_the_same_spellings_as_its_name(spelling, rounded, found):
    key = key_for(NAMES)
    for spellings in (Spellings(NAMES), Spellings(digests_of(NAMES, key), key)):
        place = spellings.find(spelling, rounded)
        assert (None if np.isnan(place) else NAMES[int(place)]) == found


def test_one_id_has_another_digest_in_other_data():
    first, second = (digests_of(names, key_for(names))[0] for names in (["anna", "ben"], ["anna", "carl"]))
    assert first != second


def test_a_protected_column_of_ids_leaves_no_group_names_in_the_model():
    model = wauc.compare(
        LOG, "y", "0.8", protect=["contact", "passport", "pan", "channel"], keep="login", **QUICK
    ).model
    assert [segment["name"] for segment in model.roles.segments] == ["channel"]
