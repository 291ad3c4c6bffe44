"""scikit-learn's estimator checks, with no expected failures."""

import inspect

import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.utils import estimator_checks

import skclusterval
from skclusterval import ClusterCountSearch, ClusterSearch, TableEncoder

pytestmark = pytest.mark.filterwarnings(
    "ignore:The best k", "ignore:.* strays?, at position", "ignore:Number of distinct clusters"
)

PUBLIC = [getattr(skclusterval, name) for name in skclusterval.__all__]
CHECKS = estimator_checks.parametrize_with_checks(
    [
        ClusterCountSearch(),
        ClusterCountSearch(KMeans()),
        ClusterCountSearch(AgglomerativeClustering()),
        ClusterCountSearch(GaussianMixture()),
        ClusterSearch(KMeans(), {"n_clusters": [2, 3]}),
        ClusterCountSearch(preprocessor=TableEncoder()),
        *(kind() for kind in PUBLIC if hasattr(kind, "fit") and kind is not ClusterCountSearch),
    ]
)


@CHECKS
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore:X has feature names"
)
@pytest.mark.parametrize("estimator", [None, KMeans()])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_data_frame_checks(estimator, check):
    check("ClusterCountSearch", ClusterCountSearch(estimator))


@pytest.mark.parametrize("thing", PUBLIC)
def test_the_source_of_every_public_name_can_be_shown(thing):
    assert f" {thing.__name__}" in inspect.getsource(thing)
