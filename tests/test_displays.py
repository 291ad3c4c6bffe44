"""What the displays draw. Every figure is also rendered, with warnings as errors."""

import runpy
import subprocess
import sys
from pathlib import Path

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from skclusterval import (
    ClusterCountSearch,
    ClusterDisplay,
    ClustergramDisplay,
    ClusterSearch,
    GapStatistic,
    RivalDisplay,
    SearchDisplay,
    SilhouetteDisplay,
    davies_bouldin_score,
)

X, LABELS = make_blobs([50, 30, 20, 20], n_features=3, cluster_std=1.5, random_state=2)
SHUFFLED = np.random.default_rng(0).permutation(X)
OF_LABELS = [ClusterDisplay, RivalDisplay, SilhouetteDisplay]


@pytest.fixture(autouse=True)
def _render_and_close():
    plt.switch_backend("agg")
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).draw_without_rendering()
    finally:
        plt.close("all")


@pytest.fixture(scope="module")
def search():
    scoring = ["davies_bouldin", "silhouette"]
    return ClusterCountSearch(k_values=[5, 2, 3, 4, 6], scoring=scoring, random_state=0).fit(X)


def line_with(ax, **properties):
    (line,) = (e for e in ax.lines if all(plt.getp(e, n) == v for n, v in properties.items()))
    return line.get_xydata()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def figures_of(display):
    """The numbers that a display shows, in a form that does not depend on the rows' order."""
    if isinstance(display, SilhouetteDisplay):
        return [np.average(s, weights=w) for s, w in zip(display.silhouettes, display.weights)]
    if isinstance(display, RivalDisplay):
        return display.ratios
    return np.column_stack([display.centroids - display.centroids[0], display.radii])


# All displays


def test_matplotlib_is_needed_only_for_drawing():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import skclusterval as s;"
        "data = [[0], [1], [4], [5]], [0, 0, 1, 1]; print(s.cluster_report(*data));"
        "s.RivalDisplay.from_labels(*data)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "davies_bouldin" in run.stdout
    assert "skclusterval[plot]" in run.stderr


@pytest.mark.parametrize("kind", [*OF_LABELS, ClustergramDisplay, SearchDisplay])
def test_convention_and_no_refit(kind, monkeypatch):
    pipeline = make_pipeline(StandardScaler(), ClusterCountSearch(AgglomerativeClustering())).fit(X)
    for estimator in (AgglomerativeClustering, StandardScaler):
        monkeypatch.setattr(estimator, "fit", None)
    figure, (left, right) = plt.subplots(1, 2)
    display = kind.from_estimator(pipeline, *[X][: kind is not SearchDisplay], ax=left)
    assert (display.ax_, display.figure_) == (left, figure)
    assert display.plot(ax=right) is display
    assert display.ax_ is right
    assert right.get_title() == left.get_title() != ""
    assert len(plt.get_fignums()) == 1


@pytest.mark.parametrize("kind", [*OF_LABELS, ClustergramDisplay])
def test_other_rows_and_unfitted_searches_are_refused(kind):
    search = ClusterCountSearch(AgglomerativeClustering())
    with pytest.raises(NotFittedError):
        kind.from_estimator(search, X)
    with pytest.raises(ValueError, match="same rows in the same order"):
        kind.from_estimator(search.fit(X), SHUFFLED)


@pytest.mark.parametrize("kind", OF_LABELS)
def test_inputs_agree(kind):
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    expected = figures_of(kind.from_labels(X.repeat(weights, axis=0), LABELS.repeat(weights)))
    for rows in (X + 1e9, pd.DataFrame(X), sparse.csc_matrix(X), da.from_array(X, chunks=50)):
        display = kind.from_labels(rows, LABELS, sample_weight=weights)
        assert_allclose(figures_of(display), expected, rtol=1e-5, atol=1e-6)
        plt.close(display.figure_)


