"""The report's figures against their definitions, its words, and whose rows it describes."""

import pickle
import re
import sys
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.manifold import TSNE, SpectralEmbedding
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterReport,
    ClusterSearch,
    GapStatistic,
    cluster_report,
    compare_labelings,
    evaluate,
    evaluate_many,
)

X, LABELS = make_blobs([50, 30, 20, 20], n_features=3, cluster_std=1.5, random_state=2)
SHUFFLED = np.random.default_rng(0).permutation(X)
NUMERIC_COLUMNS = ("size", "scatter", "diameter", "silhouette", "rival", "rival_ratio")


def kmeans():
    return KMeans(n_init=3, random_state=0)


def search_by(scores, **options):
    """A search in which each k gets the score that is given for it."""
    options = {"scoring": lambda fitted, X: scores[fitted.n_clusters], **options}
    return ClusterCountSearch(kmeans(), k_values=list(scores), **options).fit(X)


def remarks(report):
    return " ".join(report.remarks)


def assert_same_figures(actual, expected, rtol=1e-9):
    for name in NUMERIC_COLUMNS:
        assert_allclose(actual.clusters[name], expected.clusters[name], rtol=rtol, err_msg=name)
    assert actual.overall == pytest.approx(expected.overall, rel=rtol)
    for own, others in zip(actual.features, expected.features, strict=True):
        assert [f.effect for f in own] == pytest.approx([f.effect for f in others], rel=rtol)


# Figures


def test_figures_follow_their_definitions():
    report = cluster_report(X, LABELS)
    groups = [X[label == LABELS] for label in range(4)]
    centroids = np.array([group.mean(axis=0) for group in groups])
    scatter = np.array([cdist(group, [c]).mean() for group, c in zip(groups, centroids)])
    ratios = (scatter + scatter[:, None]) / (cdist(centroids, centroids) + np.diag([np.inf] * 4))
    silhouettes = metrics.silhouette_samples(X, LABELS)
    expected = {
        "size": [50, 30, 20, 20],
        "scatter": scatter,
        "diameter": [cdist(group, group).max() for group in groups],
        "silhouette": [silhouettes[label == LABELS].mean() for label in range(4)],
        "rival": ratios.argmax(axis=1),
        "rival_ratio": ratios.max(axis=1),
    }
    for name, values in expected.items():
        assert_allclose(report.clusters[name], values, err_msg=name)
    within = np.square(X - centroids[LABELS]).sum()
    assert report.overall == pytest.approx(
        {
            **evaluate(X, LABELS),
            "between_sum_of_squares": np.square(X - X.mean(axis=0)).sum() - within,
            "within_sum_of_squares": within,
            "smallest_gap": cdist(X, X)[LABELS[:, None] != LABELS].min(),
            "largest_diameter": max(expected["diameter"]),
            "noise_fraction": 0,
        }
    )
    assert report.sample_size is None
    assert report.remarks == []


def test_diameters_of_clusters_that_span_many_tiles():
    rows, labels = make_blobs([1200, 385, 2, 1], n_features=4, random_state=0)
    expected = [cdist(*[rows[labels == label]] * 2).max() for label in range(4)]
    assert_allclose(cluster_report(rows, labels).clusters["diameter"], expected)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.DataFrame,
        sparse.coo_matrix,
        np.ndarray.tolist,
        lambda X: da.from_array(X, chunks=50),
    ],
)
def test_containers_agree(convert):
    assert_same_figures(cluster_report(convert(X), LABELS), cluster_report(X, LABELS))


def test_weights_equal_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = cluster_report(X.repeat(weights, axis=0), LABELS.repeat(weights))
    assert_same_figures(cluster_report(X, LABELS, sample_weight=weights), repeated)


