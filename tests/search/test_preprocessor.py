"""A search with a preprocessor takes the raw table everywhere."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from cases import close
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, QuantileTransformer, StandardScaler

import skclusterval as scv
from skclusterval import ClusterCountSearch, ClusterSearch, TableEncoder

X, Y = make_blobs(300, centers=[[0, 0], [0, 10], [10, 0]], random_state=0)
NUMBERS = pd.DataFrame(X * [1, 300] + [40, 5000], columns=["age", "spend"])
TABLE = NUMBERS.assign(plan=np.array(["basic", "plus", "gold"])[Y])


@pytest.mark.parametrize(
    "make",
    [
        ClusterCountSearch,
        ClusterSearch,
        lambda **options: ClusterCountSearch(make_pipeline(PCA(2), KMeans()), **options),
    ],
)
def test_it_does_what_a_pipeline_around_the_search_does(make):
    encoder = TableEncoder()
    search = pickle.loads(pickle.dumps(make(preprocessor=encoder, random_state=0).fit(TABLE)))
    model = make_pipeline(TableEncoder(), make(random_state=0)).fit(TABLE)
    assert not hasattr(encoder, "columns_")
    assert list(search.preprocessor_.columns_) == list(search.feature_names_in_) == list(TABLE)
    assert_array_equal(search.candidate_labels_, model[-1].candidate_labels_)
    assert_array_equal(search.predict(TABLE[:9]), model.predict(TABLE[:9]))
    assert search.score(TABLE) == close(model.score(TABLE))
    assert str(search.report(TABLE)) == str(scv.ClusterReport.from_estimator(model, TABLE))
    chosen = search.choose(TABLE, k=5)
    assert_array_equal(chosen.predict(TABLE), search.candidate_labels_[chosen.best_index_])


def test_everything_after_the_search_takes_the_raw_table():
    search = ClusterCountSearch(preprocessor=TableEncoder(), random_state=0).fit(TABLE)
    assert "plan = gold" in str(search.report(TABLE))
    assert_allclose(search.transform(TABLE).argmin(axis=1), search.labels_)
    assert scv.cluster_stability(search, TABLE, n_resamples=2).jaccard.min() == 1
    assert scv.get_scorer("neg_davies_bouldin")(search, TABLE) == close(-search.best_score_)
    assert scv.cluster_drift(search, TABLE, TABLE.assign(age=TABLE.age + 30)).drifted
    for kind in ("Cluster", "Clustergram", "Profile", "Rival", "Silhouette"):
        assert getattr(scv, f"{kind}Display").from_estimator(search, TABLE).figure_.axes
    pyplot.close("all")


def test_any_transformer():
    documents = ["cats purr softly", "dogs bark loudly", "cats purr", "dogs bark"] * 10
    search = ClusterCountSearch(preprocessor=TfidfVectorizer(), k_values=[2]).fit(documents)
    assert search.predict(["cats"])[0] == search.labels_[0] != search.labels_[1]
    steps = make_pipeline(StandardScaler(), PCA(2))
    search = ClusterCountSearch(preprocessor=steps).fit(NUMBERS)
    assert (search.best_k_, search.preprocessor_[-1].n_components_) == (3, 2)
    frozen = FrozenEstimator(scaler := StandardScaler().fit(NUMBERS[:50]))
    assert ClusterCountSearch(preprocessor=frozen).fit(NUMBERS).preprocessor_.mean_ is scaler.mean_
    with pytest.raises(TypeError, match="must be a transformer"):
        ClusterCountSearch(preprocessor=TableEncoder).fit(TABLE)


@pytest.mark.parametrize("routing", [False, True])
def test_it_gets_the_weights(routing):
    weights = 1 + 4 * Y
    with sklearn.config_context(enable_metadata_routing=routing):
        search = ClusterCountSearch(preprocessor=StandardScaler()).fit(X, sample_weight=weights)
    assert_allclose(search.preprocessor_.mean_, np.average(X, axis=0, weights=weights))


def test_it_can_be_tuned_and_gives_named_columns():
    search = ClusterCountSearch(preprocessor=StandardScaler(), k_values=[2, 3, 4])
    grid = GridSearchCV(search, {"preprocessor__with_std": [False, True]}, cv=2).fit(NUMBERS)
    distances = grid.best_estimator_.set_output(transform="pandas").transform(NUMBERS[5:])
    assert list(distances) == [f"kmeans{i}" for i in range(grid.best_estimator_.best_k_)]
    assert distances.index[0] == 5


@pytest.mark.parametrize(
    ("step", "rows"),
    [
        (StandardScaler(), NUMBERS),
        (StandardScaler(), NUMBERS[:100]),
        (StandardScaler().set_output(transform="pandas"), NUMBERS),
        (PowerTransformer().set_output(transform="pandas"), pd.DataFrame(X + 4)),
        (StandardScaler(), X - X.mean(axis=0)),
        (QuantileTransformer(n_quantiles=50), NUMBERS.to_numpy()),
    ],
)
def test_a_search_in_a_pipeline_refuses_the_raw_table(step, rows):
    model = make_pipeline(step, ClusterCountSearch(k_values=[3])).fit(rows)
    for use in (model[-1].report, lambda X: scv.ClusterDisplay.from_estimator(model[-1], X)):
        with pytest.raises(ValueError, match=r"pipeline\[:-1\].transform\(X\).*preprocessor="):
            use(rows)
    with pytest.raises(ValueError, match="preprocessor="):
        model[-1].choose(rows, k=3)
    assert len(model[-1].report(model[:-1].transform(rows)).clusters["cluster"]) == 3


@pytest.mark.parametrize("seed", range(5))
def test_new_rows_of_the_same_kind_are_not_refused(seed):
    search = ClusterCountSearch().fit(X)
    rows, truth = make_blobs(300, centers=[[0, 0], [0, 10], [10, 0]], random_state=seed + 1)
    rows[0] = 10.0 ** (3 * seed)
    for new in (rows, rows[truth > 0]):
        assert "not the rows" in str(search.report(new))


def test_a_running_number_behind_a_scaler_is_named():
    with pytest.warns(UserWarning, match="running numbers or IDs, 'customer'"):
        ClusterCountSearch(preprocessor=StandardScaler(), k_values=[3]).fit(
            NUMBERS.assign(customer=range(300))
        )


def test_a_search_behind_pca_refuses_the_raw_array_though_it_is_centred():
    rows = X - X.mean(axis=0)
    model = make_pipeline(PCA(), ClusterCountSearch(k_values=[3])).fit(rows)
    with pytest.raises(ValueError, match="other units"):
        model[-1].report(rows)