@pytest.mark.parametrize("kind", OF_LABELS)
def test_names_are_never_mathtext(kind):
    names = np.array([r"$\nope{$", "_hidden", "long " * 40 + "1", "long " * 50 + "1"])[LABELS]
    frame = pd.DataFrame(X[:, :2], columns=["$x^{$", r"$\nope$"])
    figure = kind.from_labels(frame, names).figure_
    figure.canvas.draw()
    texts = {text.get_text() for text in figure.findobj(plt.Text)}
    for name in (r"$\nope{$", "_hidden"):
        assert any(name in text for text in texts)
    assert len({text for text in texts if "long" in text}) == 2
    assert max(map(len, texts)) < 60


@pytest.mark.parametrize("kind", OF_LABELS)
def test_many_clusters(kind):
    rows = np.random.default_rng(0).normal(size=(2002, 2))
    assert len(kind.from_labels(rows, np.arange(2002) % 60).ax_.get_yticks()) <= 50
    with pytest.raises(ValueError, match="1,001 clusters are past the limit"):
        kind.from_labels(rows, np.arange(2002) // 2)


def test_a_cluster_has_one_colour(search):
    bands = SilhouetteDisplay.from_estimator(search, X).ax_.collections
    colours = [to_hex(band.get_facecolor()[0]) for band in bands]
    assert len(set(colours)) == search.best_k_
    dots = RivalDisplay.from_estimator(search, X).ax_.collections[0]
    assert [*map(to_hex, dots.get_facecolor())] == colours
    assert (
        ClustergramDisplay.from_estimator(search, X).colours[search.best_k_ - 2].tolist() == colours
    )
    last = search.best_k_ - 1
    points = ClusterDisplay.from_estimator(search, X[search.labels_ == last]).scatter_
    assert set(map(to_hex, points.get_facecolor())) == {colours[last]}


def test_thirty_clusters_have_thirty_colours():
    bands = SilhouetteDisplay.from_labels(X, np.arange(len(X)) % 30 * 32).ax_.collections
    assert len({to_hex(band.get_facecolor()[0]) for band in bands}) == 30


def test_a_winner_with_one_cluster():
    cloud = np.random.default_rng(0).normal(size=(150, 3))
    gap = GapStatistic(n_references=5)
    search = ClusterCountSearch(k_values=[1, 2, 3], scoring=gap, random_state=0).fit(cloud)
    ax = SearchDisplay.from_estimator(search).ax_
    assert legend_of(ax) == ["winner: k = 1"]
    lengths = [np.ptp(bar[:, 1]) for bar in ax.containers[0].lines[2][0].get_segments()]
    assert_allclose(lengths, 2 * search.results_["gap_se"])
    assert ClusterDisplay.from_estimator(search, cloud).ax_.get_title() == "1 cluster"
    assert len(ClustergramDisplay.from_estimator(search, cloud).means) == 3
    for kind in (RivalDisplay, SilhouetteDisplay):
        with pytest.raises(ValueError, match="at least 2 clusters"):
            kind.from_estimator(search, cloud)


def test_precomputed_distances():
    distances = cdist(X, X)
    linkage = AgglomerativeClustering(metric="precomputed", linkage="average")
    search = ClusterCountSearch(linkage, scoring="silhouette").fit(distances)
    title = SilhouetteDisplay.from_estimator(search, distances).ax_.get_title()
    assert f"{search.best_score_:.3f}" in title
    assert len(ClustergramDisplay.from_estimator(search, distances).flows) == 8
    with pytest.raises(ValueError, match="features"):
        ClusterDisplay.from_estimator(search, distances)


def test_the_example_saves_figures_only_when_asked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "explain_wine.py"))["main"]
    main(None)
    assert "proline" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
    main(tmp_path / "figures")
    assert len(list(tmp_path.glob("figures/*.png"))) == 5


# SearchDisplay


def test_each_score_against_k(search):
    display, results = SearchDisplay.from_estimator(search), search.results_
    titles = ["davies_bouldin (lower is better)", "silhouette (higher is better)"]
    assert [ax.get_title() for ax in display.axes_] == titles
    for ax, name in zip(display.axes_, search.scoring):
        assert_allclose(ax.lines[0].get_xydata(), sorted(zip(results["k"], results[name])))
        winner = [[search.best_k_, results[name][search.best_index_]]]
        assert_allclose(line_with(ax, markerfacecolor="none"), winner)
    assert SearchDisplay.from_estimator(search, scoring="silhouette").ax_.get_title() == titles[1]