def test_offset_changes_nothing_and_features_keep_their_digits():
    moved = X + 1e10
    report = cluster_report(moved, LABELS)
    assert_same_figures(report, cluster_report(moved - 1e10, LABELS), rtol=1e-7)
    _, inside, _, outside = str(report.features[0][0]).split()
    assert inside != outside


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_lengths_are_in_the_units_of_x(scale):
    report, plain = cluster_report(X * scale, LABELS), cluster_report(X, LABELS)
    for name in ("scatter", "diameter"):
        assert_allclose(report.clusters[name] / scale, plain.clusters[name])
    for name, power in (("smallest_gap", 1), ("within_sum_of_squares", 2), ("dunn", 0)):
        assert_allclose(report.overall[name] / scale**power, plain.overall[name])
    assert_allclose(report.features[0][0].inside / scale, plain.features[0][0].inside)


@pytest.mark.parametrize("noise", ["penalize", "ignore", "cluster"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_indices_are_those_of_evaluate(noise, metric):
    labels = np.where(np.arange(len(X)) < 12, -1, LABELS)
    report = cluster_report(X, labels, noise=noise, metric=metric)
    for name, value in evaluate(X, labels, noise=noise, metric=metric).items():
        assert report.overall[name] == pytest.approx(value)
    assert report.overall["noise_fraction"] == pytest.approx(0 if noise == "cluster" else 0.1)
    assert ("worsen" in remarks(report)) == (noise == "penalize")


def test_metric_without_centroids_keeps_the_pairwise_figures():
    named = cluster_report(X, LABELS, metric="manhattan")
    given = cluster_report(cdist(X, X, "cityblock"), LABELS, metric="precomputed")
    assert_allclose(given.clusters["diameter"], named.clusters["diameter"])
    expected = metrics.silhouette_score(X, LABELS, metric="manhattan")
    assert given.overall["silhouette"] == pytest.approx(expected)
    assert np.isnan(given.overall["calinski_harabasz"])
    groups = [cdist(*[X[label == LABELS]] * 2, "cityblock") for label in range(4)]
    assert_allclose(given.clusters["scatter"], [each.mean(axis=0).min() for each in groups])
    assert "from medoids" in remarks(given)
    assert any(named.features)
    assert not any(given.features)


def test_sampling_is_announced_and_bounds_hold():
    rows, labels = make_blobs([2000, 1000, 3], cluster_std=2, random_state=1)
    exact, sampled = cluster_report(rows, labels), cluster_report(rows, labels, sample_size=400)
    assert sampled.sample_size == 400
    assert "sample of 400 of the 3,003" in remarks(sampled)
    assert ">=" in str(sampled)
    assert ">=" not in str(exact)
    assert_allclose(sampled.clusters["silhouette"], exact.clusters["silhouette"], atol=0.05)
    assert (sampled.clusters["diameter"] <= exact.clusters["diameter"]).all()
    assert sampled.overall["dunn"] >= exact.overall["dunn"]
    assert sampled.overall["davies_bouldin"] == exact.overall["davies_bouldin"]


@pytest.mark.parametrize(
    ("rows", "labels", "words"),
    [
        ([[0], [1], [2]], [0, 0, 0], "There is one cluster"),
        ([[0], [1], [2]], [0, 1, 2], "Every row is a cluster"),
        ([[0], [1], [2], [90]], ["a", "a", "a", "far"], "Cluster far is a single row"),
        ([[-1], [1], [-2], [2]], [0, 0, 1, 1], "Davies-Bouldin is infinite"),
        ([[0], [1], [9], [2], [3]], [0, 0, 1, 1, 0], "Cluster 1 has a negative silhouette"),
        ([[5], [5], [5], [5]], [0, 0, 1, 1], "0/0"),
    ],
)
def test_odd_clusterings_get_a_remark(rows, labels, words):
    report = cluster_report(rows, labels)
    assert words in remarks(report)
    assert "nan" not in str(report).split()
    assert len(report.to_polars()) == len(set(labels))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": -np.ones(len(X))}, "Every row is noise"),
        ({"labels": LABELS[1:]}, "Inconsistent lengths"),
        ({"features": X[1:]}, "features has 119"),
        ({"features": X[:, 0]}, "features must be 2D"),
        ({"X": cdist(X, X)}, "looks like a precomputed"),
        ({"X": np.where(X > 3, np.nan, X)}, "NaN"),
        ({"X": da.from_array(X), "sample_size": None}, "Pass a sample_size"),
        ({"n_features": -1}, "n_features"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        cluster_report(**{"X": X, "labels": LABELS, **arguments})


# Features


def customers():
    rng = np.random.default_rng(0)
    is_rich = np.arange(90) < 30
    frame = pd.DataFrame(
        {
            "id": np.arange(90),
            "income": np.where(is_rich, 90_000, 30_000) + rng.normal(0, 2_000, 90),
            "plan": np.where(is_rich, "gold", "basic"),
            "region": np.where(is_rich, 7, 3),
            "joined": pd.date_range("2020-01-01", periods=90),
        }
    )
    frame.loc[[3, 50], "income"] = np.nan
    return frame, is_rich


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("search_is_last", [False, True])
def test_features_are_in_original_units_after_a_column_transformer(library, search_is_last):
    frame, is_rich = customers()
    table = frame if library == "pandas" else pl.DataFrame(frame.to_dict("list"))
    prepare = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), [1]),
            ("words", OneHotEncoder(), [2, 3]),
        ]
    )
    options = {"k_values": [2], "random_state": 0}
    if search_is_last:
        model = make_pipeline(prepare, ClusterCountSearch(**options))
    else:
        model = ClusterCountSearch(make_pipeline(prepare, kmeans()), **options)
    rich = model.fit_predict(table)[0]
    report = ClusterReport.from_estimator(model, table, n_features=9)
    found = {feature.name: feature for feature in report.features[rich]}
    assert set(found) == {"income", "plan", "region"}  # the dropped id would differ most of all
    assert found["income"].inside == pytest.approx(frame.income[is_rich].median())
    assert found["income"].outside == pytest.approx(frame.income[~is_rich].median())
    assert str(found["plan"]) == "plan = gold 100% vs 0%"
    assert found["region"].category == "7"
    assert report.overall["davies_bouldin"] == pytest.approx(report.search.winner.score)
    assert "not the rows" not in remarks(report)


