"""The gap search: its speed against the plain loop, and how often it is right.

Run `python examples/benchmarks/gap.py speed` or `... rates`; with neither, both run.
"""

import sys
import warnings
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.preprocessing import scale
from timing import duration, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch, GapStatistic

K_VALUES = range(1, 11)
N_REFERENCES = 20
COLUMNS = range(2, 11)


def plain_loop(X):
    """The gap curve as people write it, with the cheapest reference."""

    def log_inertias(rows):
        return np.log([KMeans(k, n_init=10, random_state=0).fit(rows).inertia_ for k in K_VALUES])

    rng = np.random.default_rng(0)
    boxes = (rng.uniform(X.min(axis=0), X.max(axis=0), X.shape) for _ in range(N_REFERENCES))
    return np.mean([log_inertias(box) for box in boxes], axis=0) - log_inertias(X)


def best_k(X, seed=0, **options):
    scoring = GapStatistic(N_REFERENCES, **options)
    search = ClusterCountSearch(k_values=K_VALUES, scoring=scoring, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # k = 10 may win
        return search.fit(X).best_k_


def speeds():
    for name, X in {
        "wine": scale(load_wine().data),
        "blobs": make_blobs(1000, 2, centers=4, random_state=0)[0],
        "digits": load_digits().data,
        "more blobs": make_blobs(5000, 10, centers=5, random_state=0)[0],
    }.items():
        theirs, ours = side_by_side(partial(plain_loop, X), partial(best_k, X))
        shape = "{:,} x {}".format(*X.shape)
        yield name, shape, duration(theirs), duration(ours), ratio(theirs, ours)


def blobs(centres, rng, shape):
    """Unit blobs whose centres differ in the first two columns only."""
    X = rng.normal(size=shape)
    X[:, :2] += np.array(centres)[np.arange(len(X)) % len(centres)]
    return X


def grid(across, up, step):
    return partial(blobs, step * np.array(list(np.ndindex(across, up))))


def mixed(rng, X):
    return X @ rng.normal(size=(X.shape[1], X.shape[1]))


def with_common_factor(rng, shape):
    return (rng.normal(size=shape) + rng.normal(size=(shape[0], 1))) / np.sqrt(2)


KINDS = {
    "uniform": (1, lambda rng, shape: rng.uniform(size=shape)),
    "Gaussian": (1, lambda rng, shape: rng.normal(size=shape)),
    "correlated Gaussian": (1, lambda rng, shape: mixed(rng, rng.normal(size=shape))),
    "log-normal": (1, lambda rng, shape: rng.lognormal(size=shape)),
    "correlated log-normal": (1, lambda rng, shape: np.exp(with_common_factor(rng, shape))),
    "sheared uniform": (1, lambda rng, shape: mixed(rng, rng.uniform(size=shape))),
    "2 x 2 grid, 6 sd apart": (4, grid(2, 2, step=6)),
    "3 x 2 grid, 6 sd apart": (6, grid(3, 2, step=6)),
    "3 along a column, 6 sd apart": (3, grid(3, 1, step=6)),
    "3 along a column, 4 sd apart": (3, grid(3, 1, step=4)),
}
SETTINGS = {  # rows, draws for each number of columns, options
    "default, 100 rows": (100, 5, {}),
    "default, 500 rows": (500, 5, {}),
    "default, 5,000 rows": (5000, 2, {}),
    "box, 500 rows": (500, 2, {"reference": "box", "rule": "Tibs2001SEmax"}),
    "PCA, 500 rows": (500, 2, {"reference": "pca", "rule": "Tibs2001SEmax"}),
}


def count_right(true_k, generate, n_rows, n_draws, options):
    def answer(n_columns, draw):
        X = generate(np.random.default_rng([n_rows, n_columns, draw]), (n_rows, n_columns))
        return best_k(X, seed=draw, **options)

    answers = Parallel(-1)(delayed(answer)(n, draw) for n in COLUMNS for draw in range(n_draws))
    return f"{answers.count(true_k)}/{len(answers)}"


def rates():
    for name, (true_k, generate) in KINDS.items():
        yield name, true_k, *(count_right(true_k, generate, *each) for each in SETTINGS.values())


def main(parts=("speed", "rates")):
    if "speed" in parts:
        print_table(["data", "shape", "plain loop", "gap search", "ratio"], speeds())
    if "rates" in parts:
        print_table(["data", "true k", *SETTINGS], rates())


if __name__ == "__main__":
    main(sys.argv[1:] or ("speed", "rates"))
