"""Up to 4% of far rows leave the others clustered as they would be without them."""

import warnings

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from cases import close
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from sklearn.preprocessing import scale

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterSearch

X, Y = make_blobs(2000, 5, centers=4, random_state=3)


def placeholder_cells(rng, n_rows):
    rows = X[rng.choice(len(X), n_rows)]
    rows[np.arange(n_rows), rng.integers(5, size=n_rows)] = -999
    return rows


FAR = {
    "3 placeholders": lambda rng: np.full((3, 5), -999.0),
    "5 placeholders": lambda rng: np.full((5, 5), -999.0),
    "40 cells": lambda rng: placeholder_cells(rng, 40),
    "80 cells": lambda rng: placeholder_cells(rng, 80),
    "40 wild cells": lambda rng: placeholder_cells(rng, 40) * rng.uniform(1, 2, (40, 5)),
    "40 scattered": lambda rng: rng.normal(0, 200, (40, 5)),
    "80 scattered": lambda rng: rng.normal(0, 200, (80, 5)),
    "a wide group": lambda rng: rng.normal(1e6, 1e4, (60, 5)),
    "a tight group": lambda rng: rng.normal(300, 1, (20, 5)),
    "a huge group": lambda rng: np.full((40, 5), 1e12),
    "two groups": lambda rng: rng.normal(np.repeat([[300], [-300]], 25, axis=0), 1, (50, 5)),
    "both": lambda rng: np.vstack([rng.normal(300, 1, (30, 5)), rng.normal(0, 5e3, (40, 5))]),
}


def with_far(kind, rows=X):
    return np.vstack([rows, FAR[kind](np.random.default_rng(0))])