@pytest.mark.parametrize(
    "key", [[1], slice(1, 2), slice("b", "b"), [False, True, False], ["b"], lambda X: ["b"], [-2]]
)
@pytest.mark.parametrize(
    ("step", "remainder", "used"),
    [(StandardScaler(), "drop", {"b"}), ("drop", "passthrough", {"a", "c"})],
)
def test_dropped_columns_are_found_however_they_were_named(key, step, remainder, used):
    frame = pd.DataFrame(X, columns=list("abc"))
    model = make_pipeline(
        ColumnTransformer([("t", step, key)], remainder=remainder), KMeans(3, random_state=0)
    )
    report = ClusterReport.from_estimator(model.fit(frame), frame)
    assert {feature.name for each in report.features for feature in each} == used


def test_features_rank_by_standard_deviations_and_skip_what_is_alike():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    frame = pd.DataFrame(
        {
            "large": rng.normal(1000 * labels, 1000),
            "telling": rng.normal(-0.01 * labels, 0.001),
            "random": rng.normal(size=2000),
            "constant": 0.1,
            "empty": np.nan,
            "name": [f"row {i}" for i in range(2000)],
            "note": pd.array(np.where(labels, None, "seen"), dtype="string"),
        }
    )
    features = cluster_report(frame[["large"]], labels, features=frame, n_features=9).features[1]
    assert [feature.name for feature in features] == ["note", "telling", "large"]
    assert features[0].category == "missing"
    column = frame.telling
    effect = (column[labels == 1].mean() - column[labels == 0].mean()) / column.std(ddof=0)
    assert features[1].effect == pytest.approx(effect)


def test_documents_are_described_by_their_words():
    documents = ["red wine", "white wine", "wine list", "goal kick", "own goal", "goal line"]
    model = make_pipeline(TfidfVectorizer(), TruncatedSVD(2, random_state=0), kmeans())
    search = ClusterCountSearch(model, k_values=[2]).fit(documents)
    assert {each[0].name for each in search.report(documents).features} <= {"wine", "goal"}


