"""What the displays draw. Every figure is also rendered, with warnings as errors."""

import subprocess
import sys

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import TSNE
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from skclusterval import (
    ClusterCountSearch,
    ClusterDisplay,
    ClustergramDisplay,
    ClusterSearch,
    GapStatistic,
    ProfileDisplay,
    RivalDisplay,
    SearchDisplay,
    SilhouetteDisplay,
    compare_labelings,
    davies_bouldin_score,
    gower_distances,
)

X, LABELS = make_blobs([50, 30, 20, 20], n_features=3, cluster_std=1.5, random_state=2)
SHUFFLED = np.random.default_rng(0).permutation(X)
OF_LABELS = [ClusterDisplay, RivalDisplay, SilhouetteDisplay]
OF_ROWS = [*OF_LABELS, ClustergramDisplay, ProfileDisplay]
TABLE = pd.DataFrame(
    {
        "age": np.where(np.arange(120) % 30, X[:, 0], np.nan),
        "income": X[:, 1],
        "plan": np.take([*"abcd"], LABELS),
    }
)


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
    assert "pip install matplotlib" in run.stderr


@pytest.mark.parametrize("kind", [*OF_ROWS, SearchDisplay])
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


@pytest.mark.parametrize("kind", OF_ROWS)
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
    with pytest.raises(ValueError, match="as features"):
        ProfileDisplay.from_estimator(search, distances)
    assert "x2" in ProfileDisplay.from_estimator(search, distances, features=X).profile
    points = ClusterDisplay.from_estimator(search, distances, coordinates=X[:, :2]).points
    assert set(points[:, 0]) == set(X[:, 0])


def test_rivals_of_distances_are_those_of_medoids():
    display = RivalDisplay.from_labels(cdist(X, X, "cityblock"), LABELS, metric="precomputed")
    index = davies_bouldin_score(X, LABELS, metric="manhattan")
    assert np.nanmax(display.ratios, axis=1).mean() == pytest.approx(index)


def test_mixed_tables():
    search = ClusterCountSearch(metric="gower", k_values=range(2, 7), random_state=0).fit(TABLE)
    assert np.nanmax(
        RivalDisplay.from_estimator(search, TABLE).ratios, axis=1
    ).mean() == pytest.approx(davies_bouldin_score(TABLE, search.labels_, metric="gower"))
    silhouette = metrics.silhouette_score(
        gower_distances(TABLE), search.labels_, metric="precomputed"
    )
    assert f"{silhouette:.3f}" in SilhouetteDisplay.from_estimator(search, TABLE).ax_.get_title()
    assert len(ClustergramDisplay.from_estimator(search, TABLE).means) == 5
    display = ClusterDisplay.from_estimator(search, TABLE)
    assert display.axis_names == ["principal coordinate 1", "principal coordinate 2"]
    assert metrics.silhouette_score(display.points, display.codes) > 0.4


def test_principal_coordinates_keep_distances_in_a_plane():
    cells = [[str(x), str(y)] for x, y in X[:40, :2]]

    def distance(first, second):
        return np.linalg.norm(first.astype(float) - second.astype(float))

    points = ClusterDisplay.from_labels(cells, LABELS[:40], metric=distance).points
    assert_allclose(np.sort(pdist(points)), np.sort(pdist(X[:40, :2])))


@pytest.mark.parametrize("kind", OF_ROWS)
def test_frozen_pipelines_and_steps_that_cannot_transform(kind, embedded):
    pipeline = make_pipeline(StandardScaler(), ClusterCountSearch(random_state=0)).fit(X)
    plain, frozen = (kind.from_estimator(each, X) for each in (pipeline, FrozenEstimator(pipeline)))
    assert frozen.ax_.get_title() == plain.ax_.get_title()
    assert frozen.ax_.get_ylim() == plain.ax_.get_ylim()
    display = kind.from_estimator(embedded, X)
    if kind is ClusterDisplay:
        assert_allclose(
            np.sort(display.points, 0), np.sort(embedded.best_estimator_[0].embedding_, 0)
        )


@pytest.fixture(scope="module")
def embedded():
    model = make_pipeline(TSNE(max_iter=300, method="exact"), KMeans())
    return ClusterCountSearch(model, k_values=range(2, 7), random_state=0).fit(X)


def test_strays_and_far_noise_do_not_squash_a_picture():
    rows = np.r_[X, [[1e6, 1e6, 0]]]
    with pytest.warns(UserWarning, match="stray"):
        search = ClusterCountSearch(random_state=0).fit(rows)
    displays = [
        ClusterDisplay.from_estimator(search, rows),
        ClusterDisplay.from_labels(rows, [*LABELS, -1]),
        ClustergramDisplay.from_estimator(search, rows),
    ]
    for display in displays:
        assert np.ptp(display.ax_.get_ylim()) < 50
    assert all("1 outlying row left out" in each.ax_.get_title() for each in displays[:2])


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