def test_failed_and_infinite_scores_are_marked():
    scores = {2: -np.inf, 3: np.inf, 4: 1.0, 5: np.nan}
    scoring = {"$x^{$": lambda fitted, X: scores[fitted.n_clusters]}
    search = ClusterCountSearch(KMeans(random_state=0), k_values=[*scores, 500], scoring=scoring)
    ax = SearchDisplay.from_estimator(search.fit(X)).ax_
    for marker, k in (("v", [2]), ("^", [3]), ("x", [5, 500])):
        assert line_with(ax, marker=marker)[:, 0].tolist() == k
    assert "winner: k = 3" in legend_of(ax)


def test_one_line_per_algorithm_through_its_best():
    grid = {"n_clusters": [2, 3, 4], "linkage": ["single", "ward"]}
    estimators = [(AgglomerativeClustering(), grid), (DBSCAN(), {"eps": [0.01, 1.5, 2]})]
    search = ClusterSearch(estimators, scoring="silhouette", min_cluster_size=1).fit(X)
    ax = SearchDisplay.from_estimator(search).ax_
    assert legend_of(ax)[:2] == ["AgglomerativeClustering", "DBSCAN"]
    assert_allclose(ax.lines[0].get_ydata(), search.results_["silhouette"][:6].reshape(2, 3).max(0))
    assert [len(means) for means in ClustergramDisplay.from_estimator(search, X).means] == [2, 3, 4]


def test_search_display_errors(search):
    with pytest.raises(TypeError, match="ClusterCountSearch"):
        SearchDisplay.from_estimator(KMeans())
    with pytest.raises(ValueError, match="Valid names: davies_bouldin, silhouette"):
        SearchDisplay.from_estimator(search, scoring="dunn")
    with pytest.raises(ValueError, match="3 Axes"):
        SearchDisplay.from_estimator(search, ax=plt.subplots(3)[1])


# ClustergramDisplay


def test_clustergram_counts_and_places(search):
    display = ClustergramDisplay.from_estimator(search, X)
    labelings = search.candidate_labels_[np.argsort(search.results_["k"])]
    component = PCA(1).fit_transform(X)[:, 0]
    for means, labels in zip(display.means, labelings, strict=True):
        assert_allclose(means, np.bincount(labels, component) / np.bincount(labels))
    for flows, before, after in zip(display.flows, labelings, labelings[1:]):
        assert (flows.toarray() == metrics.cluster.contingency_matrix(before, after)).all()
    with pytest.raises(ValueError, match="same rows in the same order"):
        ClustergramDisplay.from_estimator(search, SHUFFLED)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, da.from_array])
def test_clustergram_with_noise_and_weights(convert):
    rows = convert(np.array([[0.0], [1], [4], [5], [9]]))
    labelings = [[0, 1, 2, 2, -1], ["a", "a", "b", "b", "b"]]
    display = ClustergramDisplay.from_labels(rows, labelings, sample_weight=[1, 3, 2, 1, 1])
    assert display.flows[0].toarray().tolist() == [[1, 3, 0], [0, 0, 3]]
    assert_allclose(display.means[0], [0.75, 5.5])
    with pytest.raises(ValueError, match="another number of clusters"):
        ClustergramDisplay.from_labels(rows, labelings[:1] * 2)


# SilhouetteDisplay and RivalDisplay


def test_silhouettes_leave_out_noise():
    labels = np.where(np.arange(len(X)) < 10, -1, LABELS)
    display = SilhouetteDisplay.from_labels(X, labels, metric="cosine")
    expected = metrics.silhouette_samples(X[10:], labels[10:], metric="cosine")
    for label, (values, band) in enumerate(zip(display.silhouettes, display.ax_.collections)):
        assert_allclose(values, expected[labels[10:] == label])
        assert set(band.get_paths()[0].vertices[:, 0]) == {0, *values}
    assert line_with(display.ax_, linestyle="--")[0, 0] == pytest.approx(expected.mean())


