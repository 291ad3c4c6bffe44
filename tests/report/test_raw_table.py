"""Reports, displays and drift of a search that prepares a raw table itself."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

import skclusterval
from skclusterval import ClusterCountSearch, ClusterReport, TableEncoder, cluster_drift

X, LABELS = make_blobs(600, 3, centers=4, random_state=3)
TABLE = pd.DataFrame(X, columns=["age", "income", "visits"]).assign(
    id=np.arange(600), plan=np.take([*"abca"], LABELS)
)


@pytest.fixture(scope="module")
def models():
    inside = ClusterCountSearch(preprocessor=TableEncoder(), random_state=0)
    around = make_pipeline(TableEncoder(), ClusterCountSearch(random_state=0))
    return inside.fit(TABLE), around.fit(TABLE)


def test_the_report_is_that_of_a_pipeline(models):
    inside, around = (ClusterReport.from_estimator(each, TABLE) for each in models)
    assert inside.to_html() == around.to_html()
    assert "dropped id" in str(inside)


@pytest.mark.parametrize("kind", ["Cluster", "Clustergram", "Profile", "Rival", "Silhouette"])
def test_displays_are_those_of_a_pipeline(models, kind):
    draw = getattr(skclusterval, f"{kind}Display").from_estimator
    inside, around = (draw(each, TABLE, ax=Figure().subplots()).ax_ for each in models)
    assert (inside.get_title(), inside.get_ylim()) == (around.get_title(), around.get_ylim())


def test_drift_is_that_of_a_pipeline(models):
    new = TABLE.assign(age=TABLE.age + 9, id=TABLE.id + 600)
    inside, around = (cluster_drift(each, TABLE, new) for each in models)
    assert str(inside) == str(around)
    assert list(inside.columns) == ["age"]
    assert not cluster_drift(models[0], TABLE, new, ignore="age").drifted


@pytest.mark.filterwarnings("ignore:.*far")
def test_a_far_group_decides_neither_the_other_indices_nor_the_verdict():
    rows = np.r_[X, X[:12] / 10 + 1e6]
    report = ClusterCountSearch(random_state=0).fit(rows).report(rows)
    plain = ClusterCountSearch(random_state=0).fit(X).report(X)
    assert report.verdict == plain.verdict
    assert report.search.preferred_k["silhouette"] == plain.search.preferred_k["silhouette"] + 1
    assert "12 rows lie far from the rest" in " ".join(report.remarks)