@pytest.fixture(scope="module")
def dbscan():
    grid = {"min_samples": [3, 8], "eps": [2.5, 1.5, 2, 3]}
    return ClusterSearch(DBSCAN(), grid, scoring="silhouette").fit(X)


def test_the_varied_parameter_with_a_line_per_setting_and_the_noise(dbscan):
    display = SearchDisplay.from_estimator(dbscan)
    table = pd.DataFrame(dbscan.results_["params"]).join(pd.DataFrame(dbscan.results_))
    assert display.noise_ax_.get_xlabel() == "eps"
    assert legend_of(display.ax_)[:2] == ["min_samples=3", "min_samples=8"]
    for ax, column in ((display.ax_, "silhouette"), (display.noise_ax_, "noise_fraction")):
        for line, (_, own) in zip(ax.lines, table.sort_values("eps").groupby("min_samples")):
            assert_allclose(line.get_xydata(), own[["eps", column]].dropna())
    other = SearchDisplay.from_estimator(dbscan, param_name="min_samples", ax=plt.subplots()[1])
    assert (other.ax_.get_xlabel(), len(other.noise_ax_.lines)) == ("min_samples", 5)
    with pytest.raises(ValueError, match="Valid names: k, eps, min_samples"):
        SearchDisplay.from_estimator(dbscan, param_name="radius")


@pytest.mark.parametrize("size", [None, (3.5, 2.5), (9, 6)])
def test_legends_cover_no_data(search, dbscan, size):
    for fitted in (search, dbscan):
        ax = size and plt.subplots(figsize=size, layout="constrained")[1]
        display = SearchDisplay.from_estimator(fitted, ax=ax)
        display.figure_.draw_without_rendering()
        box = display.ax_.get_legend().get_window_extent()
        for panel in display.figure_.axes:
            for line in (each for each in panel.lines if each.get_transform() is panel.transData):
                assert not box.count_contains(panel.transData.transform(line.get_xydata()))


