"""A user's own way to score: a subclass of Criterion, or a function of the rows and labels."""

import pickle

import numpy as np
import pytest
from cases import close
from sklearn.datasets import make_blobs
from sklearn.metrics import davies_bouldin_score, silhouette_score

from skclusterval import ClusterCountSearch, Criterion

X, Y = make_blobs(200, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)


class FinestGoodEnough(Criterion):
    name = "overlap"
    greater_is_better = False

    def __init__(self, limit=0.8):
        self.limit = limit

    def score(self, X, labels):
        return davies_bouldin_score(X, labels)

    def choose(self, k, scores):
        return np.flatnonzero(scores < self.limit)[-1]


def test_a_subclass_scores_and_chooses():
    search = ClusterCountSearch(scoring=FinestGoodEnough(), random_state=0).fit(X)
    scores = np.array([davies_bouldin_score(X, labels) for labels in search.candidate_labels_])
    assert search.results_["overlap"] == close(scores)
    assert search.best_k_ == 2 + np.flatnonzero(scores < 0.8)[-1] > 4
    search = pickle.loads(pickle.dumps(search))
    assert search.score(X) == close(-search.best_score_)
    assert search.set_params(scoring__limit=0.3).fit(X).best_k_ == 4


def test_it_is_spared_the_strays_and_pays_for_them():
    with pytest.warns(UserWarning, match="1 row is a stray"):
        search = ClusterCountSearch(scoring=FinestGoodEnough(0.3)).fit(np.vstack([X, [1e6, 0]]))
    assert search.best_score_ == close(davies_bouldin_score(X, Y) * 201 / 200)


def test_mistakes_in_a_subclass_are_named():
    with pytest.raises(ValueError, match=r"needs a method score\(X, labels\)"):
        ClusterCountSearch(scoring=Criterion()).fit(X)

    class GivesTheK(FinestGoodEnough):
        def choose(self, k, scores):
            return k[-1]

    with pytest.raises(ValueError, match="must return a position"):
        ClusterCountSearch(scoring=GivesTheK()).fit(X)


@pytest.mark.parametrize(
    "function",
    [
        lambda X, labels: silhouette_score(X, labels),
        lambda rows, labels: silhouette_score(rows, labels),
    ],
)
def test_a_function_of_rows_and_labels(function):
    assert ClusterCountSearch(scoring=function).fit(X).best_score_ == close(silhouette_score(X, Y))


def test_a_function_whose_names_do_not_tell():
    with pytest.raises(ValueError, match="make_cluster_scorer"):
        ClusterCountSearch(scoring=lambda a, b: silhouette_score(a, b)).fit(X)
