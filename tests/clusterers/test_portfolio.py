"""The default candidates of ClusterSearch."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import laplacian, minimum_spanning_tree
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from skclusterval import ClusterCountSearch, ClusterSearch, Stability
from skclusterval._clusterers.portfolio import PortfolioClusterer
from skclusterval._clusterers.portfolio.algorithms import ALGORITHMS
from skclusterval._clusterers.portfolio.communities import lowest_modes
from skclusterval._clusterers.portfolio.graph import SampleGraph
from skclusterval._clusterers.portfolio.trees import _spanning_tree
from skclusterval._data.dataset import Dataset

MAX_ROWS = "skclusterval._clusterers.portfolio.graph.MAX_ROWS"
CENTRES = [[0, 0], [12, 0], [0, 12]]
BLOBS, BLOB = make_blobs(150, centers=CENTRES, random_state=0)
MOONS, MOON = make_moons(300, noise=0.06, random_state=0)


def search(X, sample_weight=None, **options):
    return ClusterSearch(random_state=0, **options).fit(X, sample_weight=sample_weight)


def spirals():
    arm = np.arange(600) % 3
    turn = np.linspace(0, 1.2, 600)
    points = (0.3 + turn) * np.exp(2j * np.pi * (turn + arm / 3))
    return np.c_[points.real, points.imag] + np.random.default_rng(0).normal(0, 0.01, (600, 2)), arm


def bars():
    bar = np.arange(450) % 3
    return np.random.default_rng(0).normal(np.c_[0 * bar, 7 * bar], [12, 1]), bar


def rounded(X, labels):
    return X.round(), labels


SHAPES = {
    "moons": (MOONS, MOON),
    "rings": make_circles(500, factor=0.5, noise=0.04, random_state=0),
    "spirals": spirals(),
    "bars": bars(),
    "unequal sizes": make_blobs([500, 60, 20], centers=CENTRES, random_state=0),
    "unequal spreads": make_blobs(300, centers=CENTRES, cluster_std=[0.2, 1, 2.5], random_state=0),
    "touching": make_blobs(600, centers=[[0, 0], [5, 0], [0, 5], [5, 5]], random_state=0),
    "many columns": make_blobs(400, 60, centers=6, cluster_std=5, random_state=0),
    "more columns than rows": make_blobs(60, 500, centers=3, random_state=0),
    "integers": rounded(
        *make_blobs(2000, centers=[[0], [12], [24]], cluster_std=1.5, random_state=0)
    ),
    "ten rows": make_blobs(10, centers=CENTRES, random_state=0),
    "repeated points": (np.repeat(BLOBS[:7], 20, axis=0), np.repeat(np.arange(7), 20)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_finds_clusters_of_any_shape(shape):
    X, truth = SHAPES[shape]
    found = search(X)
    assert found.best_k_ == len(set(truth))
    assert adjusted_rand_score(truth, found.labels_) > 0.94
    assert_array_equal(found.predict(X), found.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "seuclidean"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_winner_predicts_pickles_and_refits(algorithm, metric):
    def select(results):
        return results["params"].index({"algorithm": algorithm, "n_clusters": 3})

    found = search(BLOBS[:60], select=select, metric=metric).set_params(select=None)
    found = pickle.loads(pickle.dumps(found))
    labels = np.r_[found.labels_, found.predict(BLOBS[60:])]
    assert adjusted_rand_score(BLOB, labels) == 1
    assert_array_equal(found.predict(sparse.csr_array(BLOBS[:1])), labels[:1])
    assert_array_equal(clone(found.best_estimator_).fit_predict(BLOBS[:60]), found.labels_)
    members, centres = (BLOBS[:60][found.labels_ == k] for k in range(3)), found.cluster_centers_
    options = {"V": BLOBS[:60].var(axis=0, ddof=1)} if metric == "seuclidean" else {}
    measure = partial(pairwise_distances, metric=metric, **options)
    for rows, centre in zip(members, centres, strict=True):
        medoid = rows[measure(rows).sum(axis=1).argmin()]
        assert_allclose(centre, rows.mean(axis=0) if metric == "euclidean" else medoid)
    for rows in (BLOBS, sparse.csr_array(BLOBS)):
        assert_allclose(found.transform(rows), measure(BLOBS, centres), atol=1e-9)
    assert len(found.get_feature_names_out()) == 3


def test_results_hold_each_algorithm_for_each_k():
    found = search(BLOBS)
    results = pd.DataFrame(found.results_)
    assert results.groupby("algorithm")["k"].agg(list).tolist() == [list(range(2, 21))] * 7
    assert results.loc[results["algorithm"] == "kmeans", "error"].isna().all()
    trees = results[results["algorithm"].isin(["widest_gaps", "deepest_valleys"])]
    assert_array_equal(trees["n_clusters"], trees["k"])
    assert_array_equal(found.candidate_labels_.max(axis=1) + 1, results["n_clusters"])
    assert found.best_params_ == {"algorithm": "kmeans", "n_clusters": 3}
    means = [BLOBS[found.labels_ == label].mean(axis=0) for label in range(3)]
    assert_allclose(found.cluster_centers_, means)
    assert found.score(BLOBS) == pytest.approx(silhouette_score(BLOBS, BLOB))


def test_the_judge_shares_the_graph_of_the_portfolio(monkeypatch):
    built, build = [], SampleGraph.__init__
    monkeypatch.setattr(SampleGraph, "__init__", lambda *args: built.append(build(*args)))
    search(BLOBS)
    assert len(built) == 1


@pytest.mark.parametrize("factor", [1e-200, 3, 1e200])
def test_scale_and_row_order_do_not_matter(factor):
    order = np.random.default_rng(0).permutation(len(MOONS))
    plain, changed = search(MOONS), search(MOONS[order] * factor)
    assert changed.best_params_ == plain.best_params_
    assert changed.best_score_ == pytest.approx(plain.best_score_)
    assert_array_equal(changed.predict(MOONS * factor), plain.labels_)


def test_weights_equal_copies_for_every_candidate():
    copies = np.random.default_rng(0).integers(4, size=len(BLOBS))
    weighted, repeated = search(BLOBS, copies), search(np.repeat(BLOBS, copies, axis=0))
    assert_array_equal(np.repeat(weighted.candidate_labels_, copies, 1), repeated.candidate_labels_)


@pytest.mark.parametrize("columns", [2, 12])
def test_rows_beyond_the_sample_are_labelled(columns, monkeypatch):
    monkeypatch.setattr(MAX_ROWS, 500)
    X, moon = make_moons(6_000, noise=0.05, random_state=0)
    X = X @ np.linalg.qr(np.random.default_rng(0).normal(size=(columns, 2)))[0].T
    found = search(X)
    assert adjusted_rand_score(moon, found.labels_) > 0.99
    assert_array_equal(found.predict(X[::7]), found.labels_[::7])


def test_noisy_rows_beyond_the_sample_are_labelled(monkeypatch):
    monkeypatch.setattr(MAX_ROWS, 500)
    X, truth = make_blobs(5_000, 200, centers=10, center_box=(-0.7, 0.7), random_state=0)
    results = (found := search(X, k_values=[10])).results_
    leiden = found.candidate_labels_[list(results["algorithm"]).index("angular_leiden")]
    assert adjusted_rand_score(truth, leiden) > 0.95


def test_sparse_counts_under_cosine_equal_dense_ones():
    topic = np.arange(240) % 3
    rates = 0.02 + 0.3 * (np.arange(300) // 100 == topic[:, None])
    counts = np.random.default_rng(0).poisson(rates)
    found = search(sparse.coo_matrix(counts), metric="cosine")
    assert adjusted_rand_score(topic, found.labels_) == 1
    assert found.best_score_ == pytest.approx(search(counts, metric="cosine").best_score_)
    assert_array_equal(found.predict(counts * 5), found.labels_)


# Past 200 rows, groups that share no neighbours are bridged among a subset, by a longer edge.
@pytest.mark.parametrize(("n_rows", "tolerance"), [(150, 1e-9), (600, 3e-3)])
def test_the_spanning_tree_is_minimal(n_rows, tolerance):
    graph = SampleGraph(Dataset.of(make_blobs(n_rows, centers=CENTRES, random_state=0)[0]))
    distances, cores = pairwise_distances(graph.points), graph.neighbours.distances[:, 3]
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    edges, lengths = _spanning_tree(graph, cores)
    assert_allclose(lengths, reach[*edges.T])
    assert lengths.sum() == pytest.approx(minimum_spanning_tree(reach).sum(), rel=tolerance)


@pytest.mark.parametrize(("columns", "n_parts"), [(2, 1), (8, 1), (2, 3), (8, 3)])
def test_modes_equal_the_dense_ones(columns, n_parts):
    X = np.random.default_rng(0).random((350 * n_parts, columns))
    X[:, 0] += 10 * (np.arange(len(X)) % n_parts)
    links = SampleGraph(Dataset.of(X)).links
    matrix, modes = laplacian(links.toarray(), normed=True), lowest_modes(links, 20, columns == 2)
    assert_allclose(matrix @ modes, modes * np.linalg.eigvalsh(matrix)[:20], atol=1e-6)


def test_it_finds_the_digits():
    X, digit = load_digits(return_X_y=True)
    assert adjusted_rand_score(digit, search(X).labels_) > 0.75


@pytest.mark.parametrize(("k", "columns"), [(37, 2), (83, 100), (210, 30)])
def test_it_finds_many_clusters(k, columns):
    centres = 9 * np.mgrid[:7, :7].reshape(2, -1).T[:k] if columns == 2 else k
    X, truth = make_blobs(14 * k + 300, columns, centers=centres, random_state=0)
    found = search(X)
    assert found.best_params_ == {"algorithm": "kmeans", "n_clusters": k}
    assert adjusted_rand_score(truth, found.labels_) > 0.99
    assert_array_equal(pairwise_distances(X, found.cluster_centers_).argmin(axis=1), found.labels_)


def test_groups_that_stand_apart_in_noisy_columns():
    rng = np.random.default_rng(0)
    X, moon = make_moons(600, noise=0.05, random_state=0)
    assert adjusted_rand_score(moon, search(np.c_[X, rng.normal(0, 0.05, (600, 8))]).labels_) == 1
    X, blob = make_blobs([900, 60, 25], 20, random_state=0)
    assert adjusted_rand_score(blob, search(X).labels_) == 1


def test_far_strays_cost_no_second_sweep(monkeypatch):
    built, build = [], SampleGraph.__init__
    monkeypatch.setattr(SampleGraph, "__init__", lambda *args: built.append(build(*args)))
    with pytest.warns(UserWarning, match="stray"):
        found = search(np.vstack([BLOBS, [[1e12, 0], [300, 300]]]))
    assert (found.best_k_, found.strays_.tolist(), len(built)) == (3, [150, 151], 1)


def test_k_values_set_the_range():
    results = pd.DataFrame(search(BLOBS, k_values=[25, 3, 4]).results_)
    by_algorithm = results.groupby("algorithm")["k"].agg(list)
    assert (by_algorithm["leiden"], by_algorithm["spectral"]) == ([3, 4, 25], [3, 4])
    assert results.loc[results["rank"].idxmin(), "k"] == 3
    with pytest.raises(ValueError, match="2 or more"):
        search(BLOBS, k_values=[1, 2])
    with pytest.raises(ValueError, match="param_grid"):
        search(BLOBS, estimator=KMeans(), k_values=[2, 3])


def test_precomputed_distances():
    found = search(pairwise_distances(MOONS[:250]), metric="precomputed")
    labels = np.r_[found.labels_, found.predict(pairwise_distances(MOONS[250:], MOONS[:250]))]
    assert adjusted_rand_score(MOON, labels) == 1


def test_a_mixed_table_under_gower():
    table = pd.DataFrame({"x": BLOBS[:, 0], "y": BLOBS[:, 1], "kind": np.array([*"aab"])[BLOB]})
    found = pickle.loads(pickle.dumps(search(table, metric="gower")))
    assert adjusted_rand_score(BLOB, found.labels_) == 1
    assert_array_equal(found.predict(table[:5]), found.labels_[:5])


@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-9, 1e-6])
def test_copies_count_as_rows(jitter):
    X, _ = make_blobs(200, centers=[[30, 30], [40, 30], [30, 40], [40, 40]], random_state=0)
    for rows, k in ((np.vstack([X, np.zeros((100, 2))]), 5), (np.repeat(X, 15, axis=0), 4)):
        assert search(rows + np.random.default_rng(0).normal(0, jitter, rows.shape)).best_k_ == k


def test_rows_of_zero_weight_get_a_label_and_disturb_nothing():
    found = search(np.vstack([[1e12, 1e12], MOONS]), np.r_[0, np.ones(300)])
    assert_array_equal(found.candidate_labels_[:, 1:], search(MOONS).candidate_labels_)
    assert found.labels_[0] in (0, 1)


def test_hashed_documents_are_never_made_dense():
    rng, topic = np.random.default_rng(0), np.arange(300) % 3
    words = rng.choice(2**20, (3, 400))[topic[:, None], rng.integers(400, size=(300, 40))]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 40 * np.arange(301)), (300, 2**20))
    tracemalloc.start()
    found = search(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # a dense row takes 8 MB, and 64 dense axes 540 MB
    assert adjusted_rand_score(topic, found.predict(X)) == 1


@pytest.mark.parametrize(
    "searcher",
    [ClusterSearch(), ClusterCountSearch(k_values=range(2, 25), scoring="silhouette")],
    ids=["consensus", "index"],
)
def test_alternatives_hold_the_other_level(searcher):
    centres = [group + step for group in 3 * np.array(CENTRES) for step in np.array(CENTRES) / 1.5]
    X, fine = make_blobs(360, centers=centres, random_state=0)
    found = clone(searcher).set_params(random_state=0).fit(X)
    assert found.alternatives_[0] == found.best_index_
    for truth in (fine, fine // 3):
        labelings = found.candidate_labels_[found.alternatives_]
        assert max(adjusted_rand_score(truth, labels) for labels in labelings) > 0.98


def test_resamples_get_the_same_candidates():
    X, _ = make_blobs(260, centers=CENTRES, random_state=0)  # halves would suit fewer k
    results = search(X, scoring=["consensus", Stability(n_resamples=2)]).results_
    assert results["k"].max() > 20
    assert results["stability"][results["rank"] == 1] == pytest.approx(1)


def test_predict_checks_its_rows():
    frame = pd.DataFrame(MOONS, columns=["a", "b"])
    found = search(frame)
    with pytest.raises(ValueError, match="feature names should match"):
        found.predict(frame[["b", "a"]])
    with pytest.raises(ValueError, match="NaN"):
        found.predict(frame * np.nan)


def test_a_k_beyond_the_distinct_rows_is_recorded():
    results = search(np.repeat(BLOBS[:4], 3, axis=0), k_values=range(2, 7)).results_
    assert [error is None for error in results["error"]] == list(results["k"] <= 4)
    with pytest.raises(ValueError, match="distinct rows"):
        search(np.ones((9, 2)))
    with pytest.raises(ValueError, match="from 2 to 20"):
        PortfolioClusterer("spectral", 21).fit(BLOBS)


def test_dask_input_is_refused():
    X = pytest.importorskip("dask.array").from_array(BLOBS)
    with pytest.raises(ValueError, match="in memory"):
        search(X, scoring="davies_bouldin")


def test_weights_that_fade_to_nothing():
    X, blob = make_blobs(9_000, centers=CENTRES, random_state=0)
    found = search(X[:1_500], np.exp(-(np.arange(1_500) // 10)))
    assert adjusted_rand_score(blob, found.predict(X)) > 0.99


def test_every_winner_feeds_a_pipeline():
    model = make_pipeline(ClusterSearch(random_state=0), RidgeClassifier()).fit(MOONS, MOON)
    assert model[0].best_params_["algorithm"] != "kmeans"
    assert model.score(MOONS, MOON) > 0.7


def test_short_documents_do_not_gather_in_one_cluster():
    rng, topic = np.random.default_rng(0), np.arange(1_200) % 100
    words = 12 * topic[:, None] + rng.integers(12, size=(1_200, 6))
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 6 * np.arange(1_201)))
    assert adjusted_rand_score(topic, search(X, metric="cosine").labels_) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_categories_make_no_clusters(seed):
    rng = np.random.default_rng(seed)
    X, segment = make_blobs(600, centers=8 * np.eye(4), random_state=seed)
    flags = [np.eye(levels)[rng.integers(levels, size=600)] for levels in (2, 3)]
    assert adjusted_rand_score(segment, search(np.hstack([scale(X), *flags])).labels_) > 0.98


def test_a_winner_of_an_earlier_release_asks_for_a_new_fit():
    fitted = PortfolioClusterer("leiden", 3).fit(BLOBS)
    state, old = fitted.__getstate__() | {"_format": 2}, PortfolioClusterer()
    del state["_centres"]
    old.__setstate__(state)
    assert_array_equal(old.predict(BLOBS), fitted.labels_)
    for use in (old.transform, lambda X: old.cluster_centers_):
        with pytest.raises(AttributeError, match="new fit"):
            use(BLOBS)
