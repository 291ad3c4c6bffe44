"""A line for each k."""

import numpy as np
import pandas as pd
import pytest
from cases import close
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterSearch, TableEncoder

X, Y = make_blobs([150, 100, 50], centers=[[0, 0], [0, 10], [10, 0]], random_state=0)
TABLE = pd.DataFrame(X, columns=["age", "spend"])


@pytest.mark.parametrize("estimator", [None, KMeans(n_init=3)])
def test_each_column(estimator):
    search = ClusterCountSearch(
        estimator, preprocessor=TableEncoder(), k_values=range(1, 6), random_state=0
    ).fit(TABLE)
    comparison = search.compare(TABLE, outcomes={"churn <b>": Y == 2})
    table = pd.DataFrame(comparison).set_index("k")
    assert table.index.tolist() == [2, 3, 4, 5]
    assert table.score.tolist() == search.results_["davies_bouldin"][table["index"]].tolist()
    assert table.wins.tolist() == [0, 1, 0, 0]
    assert table.smallest_share[3] == close(1 / 6)
    assert table.stability[3] == 1
    assert table.stability[5] < 0.95
    assert (table.verdict == "clear").tolist() == [True, True, False, False]
    assert table.loc[3, ["churn <b> min", "churn <b> max"]].tolist() == [0, 1]
    assert "100%" in str(comparison).splitlines()[3]
    assert "churn &lt;b&gt;" in comparison._repr_html_()
    assert search.choose(TABLE, index=table["index"][4]).best_k_ == 4


@pytest.mark.filterwarnings("ignore:The best k")
def test_wins_are_shared_where_there_are_no_clusters():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    search = ClusterCountSearch(random_state=0).fit(rows)
    table = search.compare(rows)
    assert table["wins"].sum() == close(1)
    assert np.count_nonzero(table["wins"]) >= 3
    assert "clear" not in table["verdict"]
    assert np.array_equal(table["wins"], search.compare(rows)["wins"])


@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_the_portfolio_with_weights_and_a_stray(metric):
    rows, weights = np.vstack([X, [900, 900]]), 1 + np.arange(301) % 2
    rows = pairwise_distances(rows) if metric else rows
    with pytest.warns(UserWarning, match="stray"):
        search = ClusterSearch(k_values=[2, 3, 4], metric=metric, random_state=0).fit(
            rows, sample_weight=weights
        )
    table = search.compare(rows, sample_weight=weights)
    assert table["k"].tolist() == [2, 3, 4]
    assert table["wins"].argmax() == 1
    assert table["stability"][1] == 1


def test_what_it_needs_is_named():
    with pytest.raises(ValueError, match="the rows that the search was fitted on"):
        ClusterCountSearch().fit(X).compare(X[::-1])
    with pytest.raises(ValueError, match="fitted with sample_weight"):
        ClusterCountSearch().fit(X, sample_weight=1 + Y).compare(X)
    with pytest.raises(ValueError, match="no clusterer that could be fitted"):
        scv.compare_labelings(X, [Y, Y > 0], scoring="dunn").compare(X)


def test_a_far_group_is_one_in_every_resample():
    rows = np.vstack([np.tile(X, (20, 1)), np.full((40, 2), -999)])
    table = ClusterCountSearch(k_values=iter([3, 4, 5]), random_state=0).fit(rows).compare(rows)
    assert (table["wins"][1], table["stability"][1]) == (1, 1)


def test_a_half_without_a_winner_counts_for_no_k():
    rows = make_blobs([100, 4], centers=[[0, 0], [7, 0]], random_state=3)[0]
    table = ClusterCountSearch(k_values=[2], random_state=0).fit(rows).compare(rows)
    assert 0 < table["wins"][0] < 1
