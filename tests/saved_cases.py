"""Searches to save. Run as a script, it writes their pickles with the package beside it."""

import pickle
import warnings
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import skclusterval as scv

X, Y = make_blobs(90, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
NEW_ROWS = np.random.default_rng(0).uniform(-3, 15, (40, 2))
TABLE = {"a": X[:, 0], "b": X[:, 1], "plan": np.array(["x", "y", "z"])[Y].tolist()}
CRITERIA = [scv.GapStatistic(3), scv.Stability(3), scv.PredictionStrength(2), scv.Consensus()]
SCORER = scv.make_cluster_scorer(scv.davies_bouldin_score, q=2)


def count_search(estimator=None, **options):
    return scv.ClusterCountSearch(estimator, k_values=[2, 3, 4], random_state=0, **options)


def table_search():
    columns = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["plan"]))
    return count_search(make_pipeline(columns, AgglomerativeClustering()))


def portfolio(algorithm, **options):
    def select(results):
        rows = enumerate(zip(results["algorithm"], results["n_clusters"]))
        return next(row for row, candidate in rows if candidate == (algorithm, 3))

    return lambda: (scv.ClusterSearch(select=select, random_state=0, **options), X, NEW_ROWS)


def two_scalers():
    pipelines = [make_pipeline(each, KMeans(3)) for each in (StandardScaler(), MinMaxScaler())]
    return scv.ClusterSearch(pipelines, scoring="dunn", metric="manhattan", random_state=0)


CASES = {
    "default": lambda: (count_search(), X, NEW_ROWS),
    "offset": lambda: (count_search(), X + 1.7e9, NEW_ROWS + 1.7e9),
    "dask": lambda: (count_search(), da.from_array(X, chunks=50), NEW_ROWS),
    "dask_offset": lambda: (count_search(), da.from_array(X + 1.7e9, chunks=50), NEW_ROWS + 1.7e9),
    "criteria": lambda: (count_search(KMeans(), scoring=[SCORER, *CRITERIA]), X, NEW_ROWS),
    "pandas": lambda: (table_search(), pd.DataFrame(TABLE), None),
    "polars": lambda: (table_search(), pl.DataFrame(TABLE), None),
    "dbscan": lambda: (scv.ClusterSearch(DBSCAN(), {"eps": [2, 3]}, scoring="dbcv"), X, None),
    "two_scalers": lambda: (two_scalers(), X * [1, 9], NEW_ROWS),
    "kmeans": portfolio("kmeans"),
    "gaussian_mixture": portfolio("gaussian_mixture"),
    "spectral": portfolio("spectral"),
    "widest_gaps": portfolio("widest_gaps", metric="seuclidean"),
    "deepest_valleys": portfolio("deepest_valleys", metric="cosine"),
}


def fit_and_observe(name):
    """A fitted search, and what it gives before it is saved."""
    search, rows, new_rows = CASES[name]()
    search.fit(rows).set_params(select=None)
    report = search.report(rows)
    observed = {
        "labels": np.asarray(search.labels_),
        "candidate_labels": np.asarray(search.candidate_labels_),
        "best_k": search.best_k_,
        "scores": {name: search.results_[name].copy() for name in search.greater_is_better_},
        "silhouette": report.overall["silhouette"],
        "preferred_k": report.search.preferred_k,
    }
    if new_rows is not None:
        observed |= {"new_rows": new_rows, "predicted": search.predict(new_rows)}
    return search, observed


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    assert Path(scv.__file__).parents[1] == Path(__file__).parent
    for name in CASES:
        saved = fit_and_observe(name)
        Path(f"{name}.pickle").write_bytes(pickle.dumps(saved))
        joblib.dump(saved, f"{name}.joblib")
    small = [*CRITERIA, SCORER, scv.FullDataSplit(), count_search()]
    Path("small.pickle").write_bytes(pickle.dumps(small))
    Path("bare_winner.pickle").write_bytes(pickle.dumps(saved[0].best_estimator_))
