"""The verdict, and the remarks on clusters that should not be trusted."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterReport,
    KMedoids,
    PredictionStrength,
    TableEncoder,
    cluster_report,
    cluster_stability,
)
from skclusterval._geometry.separation import Axes


def blobs(apart, n_rows=600, n_columns=5, k=3):
    labels = np.arange(n_rows) % k
    noise = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return noise + apart / 2**0.5 * np.eye(k, n_columns)[labels], labels


def cut(X, k):
    return KMeans(k, n_init=1, random_state=0).fit_predict(X)


def remarks(report):
    return " ".join(report.remarks)


@pytest.mark.parametrize("draw", ["uniform", "normal", "exponential", "lognormal", "poisson"])
def test_a_cut_cloud_has_no_clusters(draw):
    verdicts = []
    for n_columns in (2, 5, 20, 50):
        X = getattr(np.random.default_rng(0), draw)(size=(500, n_columns)) * 1.0
        verdicts += [cluster_report(X, cut(X, k)).verdict for k in (2, 4, 8)]
    assert verdicts.count("none") >= 11
    assert "clear" not in verdicts


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (blobs(6), "clear"),
        (blobs(6, n_columns=50), "clear"),  # the silhouette is 0.13
        (make_moons(300, noise=0.05, random_state=0), "clear"),
        (make_circles(300, noise=0.05, factor=0.4, random_state=0), "clear"),
        ((blobs(7, n_columns=3)[0] * [30, 1, 1], blobs(7)[1]), "clear"),  # long, side by side
        (blobs(4), "overlapping"),
        (make_moons(3_000, noise=0.15, random_state=0), "overlapping"),
        ((blobs(12)[0], cut(blobs(12)[0], 7)), "overlapping"),
        ((blobs(12)[0], np.random.default_rng(0).integers(0, 3, 600)), "none"),
        ((blobs(12)[0], np.zeros(600)), "none"),
        (([[0], [1], [4], [5]], [0, 0, 1, 1]), "unknown"),
    ],
)
def test_verdicts(case, verdict):
    report = cluster_report(*case)
    assert report.verdict == verdict
    assert str(report).startswith(f"Verdict: {verdict}\n  {report.reason[:30]}")
    assert f"Verdict: {verdict}" in report._repr_html_()


@pytest.mark.parametrize(("apart", "verdict"), [(0, "none"), (7, "clear")])
def test_the_verdict_holds_in_any_form(apart, verdict):
    X = blobs(apart, 300)[0]
    labels = cut(X, 3)
    for rows, metric in [
        (X * 1e-100, "euclidean"),
        (X + 1e9, "euclidean"),
        (sparse.csr_array(X), "euclidean"),
        (da.from_array(X, chunks=100), "euclidean"),
        (X + 2, "cosine"),
        (X, "manhattan"),
        (X, "gower"),
        (cdist(X, X), "precomputed"),
    ]:
        assert cluster_report(rows, labels, metric=metric).verdict == verdict, metric
    assert cluster_report(X.repeat(8, axis=0), labels.repeat(8)).verdict == verdict


def test_gaps_are_in_standard_deviations_however_many_columns():
    X, labels = blobs(5, n_rows=90, n_columns=100, k=2)
    squared = cdist(X, X, "sqeuclidean")
    assert Axes(squared, labels, np.ones(90)).gaps()[0, 1] == pytest.approx(4.6, abs=0.6)
    assert abs(Axes(squared, np.arange(90) // 45, np.ones(90)).gaps()[0, 1]) < 0.6


def test_weights_shape_the_density():
    X = np.random.default_rng(0).uniform(-1, 1, (2_000, 2))
    labels, weights = X[:, 0] > 0, np.exp(-np.square((abs(X[:, 0]) - 0.6) / 0.2))
    assert cluster_report(X, labels).verdict == "none"
    assert cluster_report(X, labels, sample_weight=100 * weights).verdict == "clear"


def test_noise_makes_no_gaps():
    X = np.random.default_rng(0).uniform(-1, 1, (1_000, 2))
    assert cluster_report(X, np.where(abs(X[:, 0]) < 0.2, -1, X[:, 0] > 0)).verdict == "none"
    assert cluster_report(X, DBSCAN(eps=0.06, min_samples=6).fit_predict(X)).verdict == "none"
    X, labels = blobs(8)
    X[:5], labels[:5] = [[1e12], [np.nan], [50], [-50], [3]], -1
    assert cluster_report(X, labels).verdict == "clear"


def test_a_rare_far_cluster_is_remarked_on_and_clear_only_beside_others():
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    labels = np.arange(30_000) < 30
    X[labels] += 8
    report = cluster_report(X, labels * 1, sample_size=1_000)
    assert (report.verdict, "99.9%" in report.reason) == ("none", True)
    assert "Cluster 1 is very small, with 0.1% of the rows" in remarks(report)
    X[15_000:] -= 8
    labels = labels + 2 * (np.arange(30_000) >= 15_000)
    assert cluster_report(X, labels, sample_size=1_000).verdict == "clear"


@pytest.mark.parametrize(("spacing", "verdict"), [(12, "clear"), (0, "none")])
def test_very_many_clusters(spacing, verdict):
    rng, grid = np.random.default_rng(0), np.indices((20, 20)).reshape(2, -1).T.repeat(20, axis=0)
    X = grid * spacing + rng.normal(size=grid.shape) if spacing else grid + rng.random(grid.shape)
    assert cluster_report(X, np.arange(len(X)) // 20, n_features=0).verdict == verdict


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_the_levels_of_a_column_are_no_clusters(metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"plan": rng.choice(list("abc"), 400), "age": rng.normal(0, 0.1, 400)})
    X = frame if metric == "gower" else pd.get_dummies(frame, dtype=float)
    labels = KMedoids(3, metric=metric).fit_predict(X)
    report = cluster_report(X, labels, metric=metric, features=frame)
    assert report.verdict == "none"
    assert "just the levels, or groups of levels, of one column, plan:" in remarks(report)
    X["age"] += labels
    assert cluster_report(X, labels, metric=metric).verdict == "clear"


@pytest.mark.parametrize(("faithful", "verdict"), [(0, "none"), (0.8, "clear")])
def test_categories_make_clusters_if_they_go_together(faithful, verdict):
    rng = np.random.default_rng(0)
    kinds, others = rng.integers(0, 3, (400, 1)), rng.integers(0, 3, (400, 4))
    X = np.array(list("abc"))[np.where(rng.random((400, 4)) < faithful, kinds, others)]
    assert cluster_report(X, X[:, 0] if faithful == 0 else kinds, metric="gower").verdict == verdict


def test_a_few_rows_from_a_long_tail_are_no_cluster():
    X = np.random.default_rng(0).lognormal(size=(1_000, 2))
    assert cluster_report(X, X[:, 0] >= np.sort(X[:, 0])[-8]).verdict == "none"


def test_noise_for_which_the_metric_is_undefined():
    X, labels = blobs(8)
    X[:5], labels[:5] = 0, -1
    assert cluster_report(X, labels, metric="correlation").verdict == "clear"


def test_a_numeric_flag_that_is_the_clusters():
    X, labels = blobs(6)
    features = np.column_stack([X, labels == 1, np.arange(600) % 7])
    assert "one column, x5:" in remarks(cluster_report(X, labels == 1, features=features))
    assert "levels" not in remarks(cluster_report(X, labels, features=features))


def test_a_column_with_nearly_all_the_variance():
    frame = pd.DataFrame(blobs(6)[0], columns=list("abcde")) * [1, 1, 100, 1, 1]
    search = ClusterCountSearch(random_state=0, k_values=[3])
    assert "Column c holds >99.9% of the variance" in remarks(search.fit(frame).report(frame))
    search.set_params(estimator=make_pipeline(StandardScaler(), KMeans()))
    assert "variance" not in remarks(search.fit(frame).report(frame))


def test_stability_is_a_column():
    X = blobs(0, 200)[0]
    search = ClusterCountSearch(k_values=[6], random_state=0).fit(X)
    report = search.report(X, stability=True)
    expected = cluster_stability(search, X, random_state=0).jaccard
    assert_allclose(report.to_pandas()["stability"], expected)
    assert f"{expected[0]:.3f}" in str(report)
    assert "a stability below 0.5" in remarks(report)
    assert "stability" not in search.report(X).clusters


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
@pytest.mark.parametrize("n_cut", [1, 8])
def test_a_coin_flip_makes_no_border(metric, n_cut):
    X, labels = blobs(12, n_rows=800, n_columns=8, k=8)
    frame = pd.DataFrame(X).assign(coin=9 * np.random.default_rng(1).integers(0, 2, 800))
    assert cluster_report(frame, labels, metric=metric).verdict != "none"
    report = cluster_report(frame, 10 * labels + frame.coin * (labels < n_cut), metric=metric)
    assert report.verdict == "overlapping"
    assert "column coin" in report.reason


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("metric", "width"),
    [("cosine", 4), ("correlation", 6), ("braycurtis", 4), ("euclidean", 600), ("cosine", 768)],
)
def test_a_flag_makes_no_border_in_any_metric_or_width(metric, width, hold):
    rng = np.random.default_rng(0)
    flag, noise = rng.integers(2, size=400), rng.normal(1, 0.5 / width**0.5, (400, width))
    hold = hold if metric in ("cosine", "euclidean") else np.asarray
    report = cluster_report(hold(np.c_[noise, 4 * flag]), flag, metric=metric)
    assert (report.verdict, f"column x{width}" in report.reason) == ("none", True)
    noise[:, -2:] += np.outer(flag, [4, -0.5])
    assert cluster_report(hold(noise), flag, metric=metric).verdict == "clear"


@pytest.mark.parametrize("draw", ["normal", "uniform"])
@pytest.mark.parametrize("n_bands", [2, 4])
def test_a_band_of_another_column_makes_no_border(draw, n_bands):
    frame = pd.DataFrame(getattr(np.random.default_rng(0), draw)(size=(2_000, 2)))
    frame["band"] = pd.qcut(frame[0], n_bands, labels=False)
    report = cluster_report(frame / frame.std(), frame.band)
    assert report.verdict != "clear"
    assert "column band" in report.reason


@pytest.mark.parametrize("encode", [np.log, lambda frame: TableEncoder().fit_transform(frame)])
def test_a_second_purchase_makes_no_border(encode):
    rng = np.random.default_rng(0)
    orders = 1 + rng.poisson(rng.gamma(0.4, 5, 2_500))
    spend = orders * rng.lognormal(3, 0.5, 2_500)
    frame = pd.DataFrame({"days": 1 + rng.exponential(200 / orders), "n": orders, "spend": spend})
    assert len(set(orders)) > 20
    assert cluster_report(encode(frame), orders > 1).verdict == "none"


def test_a_true_gap_in_whole_numbers_is_clear():
    rng, buys = np.random.default_rng(0), np.arange(1_000) % 2
    spend = np.log1p(buys * rng.lognormal(4, 0.5, 1_000).round())
    assert cluster_report(np.c_[spend, rng.normal(size=1_000)], buys).verdict == "clear"
    assert cluster_report(blobs(8)[0].round(), blobs(8)[1]).verdict == "clear"


def test_noise_may_not_make_even_one_of_the_borders():
    X = np.random.default_rng(0).uniform(-1, 1, (1_200, 2))
    labels = np.where(abs(X[:, 0]) < 0.25, -1, X[:, 0] > 0)
    X[:400], labels[:400] = X[:400] + 9, 2
    report = cluster_report(X, labels)
    assert report.verdict == "overlapping"
    assert "noise part clusters 0 and 1" in report.reason


@pytest.mark.parametrize(
    ("points", "verdict"),
    [
        ([[0], [5]], "clear"),
        ([[0, 0, 1], [5, 5, 1]], "clear"),
        ([[0, 0], [5, 1], [2, 7]], "clear"),
        ([[0, 0], [0, 1], [1, 0], [1, 1]], "none"),
        ([[1], [2], [3], [4]], "none"),
    ],
)
def test_copies_of_points_are_clear_unless_they_are_a_grid(points, verdict):
    labels = np.arange(len(points)).repeat(50)
    assert cluster_report(np.take(points, labels, axis=0), labels).verdict == verdict


def test_pairs_are_too_small_to_judge():
    rng, labels = np.random.default_rng(0), np.arange(500).repeat(2)
    X = rng.normal(size=(500, 5))[labels] + rng.normal(0, 0.001, (1_000, 5))
    assert cluster_report(X, labels).verdict == "unknown"
    assert cluster_report(X, np.where(labels < 6, labels // 3, labels)).verdict == "unknown"


def test_the_doubt_of_a_search_counts_and_a_choice_by_hand_does_not():
    X = blobs(12, 300)[0]
    search = ClusterCountSearch(k_values=[2, 3, 4], random_state=0).fit(X)
    assert search.choose(X, k=2).choose(X, k=3).report(X).verdict == "clear"
    search.set_params(k_values=[3], scoring=PredictionStrength(threshold=1))
    with pytest.warns(UserWarning, match="No candidate has a prediction strength"):
        assert search.fit(X).report(X).verdict == "unknown"


@pytest.mark.parametrize(
    ("X", "is_advised"),
    [(blobs(0)[0], True), (blobs(8, k=2)[0], False), ((blobs(0)[0] > 0) * 1.0, False)],
)
def test_the_gap_is_advised_only_for_a_cloud_of_quantities(X, is_advised):
    report = ClusterCountSearch(k_values=[2], random_state=0).fit(X).report(X)
    assert ('scoring="gap"' in remarks(report)) == is_advised


def test_a_flag_that_agrees_with_others_only_elsewhere_makes_no_border():
    rng, is_online = np.random.default_rng(0), np.arange(900) % 3 > 0
    services = np.where(is_online, rng.integers(1, 3, (6, 900)), 0)
    X = np.hstack([*np.eye(3)[services], rng.normal(0, 0.1, (900, 1))])
    assert cluster_report(X, is_online).verdict == "clear"
    assert cluster_report(X, services[0]).verdict == "overlapping"


def test_a_flag_that_only_leans_to_one_cluster_hides_no_gap():
    X, labels = make_moons(150, noise=0.05, random_state=10)
    flag = np.random.default_rng(0).random(150) < 0.3 + 0.4 * labels
    assert cluster_report(np.c_[X, 0.1 * flag], labels).verdict == "clear"


def test_groups_of_many_levels_are_no_clusters():
    levels = np.random.default_rng(0).integers(0, 24, 2_000)
    assert cluster_report(np.eye(24)[levels], levels < 12).verdict != "clear"


@pytest.mark.parametrize(("k", "verdict"), [(2, "clear"), (4, "overlapping")])
def test_pca_does_not_hide_a_coin_flip(k, verdict):
    frame = pd.DataFrame(blobs(30, n_columns=2, k=2)[0], columns=["a", "b"])
    frame["coin"] = np.random.default_rng(1).integers(0, 2, 600)
    model = make_pipeline(StandardScaler(), PCA(2), KMeans(k, n_init=5, random_state=0))
    report = ClusterReport.from_estimator(model.fit(frame), frame)
    assert (report.verdict, "column coin" in report.reason) == (verdict, k == 4)


def test_a_small_blob_is_clear_beside_others_and_a_tail_is_not():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 200, 12])
    X = 6 * np.eye(3)[labels] + rng.normal(size=(412, 3))
    assert cluster_report(X, labels).verdict == "clear"
    for _ in range(5):
        X = rng.exponential(size=(800, 3)) - 40 * (np.arange(800) < 300)[:, None]
        labels = (X[:, 0] > 0) * 1 + (X[:, 0] >= np.sort(X[:, 0])[-7])
        assert cluster_report(X, labels).verdict == "overlapping"


@pytest.mark.parametrize(("metric", "scale"), [("nan_euclidean", 1), ("cosine", 1e200)])
def test_missing_and_huge_cells_leave_a_cut_cloud_unclear(metric, scale):
    X = np.random.default_rng(0).normal(5, 1, (400, 4))
    labels, features = X[:, 0] > X[:, 2], X.copy()
    X[::7, 1] = np.nan if metric == "nan_euclidean" else X[::7, 1]
    assert cluster_report(X * scale, labels, metric=metric, features=features).verdict == "none"
