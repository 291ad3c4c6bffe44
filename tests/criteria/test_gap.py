"""The gap statistic: its value, its references, its rules, and its answer of 1."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import ClusterCountSearch, ClusterSearch, GapStatistic
from skclusterval._criteria.gap import CLUSGAP_RULES, first_unbeaten
from skclusterval._criteria.references import REFERENCES, Unimodal

GRID = [[0, 0], [0, 8], [8, 0], [8, 8]]
LINE = [[0, 0], [8, 0], [16, 0]]

CLOUDS = {
    "uniform": lambda rng, shape: rng.uniform(size=shape),
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "correlated": lambda rng, shape: rng.normal(size=shape) @ rng.normal(size=(shape[1],) * 2),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "ratings": lambda rng, shape: (
        rng.normal(size=shape) / 2 + rng.normal(size=(shape[0], 1))
    ).round(),
    "log counts": lambda rng, shape: np.log1p(rng.poisson(2, shape)),
    "copied rows": lambda rng, shape: rng.normal(size=shape)[np.arange(shape[0]) // 4],
}


def blobs(centres, n_rows=150):
    rows = np.array(centres, float)[np.arange(n_rows) % len(centres)]
    return rows + np.random.default_rng(0).normal(size=rows.shape)


def fit(X, estimator=None, *, weights=None, metric=None, k_values=range(1, 7), **options):
    scoring = GapStatistic(**{"n_references": 8, **options})
    search = ClusterCountSearch(
        estimator, k_values=k_values, scoring=scoring, metric=metric, random_state=0
    )
    return search.fit(X, sample_weight=weights)


def draw(reference, X, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    return REFERENCES[reference](X, weights).draw(np.random.default_rng(1))


@pytest.mark.parametrize("columns", [2, 7])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_is_one_cluster(cloud, columns):
    assert fit(CLOUDS[cloud](np.random.default_rng(columns), (200, columns))).best_k_ == 1


@pytest.mark.parametrize("k_values", [range(1, 7), range(2, 7), [6, 1, 4, 3]])
@pytest.mark.parametrize("centres", [GRID, LINE])
def test_blobs_on_a_grid_and_along_a_column_are_found(centres, k_values):
    assert fit(blobs(centres), k_values=k_values).best_k_ == len(centres)


def test_wine_behind_a_pipeline():
    assert fit(load_wine().data, make_pipeline(StandardScaler(), KMeans(n_init=2))).best_k_ == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.round().astype(int),
        lambda X: X[:, :1],
        lambda X: np.c_[X, np.full(len(X), 0.1)],
        lambda X: np.c_[X, X],
        lambda X: np.repeat(X[:60], 4, axis=0),
    ],
    ids=["integers", "one column", "constant column", "copied columns", "copied rows"],
)
def test_ties_do_not_hide_blobs(change):
    assert fit(change(blobs(LINE))).best_k_ == 3


@pytest.mark.parametrize(
    "change", [sparse.csr_array, lambda X: X + 1.7e9, lambda X: X * 1e-9, lambda X: X * 1e200]
)
def test_storage_offset_and_scale_change_nothing(change):
    X = blobs(GRID)
    expected = fit(X, n_references=3).results_["gap"]
    assert fit(change(X), n_references=3).results_["gap"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("reference", REFERENCES)
def test_value_and_standard_error_follow_the_definition(reference, metric):
    clustered = []

    class Recorder(AgglomerativeClustering):
        def fit(self, X, y=None):
            clustered.append((self.n_clusters, X, super().fit(X).labels_))
            return self

    def log_dispersion(X, labels):
        distance = {"euclidean": "sqeuclidean", "manhattan": "cityblock"}[metric]
        clusters = [X[labels == label] for label in set(labels)]
        return np.log(sum(pdist(rows, distance).sum() / len(rows) for rows in clusters))

    estimator = Recorder(metric=metric, linkage="average")
    results = fit(blobs(LINE, 60), estimator, reference=reference, n_references=4).results_
    logs = np.array(
        [[log_dispersion(*rest) for k, *rest in clustered if k == each] for each in results["k"]]
    )
    if reference == "unimodal":
        logs -= logs[0]
    observed, simulated = logs[:, 0], logs[:, 1:]
    assert simulated.shape == (6, 4)
    assert results["gap"] == pytest.approx(simulated.mean(axis=1) - observed, abs=1e-9)
    assert results["gap_se"] == pytest.approx(simulated.std(axis=1, ddof=1) * 1.25**0.5, abs=1e-9)


def test_weights_decide_what_counts():
    X = np.r_[blobs(LINE), blobs([[8, 20]], 30)]
    is_line = np.arange(len(X)) < 150
    assert fit(X, weights=1 + np.arange(len(X)) % 3).best_k_ == 4
    assert fit(X, weights=np.where(is_line, 1, 1e-6)).best_k_ == 3
    assert fit(X, weights=is_line).results_["gap"][:3] == pytest.approx(
        fit(X[is_line]).results_["gap"][:3]
    )


def test_cosine_with_references_that_draw_empty_rows():
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(3), np.ones(2))[np.arange(90) % 3]
    counts = sparse.csr_array(topics * (5 + rng.poisson(3, topics.shape)))
    assert fit(counts, metric="cosine").best_k_ == 3


@pytest.mark.parametrize("noise", ["penalize", "ignore"])
def test_noise_rows_keep_the_total_dispersion_or_are_left_out(noise):
    X = np.r_[blobs(GRID), np.random.default_rng(0).uniform(-60, 60, (15, 2))]
    options = {"scoring": GapStatistic(3, reference="box"), "noise": noise, "random_state": 0}
    search = ClusterSearch(DBSCAN(), {"eps": [1.2, 1000]}, **options).fit(X)
    labels = search.candidate_labels_[0]
    within = sum(X[labels == c].var(axis=0).sum() * sum(labels == c) for c in range(4))
    total = X.var(axis=0).sum()
    penalized = (within + total * sum(labels < 0)) / len(X)
    dispersion = penalized if noise == "penalize" else within / sum(labels >= 0)
    # The references are all noise at the first eps and one cluster at the second: the same thing.
    assert -np.diff(search.results_["gap"]) == pytest.approx([np.log(total / dispersion)])


def test_calling_most_rows_noise_does_not_pay():
    search = ClusterSearch(DBSCAN(), {"eps": [0.4, 0.6, 2]}, scoring="gap", random_state=0)
    assert search.fit(blobs(GRID)).best_params_ == {"eps": 2}


def test_rows_without_dispersion():
    points = np.array([[0.1, 0.3], [5.2, 4.1], [9.3, 0.7]])
    repeated = fit(np.repeat(points, 10, axis=0))
    assert (repeated.best_k_, repeated.best_score_) == (3, np.inf)
    assert fit(np.ones((20, 2))).best_k_ == 1
    assert "cluster of its own" in fit(points).results_["error"][2]


def test_a_fit_that_fails_on_a_reference_is_recorded():
    X = blobs(LINE)

    class Picky(KMeans):
        def fit(self, rows, y=None, sample_weight=None):
            if self.n_clusters == 5 and not np.array_equal(rows, X):
                raise RuntimeError("not these rows")
            return super().fit(rows)

    search = fit(X, Picky(), n_references=4)
    assert search.best_k_ == 3
    assert "reference failed. RuntimeError: not these rows" in search.results_["error"][4]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Tibs2001SEmax", 1),
        ("firstSEmax", 2),
        ("firstmax", 3),
        ("globalSEmax", 5),
        ("globalmax", 6),
    ],
)
def test_clusgap_rules(rule, expected):
    gaps, margins = np.array([0, 0.5, 0.58, 0.65, 0.6, 0.95, 1, 0.9]), np.full(8, 0.1)
    assert CLUSGAP_RULES[rule](gaps, margins) == expected
    assert CLUSGAP_RULES[rule](np.arange(4.0), margins[:4]) == 3
    assert CLUSGAP_RULES[rule](np.zeros(4), np.zeros(4)) == 0
    assert CLUSGAP_RULES[rule](gaps[:1], margins[:1]) == 0


def test_rule_and_se_factor_reach_the_choice():
    X, paper = blobs(LINE), {"reference": "box", "n_references": 4}
    assert fit(X, rule="globalmax", se_factor=1000, **paper).best_k_ == 3
    assert fit(X, rule="globalSEmax", se_factor=1000, **paper).best_k_ == 1


@pytest.mark.parametrize(
    ("observed", "scatter", "expected"),
    [
        ([0, -1, -2.5, -3.5], 0.01, 2),
        ([0, -1, -2.5, -3.5], 0.5, 0),
        ([0, -1.05, -2.1, -3.15], 0.001, 0),
        ([0, -2, -4, -6], 0.01, 3),
    ],
    ids=["beyond the next", "within chance", "too slight", "never stops"],
)
def test_unbeaten_rule(observed, scatter, expected):
    simulated = -np.arange(4.0)[:, None] + np.outer([0, 1, 1, 1], [scatter, -scatter] * 10)
    shared_noise = np.arange(20)
    assert first_unbeaten(np.array(observed), simulated + shared_noise, 2) == expected


def test_boxes_follow_the_columns_or_the_principal_components():
    upright = np.random.default_rng(0).uniform([-10, -1], [10, 1], (2000, 2))
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    X = upright @ turn + 100
    for low, high, column in zip(X.min(axis=0), X.max(axis=0), draw("box", X).T):
        assert stats.kstest(column, "uniform", (low, high - low)).statistic < 0.05
    for half, column in zip([10, 1], turn @ (draw("pca", X) - 100).T):
        assert stats.kstest(column, "uniform", (-half, 2 * half)).statistic < 0.05


@pytest.mark.parametrize("bend", [np.positive, np.round, np.sign, lambda X: np.exp(X / 2)])
def test_unimodal_reference_keeps_one_peaked_columns_and_their_correlation(bend):
    rng = np.random.default_rng(0)
    X = bend(rng.normal(size=(20_000, 3)) / 2 + rng.normal(size=(20_000, 1)) * [1, 1, -1])
    drawn = draw("unimodal", X)
    assert np.corrcoef(drawn.T) == pytest.approx(np.corrcoef(X.T), abs=0.02)
    assert stats.ks_2samp(drawn, X, method="asymp").statistic.max() < 0.025


@pytest.mark.parametrize("decimals", [0, 9])
def test_unimodal_fit_fills_valleys(decimals):
    column = blobs([[0], [20], [40]], 900).ravel().round(decimals)
    fitted = Unimodal.nearest_to(column, np.ones(900))
    density = np.diff(np.interp(np.linspace(-5, 45, 51), fitted.values, fitted.shares))
    peak = density.argmax()
    assert (np.diff(density[: peak + 1]) > -1e-9).all()
    assert (np.diff(density[peak:]) < 1e-9).all()
    drawn = fitted.from_normal(np.random.default_rng(0).normal(size=1000))
    assert np.mean((drawn > 5) & (drawn < 15)) > 0.1


def test_unimodal_reference_follows_weights():
    X = np.random.default_rng(0).uniform(size=(5000, 1))
    assert draw("unimodal", X, weights=X.ravel()).mean() == pytest.approx(2 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_references": 1}, "n_references must be"),
        ({"reference": "PCA"}, "unimodal, box, pca"),
        ({"rule": "firstSE"}, "Did you mean 'firstSEmax'"),
        ({"se_factor": -1}, "se_factor must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fit(blobs(LINE), **options)


def test_data_that_cannot_be_simulated_is_refused():
    distances = abs(np.arange(9.0) - np.arange(9.0)[:, None])
    with pytest.raises(ValueError, match="precomputed distances.* lack.*stability"):
        fit(distances, AgglomerativeClustering(metric="precomputed", linkage="single"))
    with pytest.raises(ValueError, match="100,000,000 cells.*TruncatedSVD"):
        fit(sparse.eye_array(20_000))


@pytest.mark.parametrize("k", [1, 3])
def test_thousands_of_columns(k):
    rng = np.random.default_rng(k)
    X = rng.normal(size=(120, 2100)) + rng.normal(size=(k, 2100))[np.arange(120) % k] / 2
    assert fit(X, n_references=5).best_k_ == k


@pytest.mark.parametrize("n_levels", [(2, 2), (2, 4), (3, 3)])
@pytest.mark.parametrize("n_rows", [300, 3000])
def test_independent_one_hot_categories_are_no_clusters(n_levels, n_rows):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(n)[rng.choice(n, n_rows, p=rng.dirichlet([9] * n))] for n in n_levels])
    assert fit(X, k_values=range(1, 11)).best_k_ == 1
    assert fit(X / X.std(axis=0), k_values=range(1, 11)).best_k_ == 1


def test_one_hot_categories_that_go_together_are_clusters():
    assert fit(np.tile(np.eye(3), 2).repeat(40, axis=0)).best_k_ == 3


@pytest.mark.filterwarnings("ignore:.* strays?, at position")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw_levels",
    [
        lambda rng: rng.poisson(2, (400, 1)),
        lambda rng: rng.choice(5, (400, 1), p=[0.05, 0.2, 0.4, 0.25, 0.1]) + 1,
        lambda rng: rng.integers(2, size=(400, 3)),
    ],
    ids=["counts", "rating", "coins"],
)
def test_the_levels_of_discrete_columns_are_no_clusters(draw_levels, seed):
    X = draw_levels(np.random.default_rng(seed))
    assert fit(X, k_values=range(1, 11)).best_k_ == 1


def test_flags_that_go_together_are_clusters():
    assert fit(np.eye(3).repeat(2, axis=1).repeat(40, axis=0)).best_k_ == 3


@pytest.mark.parametrize("kind", ["lognormal", "poisson", "standard_cauchy"])
def test_many_scores_map_to_the_values_that_few_do(kind):
    rng = np.random.default_rng(0)
    column = getattr(rng, kind)(size=10_000).astype(float)
    fitted, scores = Unimodal.nearest_to(column, np.ones(10_000)), rng.normal(size=10_000)
    exact = np.concatenate([fitted.from_normal(part) for part in np.split(scores, 10)])
    found = fitted.from_normal(scores)
    assert np.isclose(found, exact, rtol=1e-3, atol=1e-3).mean() > 0.99
    assert found.std() == pytest.approx(exact.std(), rel=2e-3)
