"""A user's present score or rule, as scores that can be judged like a method's."""

import numpy as np
from scipy.special import expit, ndtri

from ..comparison.comparison import Scores
from ..data.dataset import Dataset
from ..decisions.priced import Priced

PRESENT = "baseline"
# A rule that is merely useless is still what the user does today. Below this AUC, its yes means "pass".
_REVERSED_RULE = 0.45


def baseline_scores(data: Dataset, name: str, validation: Priced) -> tuple[Scores, bool, list[str]]:
    """Its scores in [0, 1], whether they are decisions already, and what validation rows said to do to them."""
    held, test, flags = data.column("val", name), data.column("test", name), []
    both, labels = np.concatenate([held, test]), validation.labels
    if data.roles.baselines[name] == "category":
        codes = both.astype(int)
        positives, sizes = (np.bincount(codes[: len(held)], it, codes.max() + 1) for it in (labels, None))
        both = ((positives + labels.mean()) / (sizes + 1))[codes]
        flags.append("its categories are ordered by their share of positives")
    if (blank := np.isnan(both)).any():
        both = np.where(
            blank, np.nanquantile(both[: len(held)], 0.5, method="lower") if not blank[: len(held)].all() else 0, both
        )
        flags.append("a blank takes the median")
    distinct, ordered = np.unique(both[: len(held)]), np.sort(both[: len(held)])
    is_rule = len(distinct) == 2 or {*distinct} <= {0, 1}
    if is_rule:
        both = (both > (distinct.mean() if len(distinct) == 2 else 0.5)) + 0.0
    elif both.min() < 0 or both.max() > 1:
        # Normal quantiles suit the calibration that follows, whatever the scale was.
        ranks = (np.searchsorted(ordered, both) + np.searchsorted(ordered, both, "right") + 1) / (2 * len(held) + 2)
        both = expit(ndtri(ranks))
    if validation.ranking(both[: len(held)]).auc() < (_REVERSED_RULE if is_rule else 0.5):
        both = 1 - both
        flags.append("its low values are taken to flag")
    return Scores(both[: len(held)], both[len(held) :]), is_rule, flags
