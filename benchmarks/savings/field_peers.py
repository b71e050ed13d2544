"""The short scripts that a team would write for text and for a log. They use none of wauc's code."""

import numpy as np
import pandas as pd
from scipy.special import expit

from .tables import Contest

_WINDOWS = ("3h", "1D", "7D", "30D")
_NEGATIVES = 60_000


def tfidf_chances(contest: Contest) -> np.ndarray:
    """Logistic regression, at the best of three penalties, on the TF-IDF of the longest text's words and characters."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_union

    words = contest.given.select_dtypes(exclude="number")
    column = max(words, key=lambda name: words[name].str.len().mean())
    vectoriser = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, min_df=2),
    )
    search = GridSearchCV(LogisticRegression(solver="liblinear"), {"C": [1, 10, 100]}, scoring="neg_log_loss")
    search.fit(vectoriser.fit_transform(contest.given[column].fillna("")), contest.given_labels)
    return search.predict_proba(vectoriser.transform(contest.fresh[column].fillna("")))[:, 1]


def window_chances(contest: Contest, log: pd.DataFrame, time: str, entities: list[str], delay: str) -> list[np.ndarray]:
    """CatBoost on each entity's windows, with and without its lifetime share of positives. Ids are no features."""
    from catboost import CatBoostClassifier

    features = log.drop(columns=[time, "y", *entities]).select_dtypes("number")
    amounts = list(features)
    features = features.assign(hour=log[time].dt.hour, weekday=log[time].dt.day_of_week)
    for entity in entities:
        features = features.join(_windows(log, time, entity, amounts, _seconds(delay)).add_prefix(f"{entity} "))
    labels, random = contest.given_labels, np.random.default_rng(0)
    share = min(_NEGATIVES / np.count_nonzero(labels == 0), 1)
    some = (labels == 1) | (random.random(len(labels)) < share)
    chances = []
    for chosen in (features, features.filter(regex="(?<!lifetime share)$")):
        model = CatBoostClassifier(iterations=500, verbose=False, allow_writing_files=False, random_seed=0)
        model.fit(chosen.loc[contest.given.index[some]], labels[some])
        chances.append(expit(model.predict(chosen.loc[contest.fresh.index], "RawFormulaVal") + np.log(share)))
    return chances


def _seconds(length: str) -> int:
    return int(pd.Timedelta(length.replace("d", "D")).total_seconds())


def _windows(log: pd.DataFrame, time: str, entity: str, amounts: list[str], delay: int) -> pd.DataFrame:
    seconds = (log[time] - log[time].min()).dt.total_seconds().to_numpy().astype(np.int64)
    starts = pd.factorize(log[entity])[0].astype(np.int64) << 34
    order = np.argsort(starts + seconds, kind="stable")
    keys, starts = (starts + seconds)[order], starts[order]
    sums = {name: np.append(0, np.cumsum(log[name].to_numpy(float)[order])) for name in ("y", *amounts)}
    first, now, known = np.searchsorted(keys, starts), np.searchsorted(keys, keys), np.searchsorted(keys, keys - delay)

    def mean(name: str, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (sums[name][end] - sums[name][start]) / np.where(end > start, end - start, np.nan)

    found = {"since": np.where(now > first, keys - keys[now - 1], np.nan), "lifetime share": mean("y", first, known)}
    for window in _WINDOWS:
        start, labelled = (np.searchsorted(keys, keys - ago - _seconds(window)) for ago in (0, delay))
        found[f"rows {window}"] = now - start
        found[f"positives {window}"] = sums["y"][known] - sums["y"][labelled]
        found[f"share {window}"] = mean("y", labelled, known)
        for name in amounts:
            found[f"{name} {window}"] = log[name].to_numpy()[order] / (mean(name, start, now) + 1e-9)
    return pd.DataFrame(found, log.index[order])