def test_samples_are_announced_and_keep_small_clusters():
    rows, labels = make_blobs([6000, 3000, 4], random_state=0)
    labels[:500] = np.where(labels[:500] == 2, 2, -1)
    silhouettes = SilhouetteDisplay.from_labels(rows, labels, sample_size=900)
    assert "sample of 900" in silhouettes.ax_.get_title()
    assert len(silhouettes.silhouettes[2]) == 4
    drawn = silhouettes.ax_.collections[0].get_paths()[0].vertices[:, 0]
    assert {silhouettes.silhouettes[0].min(), silhouettes.silhouettes[0].max()} <= set(drawn)
    clusters = ClusterDisplay.from_labels(rows, labels, sample_size=900)
    assert "900 of 9,004 rows" in clusters.ax_.get_title()
    assert set(clusters.codes) == {-1, 0, 1, 2}
    assert_allclose(clusters.centroids[0], rows[labels == 0].mean(axis=0))


def test_framed_ratios_average_to_the_index():
    display = RivalDisplay.from_labels(X, LABELS)
    frames = display.ax_.collections[1].get_paths()
    columns, rows = np.round([frame.vertices[:4].mean(axis=0) for frame in frames]).astype(int).T
    assert rows.tolist() == [0, 1, 2, 3]
    assert display.ratios[rows, columns].mean() == pytest.approx(davies_bouldin_score(X, LABELS))
    assert_allclose(display.ratios, display.ratios.T)


@pytest.mark.parametrize(
    ("rows", "text"),
    [([[-1], [1], [-2], [2]], "inf"), ([[3]] * 4, "nan"), ([[1], [1], [2], [2]], "0")],
)
def test_degenerate_ratios(rows, text):
    ax = RivalDisplay.from_labels(rows, [0, 0, 1, 1]).ax_
    assert [each.get_text() for each in ax.texts] == [text] * 2


# ClusterDisplay


def test_two_columns_are_drawn_as_they_are():
    frame = pd.DataFrame(X[:, :2], columns=["age", "income"])
    labels = np.where(np.arange(len(X)) < 10, -1, LABELS)
    display = ClusterDisplay.from_labels(frame, labels)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("age", "income")
    is_grey = np.ptp(display.scatter_.get_facecolor()[:, :3], axis=1) == 0
    assert set(display.scatter_.get_offsets()[is_grey, 0]) == set(X[:10, 0])
    for label, circle in enumerate(display.ax_.patches):
        members = X[labels == label, :2]
        assert_allclose(circle.center, members.mean(axis=0))
        assert circle.radius == pytest.approx(cdist(members, [circle.center]).mean())
    assert len(display.ax_.patches) == 4


def test_names_follow_the_pipeline():
    frame = pd.DataFrame(X[:, :2], columns=["age", "income"])
    model = make_pipeline(StandardScaler(), DBSCAN(metric="manhattan")).fit(frame)
    assert ClusterDisplay.from_estimator(model, frame).axis_names == ["age", "income"]


@pytest.mark.parametrize("n_features", [5, 300])
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_more_columns_are_projected(n_features, convert, metric):
    rows, labels = make_blobs(60, n_features=n_features, centers=4, random_state=0)
    display = ClusterDisplay.from_labels(convert(rows), labels, metric=metric)
    pca = PCA(2, svd_solver="full")
    flat = pca.fit_transform(normalize(rows) if metric == "cosine" else rows)
    assert_allclose(np.sort(display.points, axis=0), np.sort(flat, axis=0), atol=1e-3)
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in display.ax_.get_xlabel()


@pytest.mark.parametrize("n_features", [1, 2, 3, 300])
def test_rows_that_coincide_or_lie_on_a_line(n_features):
    for column in ([2.0] * 4, [0.0, 1, 4, 5]):
        rows = np.repeat(np.array(column)[:, None], n_features, axis=1)
        display = ClusterDisplay.from_labels(rows, [0, 0, 1, 1])
        assert_allclose(display.radii, (column[1] - column[0]) / 2 * n_features**0.5)
