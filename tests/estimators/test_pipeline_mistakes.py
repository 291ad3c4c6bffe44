"""What a Pipeline's first step would hide from the search's checks."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import skclusterval as scv

X, _ = make_blobs(200, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
FRAME = pd.DataFrame(X, columns=["a", "b"])
KMEANS = KMeans(4, random_state=0)


def test_scalers_that_are_compared_on_one_wide_column():
    grid = {"standardscaler": [StandardScaler(), MinMaxScaler()]}
    search = scv.ClusterSearch(make_pipeline(StandardScaler(), KMEANS), grid, scoring="silhouette")
    with pytest.warns(UserWarning, match="differ in their first step"):
        search.fit(load_wine().data)
    assert search.set_params(score_on="input").fit(load_wine().data).best_k_ == 4


def test_candidates_that_share_no_step_of_rows_that_cannot_be_scored():
    grid = {"simpleimputer__strategy": ["mean", "median"]}
    search = scv.ClusterSearch(make_pipeline(SimpleImputer(), KMEANS), grid)
    with pytest.raises(ValueError, match=r"differ in their first step.*NaN"):
        search.fit(np.vstack([X, [np.nan, 1]]))


@pytest.mark.parametrize("step", [StandardScaler(), PCA(2)])
def test_a_running_number_behind_a_step(step):
    search = scv.ClusterCountSearch(make_pipeline(step, KMEANS), k_values=[4])
    with pytest.warns(UserWarning, match="running numbers or IDs, 'c'"):
        search.fit(FRAME.assign(c=np.arange(200)))


def test_a_running_number_that_a_step_drops():
    steps = make_pipeline(FunctionTransformer(lambda frame: frame[["a", "b"]]), KMEANS)
    assert scv.ClusterCountSearch(steps).fit(FRAME.assign(c=np.arange(200))).best_k_ == 4


def test_weights_in_another_order():
    rows, weights = FRAME.sort_values("a"), pd.Series(np.arange(200.0))
    steps = make_pipeline(StandardScaler(), KMEANS).fit(rows)
    for call in [
        scv.ClusterCountSearch(steps).fit(rows).score,
        partial(scv.get_scorer("silhouette"), steps),
        partial(scv.cluster_stability, steps),
    ]:
        with pytest.raises(ValueError, match="in another order"):
            call(rows, sample_weight=weights)


def test_an_alias_that_the_pipeline_resolves():
    with sklearn.config_context(enable_metadata_routing=True):
        search = scv.ClusterCountSearch().set_fit_request(sample_weight="w")
        make_pipeline(FunctionTransformer(), search).fit(X, w=np.arange(200) % 3)
    assert search.record_.is_weighted


def test_a_step_that_cannot_be_pickled_is_still_shared():
    step = FunctionTransformer(partial(lambda rows, by: rows * by, by=2))
    search = scv.ClusterCountSearch(make_pipeline(step, KMEANS)).fit(X)
    assert (search.best_k_, search.record_.scored_on) == (4, "functiontransformer")
