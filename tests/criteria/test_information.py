"""BIC and AIC, where components can collapse onto the values of a discrete column."""

import numpy as np
import pytest
from cases import close
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from skclusterval import ClusterCountSearch


def groups(k, seed):
    rng, truth = np.random.default_rng(seed), np.arange(600) % k
    return rng.normal(size=(600, 2)) + 8 * np.eye(k, 2)[truth], truth, rng


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("covariance_type", ["full", "diag"])
@pytest.mark.parametrize("n_counts", [1, 4])
def test_a_fit_that_collapses_onto_counts_does_not_win(n_counts, covariance_type, seed):
    X, truth, rng = groups(2, seed)
    X = np.c_[X, rng.binomial(n_counts, 0.3, 600)]
    mixture = GaussianMixture(covariance_type=covariance_type)
    search = ClusterCountSearch(mixture, scoring="bic", random_state=0).fit(X)
    assert adjusted_rand_score(truth, search.labels_) == 1
    assert search.best_score_ == close(search.best_estimator_.bic(X))


@pytest.mark.parametrize("scoring", ["bic", "aic"])
def test_true_clusters_may_each_have_one_value_of_a_flag(scoring):
    X, truth, _ = groups(3, 0)
    search = ClusterCountSearch(GaussianMixture(), scoring=scoring, random_state=0)
    assert search.fit(np.c_[X, truth == 0]).best_k_ == 3
    assert search.score(np.c_[X, truth == 0]) == close(-search.best_score_)


def test_a_collapsed_fit_has_its_reason():
    X, _, rng = groups(2, 0)
    search = ClusterCountSearch(GaussianMixture(), k_values=[2, 6], scoring="bic", random_state=0)
    assert "collapsed" in search.fit(np.c_[X, rng.poisson(0.7, 600)]).results_["error"][1]


def test_those_who_spend_nothing_are_a_cluster():
    spend = np.r_[np.zeros(200), np.random.default_rng(0).normal(10, 1, 200)][:, None]
    search = ClusterCountSearch(
        GaussianMixture(), k_values=[1, 2, 3], scoring="bic", random_state=0
    )
    assert search.fit(spend).best_k_ == 2