# Searches


def test_search_summary_on_wine():
    wine = load_wine(as_frame=True).data
    search = ClusterCountSearch(make_pipeline(StandardScaler(), kmeans())).fit(wine)
    choice, scores = search.report(wine).search, np.sort(search.results_["davies_bouldin"])
    assert (choice.winner.k, choice.winner.score) == (search.best_k_, scores[0])
    assert choice.runner_up.score == scores[1]
    assert choice.margin == pytest.approx(scores[1] - scores[0])
    others = evaluate_many(StandardScaler().fit_transform(wine), search.candidate_labels_)
    del others["davies_bouldin"]
    assert choice.preferred_k == {name: 2 + each.argmax() for name, each in others.items()}


@pytest.mark.parametrize("name", ["wcss", "neg_wcss", "prediction_strength"])
def test_a_reported_scoring_prefers_by_its_own_rule(name):
    search = ClusterCountSearch(scoring=["silhouette", name], random_state=0).fit(X)
    alone = ClusterCountSearch(scoring=name, random_state=0).fit(X)
    assert search.report(X).search.preferred_k[name] == alone.best_k_ < 10


@pytest.mark.filterwarnings("ignore:The best k")
@pytest.mark.parametrize(
    ("scores", "options", "words"),
    [
        ({2: 0.5, 3: 1, 4: 0.99}, {}, "A near tie: k = 4"),
        ({2: 0.5, 3: np.inf, 4: np.inf}, {}, "A near tie: k = 4"),
        ({2: 0.5, 3: 0.7, 4: 1}, {}, "k = 4 is the largest tried"),
        ({3: 1, 4: 0.7, 5: 0.5}, {}, "k = 3 is the smallest tried, and a better"),
        ({2: 1, 3: 0.7, 4: 0.5}, {"select": lambda results: 1}, "selection rule decided"),
        ({2: 0.5, 3: 1, 500: 2}, {}, "1 of 3 candidates could not win"),
    ],
)
def test_search_remarks(scores, options, words):
    assert words in remarks(search_by(scores, **options).report(X))


@pytest.mark.parametrize("best", [1, np.inf])
def test_a_clear_winner_needs_no_remark(best):
    assert search_by({2: 0.5, 3: best, 4: 0.9}).report(X).remarks == []


def test_a_lone_candidate_has_no_runner_up():
    report = search_by({3: 1}).report(X)
    assert report.search.runner_up is None
    assert "margin" not in str(report)


def test_a_winner_with_one_cluster():
    cloud = np.random.default_rng(0).normal(size=(150, 2))
    search = ClusterCountSearch(
        k_values=[1, 2, 3], scoring=GapStatistic(n_references=5), random_state=0
    )
    report = search.fit(cloud).report(cloud)
    assert report.search.winner.k == 1
    assert report.search.winner.evidence == {"se": search.results_["gap_se"][0]}
    assert report.clusters["diameter"] == pytest.approx([cdist(cloud, cloud).max()])
    assert "There is one cluster" in remarks(report)


def test_the_runner_up_differs_from_the_winner():
    rings, _ = make_circles(200, factor=0.3, noise=0.03, random_state=0)
    estimators = [(DBSCAN(), {"eps": [0.25, 0.3]}), (KMeans(2, random_state=0), {})]
    report = ClusterSearch(estimators, scoring="dunn").fit(rings).report(rings)
    assert report.search.winner.description == "k = 2, DBSCAN(eps=0.25)"
    assert "KMeans" in report.search.runner_up.description
    assert "eps = 0.25 is the smallest tried" in remarks(report)


