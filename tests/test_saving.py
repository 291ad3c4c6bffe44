"""Pickles: what they hold, and that those of every earlier format still open."""

import copy
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from releases import FORMAT_1, FORMAT_2, run_in_release
from saved_cases import CASES, CRITERIA, NEW_ROWS, X, fit_and_observe
from sklearn.base import clone
from sklearn.cluster import KMeans

import skclusterval as scv

pytestmark = [
    pytest.mark.xdist_group("saving"),
    pytest.mark.filterwarnings("ignore:The best k", "ignore:.* strays?, at position"),
]
TESTS = Path(__file__).parent
SCRIPT = TESTS / "saved_cases.py"


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    return run_in_release(FORMAT_1, SCRIPT, tmp_path_factory.mktemp("format_1"))


def assert_whole(search, rows, expected):
    assert_array_equal(np.asarray(search.labels_), expected["labels"])
    assert_array_equal(np.asarray(search.candidate_labels_), expected["candidate_labels"])
    assert search.best_k_ == expected["best_k"]
    for name, column in expected["scores"].items():
        assert_array_equal(search.results_[name], column)
    if "predicted" in expected:
        assert_array_equal(np.asarray(search.predict(expected["new_rows"])), expected["predicted"])
    report = search.report(rows)
    assert_allclose(report.overall["silhouette"], expected["silhouette"])
    assert report.search.preferred_k.keys() >= expected["preferred_k"].keys()
    assert "not the rows" not in str(report)


@pytest.mark.parametrize("commit", ["8b9c5a5", FORMAT_2])
def test_searches_of_format_2_open_whole(commit, tmp_path):
    folder = run_in_release(commit, SCRIPT, tmp_path)
    for name, make in CASES.items():
        search, expected = joblib.load(folder / f"{name}.joblib")
        assert_whole(search, make()[1], expected)


@pytest.mark.parametrize("load", [joblib.load, lambda path: pickle.loads(path.read_bytes())])
@pytest.mark.parametrize("name", CASES)
def test_searches_of_format_1_open_whole(format_1, name, load):
    search, expected = load(format_1 / f"{name}.{'joblib' if load is joblib.load else 'pickle'}")
    rows = CASES[name]()[1]
    assert_whole(search, rows, expected)
    assert_whole(pickle.loads(pickle.dumps(search)), rows, expected)
    assert search.strays_.tolist() == []
    assert not search.results_["stray_fraction"].any()
    assert search.alternatives_[0] == search.best_index_


def test_a_search_of_format_1_knows_other_rows_and_can_be_fitted_again(format_1):
    search, _ = joblib.load(format_1 / "default.joblib")
    assert "not the rows" in str(search.report(X[::-1]))
    assert search.score(X) == pytest.approx(-search.best_score_)
    assert clone(search).fit(X).best_k_ == search.best_k_


def test_scorers_and_criteria_of_format_1_open(format_1):
    *criteria, scorer, splitter, unfitted = pickle.loads((format_1 / "small.pickle").read_bytes())
    assert [repr(each) for each in criteria] == [repr(each) for each in CRITERIA]
    model = KMeans(3, random_state=0).fit(X)
    assert scorer(model, X) == -scv.davies_bouldin_score(X, model.labels_, q=2)
    assert splitter.get_n_splits() == 1
    assert unfitted.fit(X).best_k_ == 3


def test_format_1_opens_before_the_package_is_imported(format_1):
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    path = format_1 / "bare_winner.pickle"
    subprocess.run([sys.executable, "-c", script, path], cwd=TESTS.parent, check=True)


def names_in(pickled):
    return [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)]


@pytest.mark.parametrize("name", CASES)
def test_a_new_pickle_is_public_classes_and_plain_data(name):
    search, expected = fit_and_observe(name)
    pickled = pickle.dumps(search)
    assert [text for text in names_in(pickled) if text.startswith("skclusterval.")] == []
    assert_whole(pickle.loads(pickled), CASES[name]()[1], expected)


@pytest.mark.parametrize("thing", [scv.ClusterCountSearch(), scv.get_scorer("dunn"), *CRITERIA])
def test_a_newer_format_is_refused(thing):
    with pytest.raises(ValueError, match="format 99 by a newer skclusterval"):
        copy.copy(thing).__setstate__(thing.__getstate__() | {"_format": 99})


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, da.from_array])
def test_a_saved_search_holds_none_of_the_rows(convert):
    rows = np.random.default_rng(0).normal(size=(20_000, 1)) + np.arange(20_000)[:, None] % 2 * 9
    search = scv.ClusterCountSearch(k_values=[2], random_state=0).fit(convert(rows))
    for thing in (search, search.best_estimator_, copy.copy(search), copy.deepcopy(search)):
        pickled = pickle.dumps(thing)
        assert not any(value.tobytes() in pickled for value in rows[:50, 0])
        assert len(pickled) < rows.nbytes * 1.2  # its labels take 9 bytes a row
    assert len(search.record_.content_hash.get("sums", ())) <= 5


def test_a_copy_is_a_search_of_its_own():
    search = scv.ClusterCountSearch(random_state=0).fit(da.from_array(X))
    twin = copy.copy(search).fit(NEW_ROWS)
    assert (len(search.labels_), len(twin.labels_)) == (len(X), len(NEW_ROWS))


@pytest.mark.parametrize("name", ["default", "kmeans"])
def test_an_old_search_says_what_needs_a_new_fit(format_1, name):
    search, _ = joblib.load(format_1 / f"{name}.joblib")
    for method in (search.score_samples, search.predict_proba):
        with pytest.raises(ValueError, match="need a new fit"):
            method(X)
    assert search.choose(X, k=4).best_k_ == 4
