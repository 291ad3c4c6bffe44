"""What format 2 saved still reads tables as it did."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from releases import FORMAT_2, run_in_release
from sklearn import clone

from skclusterval._data.content_hash import matches

pytestmark = pytest.mark.xdist_group("saved readings")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    script = Path(__file__).with_name("write_format_2.py")
    folder = run_in_release(FORMAT_2, script, tmp_path_factory.mktemp("format_2"))
    return pickle.loads((folder / "saved.pickle").read_bytes())


def test_an_encoder_gives_its_old_output(saved):
    encoder, output, names = saved["encoder"]
    for each in (encoder, pickle.loads(pickle.dumps(encoder))):
        assert_allclose(each.transform(saved["tables"][1]), output, rtol=0, atol=1e-14)
        assert_array_equal(each.get_feature_names_out(), names)
    assert clone(encoder).kinds is None


def test_gower_models_give_their_old_labels(saved):
    for model, labels in saved["models"]:
        assert_array_equal(model.predict(saved["tables"][1].drop(columns="month")), labels)


def test_a_hash_still_matches_its_table(saved):
    assert matches(saved["hash"], saved["tables"][0])
