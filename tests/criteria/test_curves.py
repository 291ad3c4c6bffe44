"""The rules that pick a point on a curve of scores."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from skclusterval import ClusterCountSearch
from skclusterval._criteria.curves import knee, parsimonious

INF, NAN = np.inf, np.nan
both_rules = pytest.mark.parametrize("rule", [knee, parsimonious])


@pytest.mark.parametrize(("true_k", "columns"), [(2, 2), (2, 8), (3, 2), (4, 5), (5, 2), (8, 10)])
def test_knee_finds_blobs_with_or_without_k_1(true_k, columns):
    X, _ = make_blobs(400, columns, centers=true_k, cluster_std=0.7, random_state=42)
    k = np.arange(1, 11)
    labelings = [KMeans(count, n_init=3, random_state=0).fit_predict(X) for count in k]
    clusters = [[X[labels == c] for c in np.unique(labels)] for labels in labelings]
    wcss = [sum(len(rows) * rows.var(axis=0).sum() for rows in parts) for parts in clusters]
    ball_hall = [np.mean([rows.var(axis=0).sum() for rows in parts]) for parts in clusters]
    for curve, is_dispersion in [
        (wcss, True),
        (ball_hall, True),
        (wcss, False),
        (np.log(wcss), False),
    ]:
        assert k[knee(k, curve, False, is_dispersion)] == true_k
        assert k[1:][knee(k[1:], curve[1:], False, is_dispersion)] == true_k


def test_a_dispersion_of_zero_is_the_knee():
    assert knee([1, 2, 3, 4, 5], [100, 2, 0, 0, 0], False, is_dispersion=True) == 2


@pytest.mark.parametrize(
    ("k", "scores", "greater_is_better", "expected"),
    [
        ([2, 3, 4, 5, 6, 7], [0.2, 0.5, 0.8, 0.81, 0.82, 0.83], True, 4),
        ([2, 3, 4, 5, 6, 7], [0.2, 0.5, 0.8, 0.6, 0.5, 0.4], True, 4),
        ([2, 3, 4, 5, 6, 7], [50, -20, -90, -92, -93, -94], False, 4),
        ([2, 4, 8, 16, 32, 64], [800, 300, 40, 30, 23, 17], False, 8),
        ([1, 2, 3, 4, 5], [100, 20, 0, 0, 0], False, 3),
        ([2, 3, 4, 5, 6], [30, 20, 15, 12, 10], False, 2),
        ([1, 2, 3, 4, 5, 6], [INF, 300, 40, 34, 29, 25], False, 3),
    ],
    ids=["plateau", "peak", "negative", "gapped", "zero", "no bend", "infinitely bad"],
)
def test_knee(k, scores, greater_is_better, expected):
    assert k[knee(k, scores, greater_is_better)] == expected
    assert k[knee(k, np.multiply(scores, 1e-12), greater_is_better)] == expected
    assert k[knee(k, np.add(scores, 1e4), greater_is_better)] == expected


@pytest.mark.parametrize(
    ("scores", "standard_errors", "expected"),
    [
        ([0.40, 0.70, 0.71, 0.55], None, 1),
        ([0.40, 0.60, 0.71, 0.55], None, 2),
        ([1000.40, 1000.60, 1000.71, 1000.55], None, 2),
        ([-900.0, 0.60, 0.71, 0.55], None, 2),
        ([-INF, 0.70, 0.71, 0.55], None, 1),
        ([0.40, 0.60, 0.71, 0.55], [0, 0, 0.12, 0], 1),
        ([0.40, 0.70, 0.71, 0.55], [1, 1, 0.001, 1], 2),
        ([0.40, 0.70, 0.71, 0.55], [NAN] * 4, 1),
    ],
)
def test_parsimonious(scores, standard_errors, expected):
    k = [2, 3, 5, 9]
    assert parsimonious(k, scores, True, standard_errors) == expected
    assert parsimonious(k, np.negative(scores), False, standard_errors) == expected


@both_rules
@pytest.mark.parametrize(
    ("k", "scores", "expected"),
    [
        ([4], [1.0], 0),
        ([2, 3], [1.0, 2.0], 1),
        ([5, 3, 4, 6], [7.0] * 4, 1),
        ([2, 3, 4, 5], [1.0, INF, 2.0, INF], 1),
        ([2, 3, 4], [-INF] * 3, 0),
        ([2, 3, 4, 5], [NAN, 3.0, 3.0, NAN], 1),
        ([6, 3, 2, 3, 4, 5], [9.03, 5.0, 1.0, 9.0, 9.01, 9.02], 3),
    ],
    ids=["one point", "two points", "flat", "perfect", "hopeless", "nan", "shuffled, repeated"],
)
def test_degenerate_curves(rule, k, scores, expected):
    assert rule(k, scores, True) == expected


@both_rules
def test_curves_without_a_choice_are_refused(rule):
    with pytest.raises(ValueError, match="no candidate has a score"):
        rule([2, 3], [NAN, NAN], True)
    with pytest.raises(ValueError, match="equally long"):
        rule([2, 3], [1.0], True)


def elbow(X, scoring="wcss", **options):
    return ClusterCountSearch(scoring=scoring, random_state=0, **options).fit(X).best_k_


@pytest.mark.parametrize("scoring", ["wcss", "ball_hall"])
@pytest.mark.parametrize(("true_k", "columns"), [(10, 2), (12, 4), (20, 2), (20, 30), (35, 6)])
def test_more_clusters_than_were_tried(true_k, columns, scoring):
    X, _ = make_blobs(60 * true_k, columns, centers=true_k, center_box=(-60, 60), random_state=7)
    with pytest.warns(UserWarning, match="extending k_values") as caught:
        assert elbow(X, scoring) == 10
    assert len(caught) == 1


@pytest.mark.parametrize("shape", [(80, 2), (2000, 2), (150, 4), (3000, 8), (120, 40)])
@pytest.mark.parametrize("draw", ["random", "normal"])
def test_a_cloud_has_no_knee(draw, shape):
    with pytest.warns(UserWarning, match="no knee"):
        assert elbow(getattr(np.random.default_rng(7), draw)(size=shape)) == 2


@pytest.mark.parametrize("true_k", [2, 3, 6, 9])
def test_a_real_knee_raises_no_doubt(true_k):
    assert elbow(make_blobs(600, 6, centers=true_k, random_state=7)[0]) == true_k


def test_any_score_without_a_knee_says_so():
    X, _ = make_blobs(100, random_state=0)
    with pytest.warns(UserWarning, match="no knee"):
        assert elbow(X, lambda estimator, X: estimator.n_clusters, select="knee") == 2