def test_report_measures_where_the_search_did():
    grid = {"standardscaler": [StandardScaler(), MinMaxScaler()], "kmeans__n_clusters": [3, 4]}
    pipeline = make_pipeline(StandardScaler(), kmeans())
    distances = cdist(X, X, "cityblock")
    linkage = AgglomerativeClustering(metric="precomputed", linkage="average")
    for search, rows in [
        (ClusterSearch(pipeline, grid, scoring="silhouette", metric="manhattan"), X),
        (ClusterCountSearch(linkage, scoring="silhouette"), distances),
        (ClusterCountSearch(scoring="silhouette", metric="cosine", random_state=0), X),
        (ClusterCountSearch(random_state=0), da.from_array(X, chunks=50)),
        (ClusterCountSearch(random_state=0), sparse.csr_matrix(X)),
    ]:
        report = search.fit(rows).report(rows)
        assert report.overall[search.scoring] == pytest.approx(search.best_score_)
        assert "dunn" in report.search.preferred_k


def test_the_default_portfolio_shows_its_evidence():
    search = ClusterSearch(random_state=0).fit(X)
    report = search.report(X, sample_size=60)
    assert report.clusters["size"].tolist() == np.bincount(search.labels_).tolist()
    evidence = [name for name in search.results_ if name.startswith("consensus_")]
    assert [f"consensus_{name}" for name in report.search.winner.evidence] == evidence != []
    assert "silhouette and dunn rests on samples of about 60 rows" in remarks(report)


@pytest.mark.parametrize("scoring", ["wcss", GapStatistic(n_references=5)])
def test_a_scoring_with_its_own_rule_shows_no_negative_margin(scoring):
    rows = X if scoring == "wcss" else np.random.default_rng(0).normal(size=(150, 2))
    search = ClusterCountSearch(scoring=scoring, k_values=range(1, 8), random_state=0)
    report = search.fit(rows).report(rows)
    assert report.search.margin < 0
    assert "does not simply take the best score" in str(report)
    assert "margin" not in str(report)
    assert "selection rule" not in str(report)


def test_the_default_portfolio_says_when_nothing_has_support():
    cloud = np.random.default_rng(0).random((200, 4))
    report = ClusterSearch(random_state=0).fit(cloud).report(cloud)
    assert report.verdict == "none"
    assert "No candidate has real support" in report.remarks[0]
    assert not re.search(r"margin +-|selection rule|e-\d\d", str(report))


def test_alternatives_are_listed():
    grid = {"n_clusters": list(range(2, 30))}
    search = ClusterSearch(kmeans(), grid, scoring="silhouette").fit(X)
    report = search.report(X)
    assert [each.position for each in report.search.alternatives] == search.alternatives_[1:] != []
    assert str(report).count("alternative ") == len(search.alternatives_) - 1


def test_a_candidate_that_the_user_chose():
    report = ClusterCountSearch(random_state=0).fit(X).choose(X, k=7).report(X)
    assert report.search.winner.k == len(report.clusters["size"]) == 7
    assert "chosen by hand" in report.remarks[0]
    assert "margin" not in str(report)
    assert "rule" not in str(report)


def test_compared_labellings_go_by_their_names():
    labelings = {0.5: np.array(list("abcd"))[LABELS], 2: np.arange(len(X)) % 3}
    report = compare_labelings(X, labelings, scoring="silhouette").report(X)
    assert report.search.winner.description == "k = 4, labeling 0.5"
    assert report.profile["cluster"].tolist() == ["a", "b", "c", "d", "all"]
    assert report.remarks == []


def test_the_winner_with_a_stray_split_off_is_no_runner_up():
    labelings = {"true": LABELS, "shed": np.r_[9, LABELS[1:]], "merged": LABELS.clip(max=2)}
    report = compare_labelings(X, labelings, scoring="silhouette").report(X)
    assert report.search.runner_up.description == "k = 3, labeling merged"


def test_strays_are_named():
    rows = np.vstack([X, [[1e6, 0, 0]]])
    with pytest.warns(UserWarning, match="stray"):
        report = ClusterCountSearch(random_state=0).fit(rows).report(rows)
    assert "1 row is a stray, at position 120" in remarks(report)
    assert "variance" not in remarks(report)
    assert report.clusters["size"].sum() == len(X)