def test_given_labelings_are_drawn_under_their_names():
    names = np.array([*"dcba"])
    labelings = {"$fine^{$": names[LABELS], "coarse": names[LABELS // 2], "odd": np.arange(120) % 4}
    search = compare_labelings(X, labelings, scoring="silhouette")
    display = SearchDisplay.from_estimator(search)
    assert [tick.get_text() for tick in display.figure_.axes[-1].get_xticklabels()] == [*labelings]
    assert_allclose(display.ax_.lines[0].get_ydata(), search.results_["silhouette"])
    clustergram = ClustergramDisplay.from_estimator(search, X)
    assert clustergram.names == ["coarse", "$fine^{$", "odd"]
    assert clustergram.names[clustergram.best_step] == search.best_params_["labeling"]
    assert ClusterDisplay.from_estimator(search, X).clusters.tolist() == sorted(set(search.labels_))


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
    with pytest.raises(ValueError, match=r"They have \[3, 2\]"):
        ClustergramDisplay.from_labels(rows, labelings, best_k=4)


def test_labelings_may_share_a_k():
    frame = pd.DataFrame({"b": [0, 1, 2, 2], "c": [0, 0, 1, 2], "a": [0, 0, 1, 1]})
    display = ClustergramDisplay.from_labels([[0], [1], [4], [5]], frame, best_k=3)
    assert [tick.get_text() for tick in display.ax_.get_xticklabels()] == [
        "a (2)",
        "b (3)",
        "c (3)",
    ]
    assert display.flows[1].toarray().tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    assert display.best_step == 1


# ProfileDisplay


def test_profile_cells_are_in_original_units():
    labels = np.where(np.arange(120) < 10, -1, LABELS)
    display = ProfileDisplay.from_labels(TABLE, labels, outcomes={"$churn^{$": LABELS == 2})
    names = [tick.get_text() for tick in display.ax_.get_yticklabels()]
    assert (names[:3], names[-1]) == (["share of rows", "age", "age missing"], "$churn^{$")
    assert [tick.get_text() for tick in display.ax_.get_xticklabels()] == [*"0123", "noise", "all"]
    cells = np.reshape([text.get_text() for text in display.ax_.texts], (len(names), 6))
    assert cells[-1, :4].tolist() == ["0.0%", "0.0%", "100.0%", "0.0%"]
    medians, income = TABLE.income.groupby(labels).median()[[0, 1, 2, 3]], names.index("income")
    assert_allclose(cells[income, :4].astype(float), medians, rtol=0.01)
    shades = display.image_.get_array()[income, :4]
    assert (np.sign(shades) == np.sign(medians - TABLE.income.median())).all()


def test_of_many_columns_the_profile_shows_the_most_telling():
    rows = np.random.default_rng(0).normal(size=(600, 40))
    labels = np.arange(600) % 20
    rows[:, [7, 30]] += labels[:, None]
    ax = ProfileDisplay.from_labels(rows, labels, max_columns=2).ax_
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["share of rows", "x7", "x30"]
    assert "2 of 40 columns" in ax.get_title()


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


@pytest.mark.parametrize("convert", [np.array, da.from_array])
def test_own_coordinates(search, convert):
    layout = pd.DataFrame(X[:, [2, 0]], columns=["UMAP 1", "UMAP 2"])
    display = ClusterDisplay.from_labels(convert(X), LABELS, coordinates=layout)
    assert (display.ax_.get_xlabel(), len(display.ax_.patches)) == ("UMAP 1", 0)
    assert set(display.points[display.codes == 1, 0]) == set(X[LABELS == 1, 2])
    with pytest.raises(ValueError, match="two columns and a row for each of the 120"):
        ClusterDisplay.from_estimator(search, X, coordinates=X)
    with pytest.raises(ValueError, match="another order"):
        ClusterDisplay.from_labels(pd.DataFrame(X), LABELS, coordinates=layout[::-1])


def test_170_clusters_have_no_circles_and_no_name_covers_another():
    rows, labels = make_blobs(3400, centers=170, center_box=(-40, 40), random_state=0)
    display = ClusterDisplay.from_labels(rows, labels)
    display.figure_.draw_without_rendering()
    boxes = [text.get_window_extent() for text in display.ax_.texts]
    assert not display.ax_.patches
    assert len(boxes) > 120
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_names_do_not_hide_tight_clusters():
    rows = np.repeat(np.indices((8, 8)).reshape(2, -1).T, 3, axis=0)
    display = ClusterDisplay.from_labels(rows, np.arange(192) // 3)
    display.figure_.draw_without_rendering()
    points = display.ax_.transData.transform(rows)
    assert [text.get_window_extent().count_contains(points) for text in display.ax_.texts] == [
        0
    ] * 64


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


@pytest.mark.parametrize("west", [-5, 175])
def test_places_on_the_globe_are_a_map_in_degrees(west):
    rng = np.random.default_rng(0)
    latitudes, longitudes = rng.uniform(55, 65, 120), rng.uniform(west, west + 10, 120)
    places = np.radians(np.c_[latitudes, (longitudes + 180) % 360 - 180])
    display = ClusterDisplay.from_labels(places, latitudes > 60, metric="haversine")
    assert_allclose(np.sort(display.points, axis=0), np.sort(np.c_[longitudes, latitudes], axis=0))
    assert display.ax_.get_xlabel().startswith("longitude")
    assert display.ax_.get_aspect() == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("kind", OF_ROWS)
def test_clusters_go_by_the_names_given(kind, search):
    figure = kind.from_estimator(search, X, names={1: "$big^{$ spenders"}).figure_
    assert any("$big^{$ spenders" in text.get_text() for text in figure.findobj(plt.Text))
    with pytest.raises(ValueError, match="names has 'a'"):
        kind.from_estimator(search, X, names={"a": "b"}, ax=plt.subplots()[1])


def test_the_profile_says_one_thing_once():
    rng, is_offline = np.random.default_rng(0), LABELS == 1
    frame = pd.DataFrame(
        {"internet": np.where(is_offline, "no", rng.choice(["dsl", "fibre"], 120))}
    )
    for service in range(6):
        frame[service] = np.where(is_offline, "no internet", rng.choice(["yes", "no"], 120))
    names = [t.get_text() for t in ProfileDisplay.from_labels(frame, LABELS).ax_.get_yticklabels()]
    assert "internet = no (+6 alike)" in names
    assert "3 = yes" in names
    assert not any("no internet" in name for name in names)


def test_of_many_topics_the_profile_shows_the_largest_each_with_its_word():
    labels = np.arange(100).repeat(5 + np.arange(100) // 5)
    documents = [f"topic{label} about{label} common" for label in labels]
    display = ProfileDisplay.from_labels(documents, labels)
    names = [tick.get_text() for tick in display.ax_.get_xticklabels()]
    assert names == [*map(str, range(80, 100)), "all"]
    assert (display.image_.get_array()[:, :-1].max(axis=0) > 2).all()


def test_rows_in_a_metric_far_from_euclidean_are_not_drawn_on_a_line():
    def distance(first, second):  # its second axis is weaker than a negative eigenvalue
        return (abs(len(first) - len(second)) ** 3 + 9 * (first[0] != second[0])) ** 0.5

    words = [letter * length for length in range(1, 16) for letter in "ab"]
    display = ClusterDisplay.from_labels(words, np.arange(30) // 15, metric=distance)
    assert np.ptp(display.scatter_.get_offsets()[:, 1]) > 2
