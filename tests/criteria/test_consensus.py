"""The consensus rule: its evidence, its invariances and its choices among users' candidates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import entropy, multivariate_normal
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score

from skclusterval import ClusterCountSearch, ClusterSearch
from skclusterval._clusterers.portfolio.algorithms import PortfolioFit
from skclusterval._clusterers.portfolio.graph import SampleGraph
from skclusterval._clusterers.portfolio.mixtures import Gaussians, monomials
from skclusterval._criteria.consensus import rule
from skclusterval._criteria.consensus.evidence import prominences
from skclusterval._data.dataset import Dataset
from skclusterval._data.rows import Rows
from skclusterval._geometry.copies import draw_distinct
from skclusterval._geometry.cross_table import adjusted_rand_indices

PARTS = [f"consensus_{kind}" for kind in ("valleys", "gaussian")]
MOONS, MOON = make_moons(300, noise=0.06, random_state=0)
BLOBS, BLOB = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
HALVES = (MOONS[:, 0] > 0.5).astype(int)
MOON_LABELINGS = [HALVES, MOON, 2 * MOON + HALVES]


class Given(ClusterMixin, BaseEstimator):
    """Returns the labels that it is given."""

    def __init__(self, labels=None):
        self.labels = labels

    def fit(self, X, y=None, sample_weight=None):
        self.labels_ = np.asarray(self.labels)
        return self


def judge(X, labelings, sample_weight=None, **options):
    search = ClusterSearch(Given(), {"labels": list(labelings)}, random_state=0, **options)
    return search.fit(X, sample_weight=sample_weight)


def scores(*arguments, **options):
    return judge(*arguments, **options).results_["consensus"]


def test_the_score_is_the_rand_index_with_clusters_that_are_beyond_doubt():
    search = judge(MOONS, MOON_LABELINGS)
    expected = [adjusted_rand_score(MOON, labels) for labels in MOON_LABELINGS]
    assert_allclose(search.results_["consensus"], expected, atol=0.03)
    assert search.best_index_ == 1
    assert np.argmax([silhouette_score(MOONS, labels) for labels in MOON_LABELINGS]) != 1


@pytest.mark.parametrize("is_weighted", [False, True])
def test_rand_indices_match_scikit_learn(is_weighted):
    rng = np.random.default_rng(0)
    labelings = [np.unique(BLOBS[:, 0] // step, return_inverse=True)[1] for step in (0.02, 1, 4, 9)]
    copies = rng.integers(1, 4, 300) if is_weighted else np.ones(300, int)
    repeated = [np.repeat(labels, copies) for labels in labelings]
    expected = [[adjusted_rand_score(a, b) for b in repeated[1:]] for a in repeated[is_weighted:]]
    found = adjusted_rand_indices(labelings[::-1], copies / copies.mean(), 3)[::-1, ::-1][
        is_weighted:
    ]
    assert_allclose(found, expected, atol=0.02 if is_weighted else 1e-12)


@pytest.mark.parametrize("part", PARTS)
def test_each_part_prefers_the_truth_to_a_split_or_a_merger(part):
    split = np.where((BLOB == 0) & (BLOBS[:, 0] > 0), 4, BLOB)
    results = judge(BLOBS, [split, BLOB, BLOB // 2]).results_
    assert results[part].argmax() == 1


def test_modularity_and_balance_follow_their_definitions():
    labels = np.digitize(MOONS[:, 0], [0, 0.4])
    results, graph = judge(MOONS, [labels]).results_, SampleGraph(Dataset.of(MOONS))
    links, own = graph.links.toarray() / graph.links.sum(), labels[graph.positions]
    beyond_chance = links - np.outer(links.sum(axis=0), links.sum(axis=0))
    assert_allclose(results["consensus_modularity"], beyond_chance[own == own[:, None]].sum())
    assert_allclose(results["consensus_balance"], np.exp(entropy(np.bincount(labels))) / 3)


def test_prominence_follows_the_depth_of_the_valley():
    rng = np.random.default_rng(0)
    noise, side = rng.normal(size=(1500, 2)), rng.integers(2, size=1500)

    def prominence(gap):
        X = noise + np.outer(side - 0.5, [gap, 0])
        graph = SampleGraph(Dataset.of(X))
        labels = (X[graph.positions, 0] > 0).astype(int)
        return prominences(graph, labels).min()

    none, shallow, deep, empty = map(prominence, [0, 3.5, 5, 50])
    assert none < 0.05 < shallow < deep < empty == 1


def test_gaussians_match_scipy_and_take_weights_as_copies():
    rng = np.random.default_rng(0)
    X, labels, copies = rng.normal(size=(90, 3)), np.arange(90) % 2, rng.integers(1, 4, 90)
    mixture = Gaussians.of_clusters(monomials(X), labels, copies)
    for k, log_joint in enumerate(mixture.log_joint(monomials(X))):
        members = np.repeat(X[labels == k], copies[labels == k], axis=0)
        assert_allclose(mixture.means[k], members.mean(axis=0))
        assert_allclose(mixture.covariances[k], np.cov(members.T, bias=True), atol=0.02)
        density = multivariate_normal(mixture.means[k], mixture.covariances[k]).pdf(X)
        assert_allclose(
            np.exp(log_joint), len(members) / copies.sum() * density * (2 * np.pi) ** 1.5
        )


@pytest.mark.parametrize(
    "change",
    [lambda X: X * 1e-150, lambda X: X * 7, lambda X: X + 1e6, sparse.csr_array],
    ids=["tiny", "scaled", "moved", "sparse"],
)
def test_scores_ignore_scale_offset_and_storage(change):
    assert_allclose(scores(change(MOONS), MOON_LABELINGS), scores(MOONS, MOON_LABELINGS), atol=1e-6)


@pytest.mark.parametrize("limit", [100, 4000])
def test_scores_ignore_row_order_and_take_weights_as_copies(limit, monkeypatch):
    monkeypatch.setattr("skclusterval._clusterers.portfolio.graph.MAX_ROWS", limit)
    rng = np.random.default_rng(0)
    copies = rng.integers(4, size=len(MOONS))
    shuffled = rng.permutation(np.repeat(np.arange(len(MOONS)), copies))
    weighted = scores(MOONS, MOON_LABELINGS, copies)
    assert_allclose(weighted, scores(MOONS[shuffled], [each[shuffled] for each in MOON_LABELINGS]))
    assert not np.allclose(weighted, scores(MOONS, MOON_LABELINGS))


def test_ties_on_a_grid_do_not_depend_on_scale_or_order():
    X = np.mgrid[:20, :8].reshape(2, -1).T + np.repeat([[0, 0], [2, 0]], 80, axis=0)
    labelings = np.array([X[:, 0] > 10, X[:, 1] > 3], dtype=int)
    assert_allclose(scores(X[::-1] * 0.3, labelings[:, ::-1]), scores(X, labelings), atol=1e-6)


def test_the_sample_keeps_heavy_rows_and_the_total_weight():
    X, weights = np.random.default_rng(0).normal(size=(20_000, 2)), np.ones(20_000)
    weights[7] = 500
    positions, counts = draw_distinct(Rows.of(X), weights, 5_000)
    assert len(set(positions)) == 5_000
    assert counts[positions == 7] == 500
    assert counts.sum() == pytest.approx(weights.sum(), rel=0.05)


def test_precomputed_distances_give_the_scores_of_their_rows():
    X, labelings = np.vstack([MOONS, MOONS[:9]]), [np.r_[each, each[:9]] for each in MOON_LABELINGS]
    from_distances = scores(
        pairwise_distances(X, metric="minkowski"), labelings, metric="precomputed"
    )
    assert_allclose(from_distances, scores(X, labelings), atol=1e-3)


def test_it_judges_in_the_metric_of_the_search():
    rng = np.random.default_rng(0)
    direction, length = rng.integers(2, size=(2, 200))
    angles = 0.3 * direction + rng.normal(0, 0.02, 200)
    radii = rng.uniform(1, 2, 200) + 5 * length
    X = radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    assert judge(X, [length, direction], metric="cosine").best_index_ == 1
    assert judge(X, [length, direction], metric="manhattan").best_index_ == 0


def test_noise_costs_its_share_unless_ignored():
    noisy = np.where(np.arange(300) < 30, -1, BLOB)
    clean, penalised = scores(BLOBS, [BLOB, noisy])
    assert penalised == pytest.approx(clean * 0.9)
    assert_allclose(scores(BLOBS, [BLOB, noisy], noise="ignore"), clean)


def test_it_tunes_dbscan_in_background_noise():
    X = np.vstack([BLOBS, np.random.default_rng(0).uniform(-4, 13, (30, 2))])
    search = ClusterSearch(DBSCAN(), {"eps": np.geomspace(0.1, 8, 15)}).fit(X)
    assert search.best_k_ == 4
    assert adjusted_rand_score(BLOB, search.labels_[:300]) > 0.95
    assert "at least 2 clusters" in search.results_["error"][-1]


def test_it_chooses_between_algorithms():
    X, ring = make_circles(400, factor=0.4, noise=0.04, random_state=0)
    estimators = [KMeans(random_state=0), AgglomerativeClustering(linkage="single")]
    search = ClusterSearch(estimators, {"n_clusters": [2, 3, 4, 8]}).fit(X)
    assert adjusted_rand_score(ring, search.labels_) == 1


@pytest.mark.parametrize(
    "centres",
    [[[0, 0], [7, 0], [60, 0], [67, 0], [60, 7]], 9 * np.mgrid[:5, :6].reshape(2, -1).T],
    ids=["nested", "thirty"],
)
def test_count_search_finds_the_finest_real_clusters(centres):
    X, _ = make_blobs(40 * len(centres), centers=centres, random_state=0)
    k_values = [2, *range(len(centres) - 2, len(centres) + 3)]
    search = ClusterCountSearch(k_values=k_values, scoring="consensus", random_state=0).fit(X)
    assert search.best_k_ == len(centres)


def test_the_silhouette_decides_among_few_rows():
    labelings = [BLOB[:30], BLOB[:30] // 2]
    expected = [silhouette_score(BLOBS[:30], labels) for labels in labelings]
    assert_allclose(scores(BLOBS[:30], labelings), expected)


def test_the_range_of_the_candidates_sets_the_level():
    groups = [[0, 0], [90, 0], [0, 90]]
    centres = [np.add(group, step) for group in groups for step in ([0, 0], [8, 0], [0, 8])]
    X, blob = make_blobs(360, centers=centres, random_state=0)
    coarse, halves = blob // 3, blob // 6
    assert scores(X, [halves, coarse])[1] > 0.95
    assert_allclose(scores(X, [coarse, blob]), [adjusted_rand_score(coarse, blob), 1], atol=0.02)


def test_it_tunes_dbscan_on_digits():
    X, digit = load_digits(return_X_y=True)
    search = ClusterSearch(DBSCAN(), {"eps": np.arange(14, 32, 2)}).fit(X)
    assert adjusted_rand_score(digit, search.labels_) > 0.45


@pytest.mark.parametrize("columns", [2, 5, 30])
@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_the_report_says_when_nothing_has_support(draw, columns):
    X = getattr(np.random.default_rng(0), draw)(size=(500, columns))
    assert "No candidate has real support" in str(ClusterSearch(random_state=0).fit(X).report(X))


@pytest.mark.parametrize("X", [BLOBS, MOONS, load_iris().data], ids=["blobs", "moons", "iris"])
def test_real_clusters_have_support(X):
    assert "real support" not in str(ClusterSearch(random_state=0).fit(X).report(X))


def test_the_labels_of_a_candidate_are_left_alone():
    noisy = np.where(np.arange(300) < 30, -1, BLOB)
    assert_array_equal(judge(BLOBS, [noisy]).labels_, noisy)


def test_dask_input_is_refused():
    X = pytest.importorskip("dask.array").from_array(BLOBS)
    with pytest.raises(ValueError, match="in memory"):
        ClusterCountSearch(scoring="consensus").fit(X)


def test_the_columns_evidence_follows_its_definitions():
    flag = np.random.default_rng(0).integers(2, size=300)
    X, labelings = np.c_[BLOBS, 9 * flag], [BLOB, flag]
    results = judge(X, labelings).results_
    for row, labels in enumerate(labelings):
        between = np.var([X[labels == each].mean(axis=0) for each in labels], axis=0)
        excess = between[2] / between.sum() - X[:, 2].var() / X.var(axis=0).sum()
        assert results["consensus_discreteness"][row] == pytest.approx(excess)
        squares = np.square(pairwise_distances(X)) @ np.eye(labels.max() + 1)[labels]
        is_own = labels[:, None] == np.unique(labels)
        distances = np.sqrt(squares / (np.bincount(labels) - is_own))
        a, b = distances[is_own], np.where(is_own, np.inf, distances).min(axis=1)
        expected = np.mean((b - a) / np.maximum(a, b))
        assert results["consensus_silhouette"][row] == pytest.approx(expected)


def test_every_term_has_weights():
    comparison = rule.Comparison(PortfolioFit(SampleGraph(Dataset.of(BLOBS)), seed=0))
    assert list(rule.terms_of(comparison.evidence)) == list(rule.fitted_weights())
    assert comparison.views.sum() == pytest.approx(1)
