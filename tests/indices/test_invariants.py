"""Properties that every index in the registry has."""

import naive
import numpy as np
import pytest
from cases import NAMES, NAMES_AND_VARIANTS, blobs, close, function
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from skclusterval import evaluate, get_scorer_names
from skclusterval._indices.registry import INDICES

pytestmark = pytest.mark.parametrize("name", NAMES_AND_VARIANTS)
quick = settings(max_examples=10, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32 - 1)


@st.composite
def labelled_rows(draw):
    """Rows on a fine binary grid, so that shifting them or storing them in float32 is exact."""
    k = draw(st.integers(2, 5))
    shape = draw(st.integers(2 * k + 4, 40)), draw(st.integers(2, 6))
    X, labels = blobs(*shape, k, spread=draw(st.sampled_from([0.1, 2, 8])), seed=draw(seeds))
    if draw(st.booleans()):
        labels[0] = k  # a cluster of one row
    return np.round(X * 2**14) / 2**14, labels


def value(name, X, labels, **options):
    return evaluate(X, labels, name, **options)[name]


@quick
@given(labelled_rows())
def test_equals_the_definition(name, data):
    assert value(name, *data) == close(naive.index(name, *data))


@quick
@given(labelled_rows(), st.integers(-(2**36), 2**36))
def test_moving_changes_nothing(name, data, offset):
    X, labels = data
    assert value(name, X + offset, labels) == close(value(name, X, labels))


@quick
@given(labelled_rows(), st.floats(-120, 120))
def test_rescaling_follows_the_definition(name, data, exponent):
    (X, labels), factor = data, 10**exponent
    expected = value(name, X, labels)
    if name == "banfeld_raftery":
        expected += 2 * len(X) * np.log(factor)
    unit = factor**2 if name in ("wcss", "ball_hall", "pbm") else 1
    assert value(name, X * factor, labels) / unit == close(expected)


@quick
@given(labelled_rows(), seeds)
def test_order_names_and_storage_change_nothing(name, data, seed):
    (X, labels), rng = data, np.random.default_rng(seed)
    expected, order = close(value(name, X, labels)), rng.permutation(len(X))
    assert value(name, X[order], rng.permutation(list("abcdef"))[labels[order]]) == expected
    assert value(name, np.asfortranarray(X, np.float32), labels) == expected
    assert value(name, sparse.coo_array(X), labels) == expected


@quick
@given(labelled_rows(), seeds)
def test_integer_weights_are_repeated_rows(name, data, seed):
    X, labels = data
    weights = np.random.default_rng(seed).integers(1, 4, len(X))
    repeated = naive.index(name, X.repeat(weights, axis=0), labels.repeat(weights))
    if name == "banfeld_raftery" and np.bincount(labels).min() == 1:
        repeated = -np.inf  # the naive mean of repeated rows may round
    assert value(name, X, labels, sample_weight=weights) == close(repeated)


def test_zero_weights_are_absent_rows(name):
    X, labels = blobs()
    kept = (labels != 1) & (np.arange(60) % 7 > 0)
    expected = value(name, X[kept], labels[kept])
    X[~kept] = 1e30
    assert value(name, X, labels, sample_weight=kept) == close(expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("factor", [1e80, 1e290])
def test_huge_weights_follow_the_definition(name, factor, metric):
    """From 1e13 copies of each row on, more change an index only in proportion, if at all."""
    X, labels = blobs()
    weights = np.random.default_rng(0).uniform(1, 9, 60)
    expected = value(name, X, labels, sample_weight=weights * 1e13, metric=metric)
    if name in ("calinski_harabasz", "wcss", "banfeld_raftery"):
        expected *= factor / 1e13
    assert value(name, X, labels, sample_weight=weights * factor, metric=metric) == close(expected)


def test_one_overwhelming_row(name):
    """The index has reached its limit, or grows with the weight."""
    X, labels = blobs()
    grows = name in ("calinski_harabasz", "s_dbw", "banfeld_raftery")
    values = []
    for heavy in (1e10, 1e80):
        weights = np.where(np.arange(60) == 3, heavy, 1.5)
        scale = heavy**grows * (np.log(heavy) if name == "banfeld_raftery" else 1)
        values.append(value(name, X, labels, sample_weight=weights) / scale)
    assert values[1] == pytest.approx(values[0], rel=0.3 if "banfeld" in name else 1e-5, abs=1e-7)


@pytest.mark.parametrize(("heavy", "light"), [(1e200, 1), (1, 1e-200)])
def test_weights_too_uneven_to_compute_with_are_refused(name, heavy, light):
    with pytest.raises(ValueError, match="too uneven"):
        value(name, *blobs(), sample_weight=np.where(np.arange(60) == 3, heavy, light))


def test_weights_that_merely_vanish_are_taken(name):
    X, labels = blobs()
    slight, vanishing = (np.where(np.arange(60) % 7, 2, light) for light in (1e-30, 1e-200))
    expected = value(name, X, labels, sample_weight=slight)
    assert value(name, X, labels, sample_weight=vanishing) == close(expected)


def test_equal_proportions_are_no_weights(name):
    X, labels = blobs(49)
    labels[0] = 7
    assert value(name, X, labels, sample_weight=np.full(49, 1 / 49)) == value(name, X, labels)


@pytest.mark.parametrize("spread", [0.01, 3])
def test_noise_policies(name, spread):
    X, labels = blobs(spread=spread)
    clean = value(name, X, labels)
    X = np.vstack([X, blobs(20, seed=1)[0]])
    labels = np.concatenate([labels, np.arange(20) % 3 - 3])
    assert value(name, X, labels, noise="ignore") == close(clean)
    assert value(name, X, labels, noise="cluster") == close(value(name, X, labels + 3))

    sign = 1 if INDICES[name].greater_is_better else -1
    some, more = value(name, X[:70], labels[:70]), value(name, X, labels)
    assert sign * clean >= sign * some >= sign * more
    assert more == close(clean * 0.75 if sign * clean > 0 else clean / 0.75)


def test_inputs_are_left_alone(name):
    X, labels = blobs()
    weights = np.linspace(0, 1, 60)
    for array in (X, labels, weights):
        array.flags.writeable = False
    assert np.isfinite(value(name, X, labels, sample_weight=weights)) or name == "s_dbw"


def test_has_a_function_a_citation_and_a_scorer(name):
    index = INDICES[name]
    assert "References" in index.function.__doc__
    assert index.function(*blobs(), **index.variant_options) == value(name, *blobs())
    if name in NAMES:
        assert function(name) is index.function
        assert (name if index.greater_is_better else f"neg_{name}") in get_scorer_names()