def test_a_grid_over_pca_names_the_scored_space_and_whose_parameter_it_is():
    wine = load_wine(as_frame=True).data
    model = make_pipeline(StandardScaler(), PCA(), kmeans())
    grid = {"pca__n_components": [2, 3], "kmeans__n_clusters": [2, 3, 4]}
    report = ClusterSearch(model, grid, scoring="silhouette").fit(wine).report(wine)
    assert report.search.winner.description.startswith("k = 3, KMeans(n_clusters=3), pca__n_comp")
    assert "the output of standardscaler" in str(report)
    assert "whether there are any clusters" not in remarks(report)


def test_a_frozen_pipeline_is_reported_as_if_unfrozen():
    model = make_pipeline(StandardScaler(), kmeans()).fit(X * [1, 100, 1])
    frozen, plain = (
        ClusterReport.from_estimator(each, X * [1, 100, 1])
        for each in (FrozenEstimator(model), model)
    )
    assert str(frozen) == str(plain)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("step", [TSNE(max_iter=250, method="exact"), SpectralEmbedding()])
def test_a_step_that_cannot_transform(step):
    search = ClusterCountSearch(make_pipeline(step, kmeans()), k_values=[3], random_state=0).fit(X)
    report = search.report(X)
    assert report.overall["davies_bouldin"] == pytest.approx(search.best_score_)
    assert_allclose(report.profile["x0"][0], np.median(X[search.labels_ == 0, 0]))


def test_forgotten_weights_are_pointed_out():
    weights = 1 + np.arange(len(X)) % 3
    search = ClusterCountSearch(random_state=0).fit(X, sample_weight=weights)
    assert "sample_weight" in remarks(search.report(X))
    report = search.report(X, sample_weight=weights)
    assert "sample_weight" not in remarks(report)
    assert report.overall["davies_bouldin"] == pytest.approx(search.best_score_)


# Whose rows


def test_other_rows_are_labelled_by_the_winner():
    search = ClusterCountSearch(random_state=0).fit(X)
    for rows in (SHUFFLED, X[:70]):
        report = search.report(rows)
        assert_same_figures(report, cluster_report(rows, search.predict(rows)))
        assert "not the rows" in remarks(report)
        assert report.search.preferred_k == {}


@pytest.mark.parametrize(
    "model",
    [
        ClusterCountSearch(AgglomerativeClustering()),
        make_pipeline(PCA(2), ClusterCountSearch(AgglomerativeClustering())),
        AgglomerativeClustering(4),
        make_pipeline(StandardScaler(), DBSCAN(eps=0.6)),
    ],
)
def test_labels_are_never_paired_with_other_rows(model, monkeypatch):
    labels = model.fit_predict(X)
    model = pickle.loads(pickle.dumps(model))
    for clusterer in (AgglomerativeClustering, DBSCAN):
        monkeypatch.setattr(clusterer, "fit", None)
    for rows in (X, X.astype(np.float32), X.tolist()):
        sizes = ClusterReport.from_estimator(model, rows).clusters["size"]
        assert sizes.tolist() == np.bincount(labels[labels >= 0]).tolist()
    for rows in (SHUFFLED, X[:70], X[::-1]):
        with pytest.raises(ValueError, match="same rows in the same order"):
            ClusterReport.from_estimator(model, rows)


