"""Each cluster's stability, and each row's confidence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import ClusterCountSearch, cluster_stability

REFERENCE = Path(__file__).parents[1] / "reference"
# Two blobs that overlap, and one far from both.
X, Y = make_blobs(300, centers=[[0, 0], [3, 0], [40, 0]], random_state=0)


@pytest.mark.parametrize("case", ["iris_species", "wine_scaled_kmeans5", "unbalanced"])
def test_it_agrees_with_clusterboot(case):
    rows = pd.read_csv(REFERENCE / f"{case}.csv").drop(columns="label")
    expected = pd.read_csv(REFERENCE / "clusterboot.csv").query(
        "case == @case & method == 'subset'"
    )
    labels = pd.read_csv(REFERENCE / "clusterboot_labels.csv").query("case == @case")["cluster"]
    kmeans = KMeans(len(expected), init="random", n_init=10).fit(rows)
    kmeans.cluster_centers_ = np.ascontiguousarray(rows.groupby(labels.to_numpy()).mean())
    found = cluster_stability(kmeans, rows, n_resamples=100, random_state=0)
    # Both are means of random resamples: of 200 in R, and of 100 here. R's k-means is Hartigan's.
    tolerance = 4 * np.sqrt(1 + 2) * expected["se"].to_numpy() + 0.005
    assert (abs(found.jaccard - expected["mean_jaccard"].to_numpy()) <= tolerance).all()


@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(3, n_init=3),
        make_pipeline(StandardScaler(with_std=False), AgglomerativeClustering(3)),
        ClusterCountSearch(k_values=[3]),
    ],
)
def test_rows_on_a_border_are_doubtful(estimator):
    found = cluster_stability(estimator, pd.DataFrame(X), random_state=0)
    assert np.sort(found.jaccard)[-1] == 1 > np.sort(found.jaccard)[-2] > 0.7
    assert (found.confidence[Y == 2] == 1).all()
    from_border = abs(X[:, 0] - 1.5)
    assert found.confidence[from_border < 0.2].mean() < 0.9
    assert found.confidence[from_border > 1.5].mean() > 0.98
    assert not hasattr(estimator, "n_features_in_")


def test_many_planted_clusters_that_the_default_search_finds_are_stable():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 128)).repeat(50, axis=0) + 1.2 * rng.normal(size=(3_000, 128))
    search = ClusterCountSearch(k_values=[60], random_state=0).fit(rows)
    assert cluster_stability(search, rows, n_resamples=4, random_state=0).jaccard.min() > 0.99


def test_a_fitted_estimator_keeps_its_labels_and_one_seed_fixes_all():
    search = ClusterCountSearch(k_values=[3], random_state=1).fit(X)
    serial, parallel = (cluster_stability(search, X, random_state=0, n_jobs=n) for n in (1, 2))
    assert serial.jaccard[search.labels_[Y == 2][0]] == 1
    assert_array_equal(serial.confidence, parallel.confidence)
    assert str(serial).splitlines()[0] == "cluster  jaccard"


def test_noise_and_absent_rows_have_no_confidence():
    rows, weights = np.vstack([X, [[20, 20]]]), np.r_[0, np.ones(300)]
    found = cluster_stability(DBSCAN(2), rows, sample_weight=weights, random_state=0)
    assert found.clusters.tolist() == [0, 1]
    assert np.flatnonzero(np.isnan(found.confidence)).tolist() == [0, 300]


@pytest.mark.parametrize(("estimator", "k"), [(None, 3), (KMeans(n_init=3), 4)])
def test_a_stray_unsettles_nothing(estimator, k):
    rows = np.vstack([X, [[900, 900]]])
    with pytest.warns(UserWarning, match="stray"):
        search = ClusterCountSearch(estimator, k_values=[k], random_state=0).fit(rows)
    found = cluster_stability(search, rows, random_state=0)
    assert len(found.jaccard) == 3
    assert found.jaccard.min() > 0.85
    assert np.flatnonzero(np.isnan(found.confidence)).tolist() == [300]


def test_many_rows_are_sampled_and_a_small_cluster_is_kept():
    rows, blob = make_blobs(
        [30_000, 30_000, 40], centers=[[0, 0], [3, 0], [400, 0]], random_state=0
    )
    found = cluster_stability(KMeans(3, n_init=1), rows, n_resamples=10, random_state=0)
    assert found.jaccard.min() > 0.95
    assert (found.confidence[blob == 2] == 1).all()
    assert np.isfinite(found.confidence).all()


@pytest.mark.parametrize(("n_far", "expected"), [(1, 0.5), (2, 0.75)])
def test_a_cluster_that_a_half_lacks_counts_as_dissolved(n_far, expected):
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[:n_far] += 50
    model = KMeans(2, n_init=10, random_state=0).fit(X)
    stability = cluster_stability(model, X, n_resamples=60, random_state=0)
    assert stability.jaccard[model.labels_[0]] == pytest.approx(expected, abs=0.1)
