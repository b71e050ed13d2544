"""What each column is worth to the winner: its permutation importance, in the unit of the costs."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...data.splitting.sampling import weighted_sample
from ...data.typed import split_columns
from ...decisions.pricing import PricedRows
from ...deploy.export import model_as_tested
from ...deploy.model import Model
from ...models.fitted import split_folds
from .frames import titled, worth

# Of a wider table, only this many columns are shuffled.
_MOST_COLUMNS = 100
# About this many rows are scored in all, over the columns and the repeats.
_SCORED_ROWS = 60_000
# Few rows are shuffled up to this many times, which steadies the figures.
_MOST_REPEATS = 5


def worth_of_columns(comparison: Comparison, winner: Result) -> pd.DataFrame:
    """What is lost on the test rows when each column is shuffled, largest first. The costs keep the true amounts."""
    schema = comparison.data.schema
    assert schema is not None
    model = _last_fold_model(comparison, winner)
    random = np.random.default_rng(0)
    features = comparison.data.array("test", "x")
    columns = _columns_to_shuffle(comparison, winner, features)
    sampled, test = _sample(comparison.test, _SCORED_ROWS // len(columns), random)
    features = features[sampled]
    repeats = min(max(_SCORED_ROWS // (len(columns) * len(sampled)), 1), _MOST_REPEATS)

    def mean_loss(scores: np.ndarray) -> float:
        return test.mean(model.rule.losses(test, scores))

    unshuffled_loss = mean_loss(model.scores(features))
    extra_losses = {}
    # The networks' products are small, and their threads would wait for the core on which the plots are drawn.
    with threadpool_limits(1, user_api="blas"):
        for column in columns:
            shuffled = np.tile(features, repeats)
            # This is a view, so writing to it changes `shuffled`.
            values = split_columns(shuffled)[column]
            values[:] = random.permutation(values)
            losses = [mean_loss(scores) for scores in np.split(model.scores(shuffled), repeats)]
            extra_losses[schema.columns[column].name] = float(np.mean(losses) - unshuffled_loss)

    rows = []
    for name in sorted(extra_losses, key=lambda name: extra_losses[name], reverse=True):
        lost = worth(comparison, extra_losses[name], comparison.constant_loss, "lost")
        rows.append({"column": schema.headers.get(name, name)} | lost)
    return titled("What is lost without each column (its values shuffled)", rows)


def _last_fold_model(comparison: Comparison, winner: Result) -> Model:
    """The winner with only its last fold's models, which are quicker than all and never saw a test row."""
    model = model_as_tested(comparison, winner)
    members = [replace(member, arrays=split_folds(member.arrays)[-1]) for member in model.members]
    return replace(model, members=members)


def _columns_to_shuffle(comparison: Comparison, winner: Result, features: np.ndarray) -> list[int]:
    """The numbers of all columns or, of a wide table, of those that correlate most with the winner's scores."""
    schema = comparison.data.schema
    assert schema is not None
    if len(schema.columns) <= _MOST_COLUMNS:
        return list(range(len(schema.columns)))
    values = np.nan_to_num(schema.measure(features))
    scores = winner.scores["test"]
    if scores.ndim == 2:
        most_varied_class = scores.var(axis=0).argmax()
        scores = scores[:, most_varied_class]
    strength = np.abs((scores - scores.mean()) @ values) / (values.std(axis=0) + 1e-12)
    return np.argsort(-strength)[:_MOST_COLUMNS].tolist()


def _sample(rows: PricedRows, size: int, random: np.random.Generator) -> tuple[np.ndarray, PricedRows]:
    """The numbers of some rows, rare and heavy ones first, and those rows with weights that make them stand for all."""
    sampled, weights = weighted_sample(rows.labels, np.ones(len(rows), bool), size, random, rows.weights)
    return sampled, rows.sample(sampled, weights)
