"""Overruling a search, and choosing among labels that are given."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import close
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterSearch, compare_labelings

X, Y = make_blobs(200, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
LABELINGS = {"halves": Y // 2, "true": Y, "random": np.arange(200) % 3}


@pytest.mark.parametrize(
    "search",
    [
        ClusterCountSearch(),
        ClusterCountSearch(make_pipeline(StandardScaler(), KMeans(n_init=1)), random_state=0),
        ClusterSearch(KMeans(n_init=1), {"n_clusters": [3, 4, 7]}, scoring="dunn", random_state=0),
        ClusterSearch(random_state=0),
    ],
)
def test_choose_gives_that_candidate_and_leaves_the_search_alone(search):
    before = search.fit(X).labels_.copy(), search.results_["rank"].copy()
    chosen = pickle.loads(pickle.dumps(search.choose(X, k=7)))
    assert (chosen.best_k_, search.best_k_) == (7, 4)
    assert_array_equal(chosen.labels_, search.candidate_labels_[chosen.best_index_])
    assert_array_equal(chosen.predict(X), chosen.labels_)
    assert chosen.best_score_ == search.results_[search.scoring][chosen.best_index_]
    assert chosen.results_["rank"][[chosen.best_index_, search.best_index_]].tolist() == [1, 2]
    report = chosen.report(X)
    assert report.search.winner.k == 7
    assert "chosen by hand" in str(report)
    assert_array_equal(search.labels_, before[0])
    assert_array_equal(search.results_["rank"], before[1])


def test_choose_fits_only_the_one_estimator(monkeypatch):
    search = ClusterCountSearch(AgglomerativeClustering()).fit(X)
    fitted, fit = [], AgglomerativeClustering.fit
    monkeypatch.setattr(
        AgglomerativeClustering,
        "fit",
        lambda own, *a: fitted.append(own.n_clusters) or fit(own, *a),
    )
    assert search.choose(X, index=3).best_params_ == {"n_clusters": 5}
    assert fitted == [5]


def test_choose_keeps_scores_and_labels_together_without_a_seed():
    search = ClusterCountSearch(
        KMeans(n_init=1, max_iter=1), k_values=[4, 9, 30], min_cluster_size=1
    )
    chosen = search.set_params(select=lambda results: 0).fit(X).choose(X, k=9)
    assert chosen.best_score_ == close(scv.davies_bouldin_score(X, chosen.labels_))
    assert_array_equal(chosen.labels_, chosen.candidate_labels_[1])
    assert chosen.select is search.select


@pytest.mark.filterwarnings("ignore:1 row is a stray")
@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
def test_choose_with_weights_and_strays(convert):
    rows, weights = convert(np.vstack([X, [[500, 500]]])), 1 + np.arange(201) % 2
    search = ClusterCountSearch().fit(rows, sample_weight=weights)
    chosen = search.choose(rows, k=3, sample_weight=weights)
    assert chosen.strays_.tolist() == [200]
    assert_array_equal(chosen.labels_, search.candidate_labels_[1])
    with pytest.raises(ValueError, match="sample_weight"):
        search.choose(rows, k=3)


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (X, {}, "either k or index"),
        (X, {"k": 3, "index": 0}, "either k or index"),
        (X, {"k": 8}, r"They have \[1, 3, 4, 5\]"),
        (X, {"index": 4}, "has 4 rows"),
        (X, {"k": 1}, "at least 2 clusters"),
        (X[::-1], {"k": 3}, "same order"),
    ],
)
def test_choose_names_what_is_wrong(rows, arguments, message):
    search = ClusterCountSearch(k_values=[1, 3, 4, 5]).fit(X)
    with pytest.raises((TypeError, ValueError), match=message):
        search.choose(rows, **arguments)


@pytest.mark.parametrize("scoring", ["consensus", "silhouette", "davies_bouldin"])
@pytest.mark.parametrize(
    ("convert", "name"),
    [(dict, "true"), (pd.DataFrame, "true"), (pl.DataFrame, "true"), (lambda d: [*d.values()], 1)],
)
def test_labelings_keep_their_names(convert, name, scoring):
    search = compare_labelings(X, convert(LABELINGS), scoring=scoring)
    assert (search.best_params_, search.best_k_) == ({"labeling": name}, 4)
    assert_array_equal(search.labels_, Y)
    assert not hasattr(search, "predict")


def test_labelings_of_text_with_weights_and_distances():
    names, weights = np.array(list("NESW"))[Y], 1 + np.arange(200) % 3
    frame = pd.DataFrame(LABELINGS).assign(true=pd.Categorical(names))
    options = {"metric": "precomputed", "scoring": "silhouette", "sample_weight": weights}
    search = pickle.loads(pickle.dumps(compare_labelings(cdist(X, X), frame, **options)))
    assert search.best_score_ == close(scv.silhouette_score(X, Y, sample_weight=weights))
    assert_array_equal(search.labels_, names)
    assert search.report(cdist(X, X)).clusters["cluster"].tolist() == list("ENSW")
    repeated = [labels.repeat(weights) for labels in LABELINGS.values()]
    expected = [[adjusted_rand_score(a, b) for a in repeated] for b in repeated]
    assert search.adjusted_rand_ == close(np.array(expected))
    chosen = search.choose(cdist(X, X), k=2, sample_weight=weights)
    assert chosen.best_params_ == {"labeling": "halves"}


def test_labelings_of_a_dask_array():
    search = compare_labelings(da.from_array(X, chunks=70), LABELINGS, scoring="davies_bouldin")
    assert search.best_score_ == close(scv.davies_bouldin_score(X, Y))


@pytest.mark.parametrize(
    ("labelings", "options", "message"),
    [
        (LABELINGS, {"scoring": "gap"}, "needs the clusterer"),
        (LABELINGS, {"scoring": ["dunn", "bic"]}, "needs the clusterer"),
        (pd.DataFrame(LABELINGS)[::-1], {}, "another order"),
        ({"short": Y[1:]}, {}, "Inconsistent lengths"),
        ({"gaps": ["a", None] * 100}, {}, "missing"),
        (Y, {}, "one or more labellings"),
    ],
)
def test_labelings_that_cannot_be_compared(labelings, options, message):
    with pytest.raises(ValueError, match=message):
        compare_labelings(pd.DataFrame(X), labelings, **options)


def test_given_labels_have_no_stability():
    with pytest.raises(ValueError, match="no clusterer that could be fitted"):
        scv.cluster_stability(compare_labelings(X, LABELINGS, scoring="dunn"), X)


def test_a_second_choice_still_names_what_the_search_preferred():
    twice = ClusterCountSearch().fit(X).choose(X, k=6).choose(X, k=3)
    assert "The search preferred k = 4" in twice.record_.doubt


def test_choose_takes_no_weights_that_the_fit_lacked():
    with pytest.raises(ValueError, match="fitted without sample_weight"):
        ClusterCountSearch().fit(X).choose(X, k=6, sample_weight=np.arange(200))


@pytest.mark.parametrize(
    "labelings",
    [
        pa.table(LABELINGS),
        pd.DataFrame(LABELINGS).to_numpy(),
        {name: labels * 10**12 for name, labels in LABELINGS.items()},
    ],
)
def test_labellings_in_other_forms(labelings):
    search = compare_labelings(X, labelings, scoring="silhouette")
    assert search.best_index_ == 1 == search.alternatives_[0]
    assert search.report(X).overall["silhouette"] == close(scv.silhouette_score(X, Y))


def test_labellings_are_compared_with_known_classes():
    search = compare_labelings(X, LABELINGS, y=Y // 2, scoring=make_scorer(adjusted_rand_score))
    assert search.best_params_ == {"labeling": "halves"}


def test_the_labelling_with_missing_values_is_named():
    with pytest.raises(ValueError, match=r"labelings\['gaps'\].*missing"):
        compare_labelings(X, LABELINGS | {"gaps": np.where(Y, Y, np.nan)})


def test_other_arguments_do_not_stand_in_for_the_weights():
    class Tagged(KMeans):
        def fit_predict(self, X, y=None, sample_weight=None, tag=None):
            return self.fit(X, sample_weight=sample_weight).labels_

    search = ClusterCountSearch(Tagged(), k_values=[3, 4, 5], random_state=0)
    search.fit(X, sample_weight=Y + 1, tag="a")
    with pytest.raises(ValueError, match="fitted with sample_weight"):
        search.choose(X, k=3, tag="a")
    assert search.choose(X, k=3, sample_weight=Y + 1, tag="a").best_k_ == 3
