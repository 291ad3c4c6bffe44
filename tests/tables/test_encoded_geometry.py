"""Neither a stray category nor the gaps make segments, and like data gets a like shape."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from skclusterval import ClusterCountSearch, TableEncoder


def agreement(table, truth):
    search = ClusterCountSearch(random_state=0).fit(TableEncoder().fit_transform(table))
    return adjusted_rand_score(truth, search.labels_)


def weights_of(table):
    return [column["weight"] for column in TableEncoder().fit(table).columns_.values()]


@pytest.mark.parametrize(("n_rows", "seed"), [(100, 5), (100, 8), (200, 57), (2000, 11)])
@pytest.mark.parametrize("regions", [["north", "east", "south", "west"], [1, 2, 3]])
def test_unrelated_categories_make_no_segments(n_rows, seed, regions):
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=n_rows)
    centres = np.array([(25, 20), (25, 80), (55, 50), (87, 18), (87, 82)])
    table = pd.DataFrame(rng.normal(centres[truth], 7), columns=["income", "score"]).assign(
        sex=rng.choice(["f", "m"], n_rows), region=rng.choice(regions, n_rows)
    )
    weights = weights_of(table)
    assert min(weights[:2]) > (0.99 if n_rows > 100 else 0.5)  # few rows prove less
    assert_allclose(weights[2:], 0.02)
    assert agreement(table, truth) > 0.96


def test_all_columns_count_if_none_are_related():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=500), "b": rng.choice(["x", "y"], 500)})
    assert_allclose(weights_of(table), 0.5, atol=0.02)


@pytest.fixture
def with_gaps():
    rng = np.random.default_rng(11)
    truth = rng.integers(2, size=600)
    table = rng.normal(4 * truth[:, None], size=(600, 6))
    table[rng.random(600) < 0.3, 1:] = np.nan
    return table, truth


def test_rows_with_gaps_join_their_group(with_gaps):
    assert agreement(*with_gaps) > 0.95


def test_gaps_are_filled_alike_in_any_batch_and_order(with_gaps):
    table, _ = with_gaps
    encoder = TableEncoder().fit(table)
    encoded = encoder.transform(table)
    assert_allclose(np.vstack([encoder.transform(row[None]) for row in table[:20]]), encoded[:20])
    assert_allclose(TableEncoder().fit(table[::-1]).transform(table), encoded, atol=1e-9)


def test_gaps_follow_a_dependence_that_is_no_line():
    rng = np.random.default_rng(0)
    table = rng.normal(np.array([(-8, 8), (0, 0), (8, 8)])[rng.integers(3, size=600)])
    encoder = TableEncoder().fit(table)
    filled = encoder.transform([[-8, None], [0, None], [8, None]])
    assert_allclose(filled, encoder.transform([[-8, 8], [0, 0], [8, 8]]), atol=0.15)


def test_the_pickle_does_not_grow_with_the_rows():
    table = np.random.default_rng(0).normal(size=(20_000, 4))
    assert len(pickle.dumps(TableEncoder().fit(table))) < 4_000


@pytest.mark.parametrize("n_rows", [100, 2000])
def test_a_long_tail_is_shortened_in_every_draw(n_rows):
    for seed in range(100, 130):
        values = np.random.default_rng(seed).lognormal(0, 2, (n_rows, 1))
        assert stats.skew(TableEncoder().fit_transform(values)) < 1


def test_the_shape_changes_gradually_with_the_data():
    scores = np.random.default_rng(1).normal(size=(200, 1))
    shapes = [TableEncoder().fit_transform(np.exp(t * scores)) for t in np.arange(0.1, 2, 0.02)]
    assert abs(np.diff(shapes, axis=0)).max() < 0.3
