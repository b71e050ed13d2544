import numpy as np
import pytest
from scipy import stats

from samples import write_csv
from wauc.data.costs import read_cost_set
from wauc.decisions.cost_sets import as_costs, cost_set, from_amounts
from wauc.errors import InputError

LEVELS = (np.arange(50) + 0.5) / 50


@pytest.mark.parametrize(
    ("spec", "law"),
    [
        ("normal(0.5,1)", stats.norm(0.5, 1)),
        ("uniform(0.5,1)", stats.uniform(0.5, 0.5)),
        (" Beta( 2, 4 ) ", stats.beta(2, 4)),
    ],
)
def test_a_distribution_gives_its_mid_quantiles(spec, law):
    assert cost_set(spec).values == pytest.approx(law.ppf(LEVELS).clip(0, 1), abs=1e-12)


def test_seeded_draws_repeat_and_follow_the_law():
    first, again, other = (cost_set("beta(2,4)", 2_000, seed).values for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert stats.kstest(first, stats.beta(2, 4).cdf).pvalue > 0.01


@pytest.mark.parametrize("costs", [0.9, "0.9", [0.9], cost_set(0.9), "miss=90,alarm=10"])
def test_one_cost_in_any_form(costs):
    assert as_costs(costs).tolist() == [0.9]


@pytest.mark.parametrize(
    "spec", ["miss=200..500,alarm=10", "miss=200-500; false_alarm=10", "A miss costs 200 to 500, a false alarm 10."]
)
def test_amounts_of_money(spec):
    costs = cost_set(spec)
    assert costs.values * costs.stakes == pytest.approx(200 + 300 * LEVELS)
    assert (1 - costs.values) * costs.stakes == pytest.approx(np.full(50, 10))
    assert costs.description == "a miss costs 200 to 500 (uniform), a false alarm 10"


def test_two_ranges_are_paired_as_if_independent():
    costs = cost_set("miss=100..200,alarm=10..20")
    miss, alarm = costs.values * costs.stakes, (1 - costs.values) * costs.stakes
    assert np.sort(alarm) == pytest.approx(10 + 10 * LEVELS)
    assert abs(np.corrcoef(miss, alarm)[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("norml(0.5,1)", "Did you mean 'normal'"),
        ("normal(0.5)", "two numbers"),
        ("normal(0.5,0)", "standard deviation"),
        ("normal(inf,1)", "finite"),
        ("uniform(0.9,0.1)", "low <= high"),
        ("beta(0,4)", "shapes"),
        ("cheap", "cannot read the costs 'cheap'"),
        ("200", "got 200"),
        ("nan", "got nan"),
        ("miss=500..200,alarm=10", "lower first"),
        ("miss=0,alarm=0", "not both zero"),
        ([], "non-empty"),
        ([[0.1, 0.2]], "non-empty"),
        (["beta(2,4)"], "one specification"),
    ],
)
def test_bad_costs_are_explained(costs, message):
    with pytest.raises(InputError, match=message):
        as_costs(costs)


def test_an_empty_set_and_negative_amounts_are_refused():
    with pytest.raises(InputError, match="at least one"):
        cost_set("beta(2,4)", size=0)
    with pytest.raises(InputError, match="not negative"):
        from_amounts(np.array([-1.0]), np.array([5.0]), "prices")


@pytest.mark.parametrize(
    "text", ["0.9\n0.25\n", "cost\n0,9\n0,25\n", "c,note\n0.9,a\n0.25,b\n", "Miss;False alarm\n90;10\n2,5;7,5\n"]
)
def test_cost_files(text, tmp_path):
    (tmp_path / "costs.csv").write_text(text)
    assert list(read_cost_set("costs.csv", tmp_path / "costs.csv").values) == [0.25, 0.9]


def test_a_large_sample_of_costs_keeps_its_means(tmp_path):
    amounts = np.random.default_rng(0).lognormal(size=(1234, 2))
    costs = read_cost_set("a.csv", write_csv(tmp_path / "a.csv", [["miss", "alarm"], *amounts.tolist()]))
    assert len(costs) == 200
    means = [np.mean(costs.stakes * share) for share in (costs.values, 1 - costs.values)]
    assert means == pytest.approx(amounts.mean(axis=0))