@pytest.mark.parametrize("large", [np.full(len(X), 1e18), np.repeat([0, 1e9], len(X) // 2)])
def test_a_large_column_hides_no_change_of_order(large):
    rows = np.column_stack([large, X])
    without_it = ColumnTransformer([("small", "passthrough", [1, 2, 3])])
    search = ClusterCountSearch(make_pipeline(without_it, AgglomerativeClustering())).fit(rows)
    assert search.report(rows).search.preferred_k
    with pytest.raises(ValueError, match="same rows in the same order"):
        search.report(rows[[1, 0, *range(2, len(X))]])


def test_a_mixture_needs_no_labels_attribute():
    mixture = GaussianMixture(4, random_state=0).fit(X)
    assert_same_figures(
        ClusterReport.from_estimator(mixture, X), cluster_report(X, mixture.predict(X))
    )


def test_x_is_left_as_it_was():
    rows = X.copy()
    ClusterCountSearch(make_pipeline(StandardScaler(copy=False), kmeans())).fit(rows).report(rows)
    assert (rows == X).all()


def test_unfitted_search():
    with pytest.raises(NotFittedError):
        ClusterCountSearch().report(X)


# Renderings


def test_names_stay_text_in_html():
    frame = pd.DataFrame(X, columns=["<b>x</b>", "$a$ & b", "<script>"])
    names = np.array(["<i>", "$1$", "</td>", "<u>"])[np.append(LABELS[1:] % 3, 3)]
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(cluster_report(frame, names)._repr_html_())
    assert {"table", "li"} <= tags
    assert not tags & {"b", "i", "u", "script"}
    assert {"<i>", "</td>", "$1$"} <= set(texts)


def test_findings_come_first_and_indices_last():
    report = search_by({2: 0.5, 3: 1, 4: 0.99}).report(X, outcomes=X[:, 0])
    titles = [section.split()[0] for section in str(report).split("\n\n")]
    assert titles == ["Verdict:", "Clusters", "Outcomes", "Remarks", "Search", "By", "Overall"]


def test_the_page_stands_alone_and_keeps_text_as_text():
    frame = pd.DataFrame(X, columns=["<script>", "$a^{$", "价格"], index=["<u>"] * len(X))
    search = ClusterCountSearch(random_state=0).fit(frame)
    report = pickle.loads(pickle.dumps(search.report(frame, names={0: "<b>&{}"})))
    open_figures, page = plt.get_fignums(), report.to_html()
    assert plt.get_fignums() == open_figures
    assert page == report.to_html()
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(page)
    assert not {tag for tag, _ in tags} & {"script", "b", "u", "link"}
    assert {"<b>&{}", "Profile", "价格"} <= set(texts)
    sources = [dict(attributes)["src"] for tag, attributes in tags if tag == "img"]
    pictures = [ElementTree.fromstring(b64decode(each.split(",")[1])) for each in sources]
    assert len(pictures) == 3
    assert {"<script>", "$a^{$", "<b>&{}"} <= set(pictures[0].itertext())


@pytest.mark.parametrize(("metric", "n_plots"), [("precomputed", 0), ("gower", 2), ("cosine", 2)])
def test_the_page_has_the_plots_that_can_be_had(metric, n_plots, monkeypatch):
    report = cluster_report(cdist(X, X) if metric == "precomputed" else X, LABELS, metric=metric)
    assert report.to_html().count("<img") == n_plots
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    assert "<img" not in report.to_html()


def test_of_many_clusters_the_largest_are_printed():
    labels = np.arange(len(X))
    labels[80:] = 777
    report = cluster_report(X, labels)
    assert "\n  777 " in str(report)
    assert "777" in str(report.profile).split()


def test_text_columns_line_up():
    names = np.array(["a", "two\nlines", "x" * 200, "bc"])[LABELS]
    lines = str(cluster_report(X, names, n_features=0)).split("\n\n")[1].splitlines()[1:]
    assert len({len(line) for line in lines}) == 1
    assert len(lines[0]) < 140


def test_many_clusters_print_briefly_and_convert_whole():
    report = cluster_report(X, np.arange(len(X)) // 2)
    assert "and 10 more" in str(report)
    assert len(report.to_pandas()) == 60


@pytest.mark.parametrize("names", [[3, 5, 8, 9], list("abcd"), [1, 2, "a", "b"]])
def test_frames(names):
    report = cluster_report(X, [names[label] for label in LABELS])
    for frame in (report.to_pandas(), report.to_polars()):
        assert list(frame.columns) == list(report.clusters)
        assert [str(name) for name in frame["cluster"]] == [str(name) for name in names]
        assert list(frame["size"]) == [50, 30, 20, 20]