def assert_undisturbed(search, rows, truth=Y):
    """Returns the number of clusters that hold only far rows."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search.fit(rows)
    assert ["stray" in str(each.message) for each in caught] == [True] * bool(len(search.strays_))
    labels, n_near = np.asarray(search.labels_), len(truth)
    assert adjusted_rand_score(truth, labels[:n_near]) > 0.999
    others = np.setdiff1d(np.arange(n_near, len(labels)), search.strays_)
    assert not np.isin(labels[others], labels[:n_near]).any()
    assert search.strays_.min(initial=n_near) >= n_near
    return len(np.unique(labels[others]))


@pytest.mark.parametrize("kind", FAR)
@pytest.mark.parametrize(
    "convert", [np.asarray, np.float32, pd.DataFrame, sparse.csr_array, da.from_array]
)
def test_every_kind_in_every_container(kind, convert):
    search, rows = ClusterCountSearch(random_state=0), convert(with_far(kind))
    n_groups = assert_undisturbed(search, rows)
    if "cells" not in kind:
        expected = {"a tight group": 1, "a huge group": 1, "two groups": 2, "both": 1}
        assert n_groups == expected.get(kind, 0)
    assert search.best_k_ == 4 + n_groups
    assert search.score(rows) == close(-search.best_score_)


@pytest.mark.parametrize("kind", ["40 cells", "a tight group"])
@pytest.mark.parametrize(
    "scoring",
    [
        *("silhouette", "calinski_harabasz", "wcss", "consensus", silhouette_score),
        *(scv.GapStatistic(5), scv.Stability(4), scv.PredictionStrength(2)),
    ],
)
def test_every_scoring(kind, scoring):
    search = ClusterCountSearch(scoring=scoring, random_state=0)
    assert assert_undisturbed(search, with_far(kind)) == ("group" in kind)


@pytest.mark.parametrize("kind", ["80 scattered", "a tight group"])
def test_the_portfolio(kind):
    assert assert_undisturbed(ClusterSearch(random_state=0), with_far(kind)) == ("group" in kind)


@pytest.mark.parametrize("kind", ["40 wild cells", "a tight group"])
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "gower", "precomputed", "canberra"])
def test_every_metric(kind, metric):
    rows = pairwise_distances(with_far(kind)) if metric == "precomputed" else with_far(kind)
    plain = rows[:2000, :2000] if metric == "precomputed" else X
    search = ClusterCountSearch(metric=metric, k_values=range(2, 7), random_state=0)
    assert_undisturbed(search, rows, search.fit(plain).labels_)


@pytest.mark.parametrize("convert", [np.asarray, lambda rows: da.from_array(rows, 30_000)])
@pytest.mark.parametrize("kind", ["3 placeholders", "40 cells"])
def test_among_many_rows(kind, convert):
    rows, truth = make_blobs(100_000, 5, centers=4, random_state=3)
    search = ClusterCountSearch(random_state=0)
    assert assert_undisturbed(search, convert(with_far(kind, rows)), truth) == 0


def test_a_far_group_leaves_even_weak_clusters_as_they_were():
    rows = scale(load_breast_cancer().data[:, :4])
    search = ClusterCountSearch(k_values=range(2, 6), random_state=0)
    with_group = np.vstack([rows, np.random.default_rng(0).normal(90, 0.5, (6, 4))])
    assert assert_undisturbed(search, with_group, search.fit(rows).labels_) == 1


def test_far_groups_use_up_none_of_a_range_of_k():
    rows, truth = make_blobs(2000, 5, centers=8, cluster_std=0.4, random_state=3)
    with_groups = np.vstack([rows, np.where(np.eye(4, 5).repeat(20, axis=0), -999, rows[:80])])
    search = ClusterCountSearch(random_state=0)
    assert assert_undisturbed(search, with_groups, truth) == 4
    assert search.choose(with_groups, k=13).best_k_ == 13


def test_a_far_segment_may_be_wider_than_the_other_rows():
    centres = [[0, 0], [9, 0], [200, 0]]
    rows, truth = make_blobs(
        [1000, 1000, 80], centers=centres, cluster_std=[1, 1, 10], shuffle=False, random_state=0
    )
    assert assert_undisturbed(ClusterCountSearch(k_values=[3]), rows, truth[:-80]) == 1


def test_the_gap_sees_one_cloud_beside_a_far_group():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.uniform(size=(500, 2)), rng.normal(30, 0.1, (10, 2))])
    search = ClusterCountSearch(scoring=scv.GapStatistic(5), k_values=range(1, 5), random_state=0)
    assert assert_undisturbed(search, rows, np.zeros(500)) == 1


@pytest.mark.parametrize(("n_near", "n_far"), [(100, 8), (200, 15), (400, 36)])
def test_nearly_a_tenth_of_scattered_rows(n_near, n_far):
    rows = np.vstack([X[:n_near], np.random.default_rng(0).normal(0, 500, (n_far, 5))])
    assert assert_undisturbed(ClusterCountSearch(random_state=0), rows, Y[:n_near]) == 0


def test_a_distant_cluster_of_8_percent_is_scored_like_any_other():
    rows = make_blobs([920, 80], centers=[[0, 0], [200, 0]], cluster_std=[1, 10], random_state=0)[0]
    search = ClusterCountSearch(random_state=0).fit(rows)
    assert (search.best_k_, search.record_.far_rows.size) == (2, 0)


def test_a_given_k_counts_a_far_group():
    centres = [[0, 0], [12, 0], [0, 12], [150, 150]]
    rows, truth = make_blobs([100_000] * 3 + [40], centers=centres, random_state=0, shuffle=False)
    search = ClusterCountSearch(k_values=[4], random_state=0)
    assert assert_undisturbed(search, rows, truth[:-40]) == 1


@pytest.mark.parametrize("kind", ["5 placeholders", "a tight group"])
@pytest.mark.parametrize("scoring", ["davies_bouldin", scv.Stability(4)])
def test_a_users_estimator_is_not_flattered_by_a_far_cluster(kind, scoring):
    search = ClusterCountSearch(KMeans(n_init=3), scoring=scoring, random_state=0)
    assert assert_undisturbed(search, with_far(kind)) == 1


def test_far_rows_that_a_users_estimator_calls_noise_stay_noise():
    rows = with_far("40 scattered")
    search = ClusterSearch(DBSCAN(), {"eps": [2, 3]}, scoring="silhouette").fit(rows)
    assert search.strays_.size == 0
    assert search.best_score_ == close(scv.silhouette_score(rows, search.labels_))


def test_choose_keeps_a_far_group():
    rows = with_far("a tight group")
    search = ClusterCountSearch(random_state=0).fit(rows)
    chosen = search.choose(rows, k=4)
    assert np.array_equal(chosen.labels_, search.candidate_labels_[2])
    assert chosen.score(rows) == close(-chosen.best_score_)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_missing_or_infinite_value_is_no_far_row(value):
    rows = np.tile(X, (20, 1))
    rows[31_001, 2] = value
    with pytest.raises(ValueError, match="in column 2"):
        ClusterCountSearch().fit(rows)


def test_looking_for_far_rows_costs_dask_no_read():
    rows, reads = make_blobs(60_000, 5, centers=4, random_state=3)[0], []
    lazy = da.from_array(rows, 20_000).map_blocks(lambda b: reads.append(1) or b, meta=rows[:0])
    with dask.config.set(scheduler="synchronous"):
        ClusterCountSearch(random_state=0).fit(lazy)
    assert len(reads) <= 4 * 3


def test_empty_documents_are_strays_under_the_cosine():
    counts = np.random.default_rng(0).poisson(np.eye(3).repeat(50, 0).repeat(30, 1) + 0.02)
    counts[[4, 60, 110]] = 0
    rows = sparse.csr_array(counts)
    with pytest.warns(UserWarning, match="3 rows are strays"):
        search = ClusterSearch(metric="cosine", random_state=0).fit(rows)
    assert (search.best_k_, search.strays_.tolist()) == (3, [4, 60, 110])
    assert search.score(rows) == close(search.report(rows).overall["silhouette"])
