"""Gower's distance against the gower package, and the silhouette of a precomputed matrix."""

from collections.abc import Iterator
from functools import partial

import gower
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.datasets import make_blobs
from timing import duration, print_table, ratio, side_by_side

import skclusterval as scv


def mixed_table(n_rows: int, n_numbers: int, n_categories: int, missing: float) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.lognormal(size=(n_rows, n_numbers))).add_prefix("number")
    words = rng.choice(list("abcdef"), (n_rows, n_categories))
    # The gower package cannot read pandas' own string type.
    table = numbers.join(pd.DataFrame(words, dtype=object).add_prefix("category"))
    return table.mask(rng.random(table.shape) < missing)


def compare(what: str, theirs: partial, ours: partial) -> list[str]:
    their_time, our_time = side_by_side(theirs, ours, budget=2)
    return [what, duration(their_time), duration(our_time), ratio(their_time, our_time)]


def gower_rows() -> Iterator[list[str]]:
    for shape in [(300, 5, 5, 0), (3000, 5, 5, 0), (3000, 5, 5, 0.05), (3000, 10, 0, 0)]:
        table = mixed_table(*shape)
        what = "{:,} rows, {} numbers, {} categories, {:.0%} missing".format(*shape)
        yield compare(what, partial(gower.gower_matrix, table), partial(scv.gower_distances, table))


def precomputed_rows() -> Iterator[list[str]]:
    for n_rows, k, dtype in [
        (2000, 8, "f8"),
        (10_000, 8, "f8"),
        (10_000, 8, "f4"),
        (10_000, 200, "f8"),
    ]:
        X, labels = make_blobs(n_rows, 10, centers=k, random_state=0)
        distances = metrics.pairwise_distances(X.astype(dtype))
        theirs, ours = (
            partial(module.silhouette_score, distances, labels, metric="precomputed")
            for module in (metrics, scv)
        )
        yield compare(f"{n_rows:,} rows, k = {k}, {distances.dtype}", theirs, ours)


if __name__ == "__main__":
    print_table(["Gower's matrix", "gower", "ours", "ratio"], gower_rows())
    print_table(["precomputed silhouette", "scikit-learn", "ours", "ratio"], precomputed_rows())
