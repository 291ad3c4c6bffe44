"""How often the report's verdict is right, on clouds without clusters and on real ones.

    python examples/benchmarks/verdict.py [FOLDER] [--seed 1] [--large]

FOLDER holds one `<family>__<name>.npz` per real data set, with `X` and its classes `y`.
"""

import argparse
import warnings
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale
from timing import print_table

from skclusterval import ClusterCountSearch, TableEncoder, cluster_report

VERDICTS = ("none", "overlapping", "clear", "unknown")
# The rule was designed on these, and on other draws of the first four kinds of cloud.
DESIGN_SETS = {
    *("mnist", "mnist64", "phoneme", "zeisel", "cbmc", "20newsgroups", "banking77", "bbc", "m10"),
    *("r8", "iris", "wine", "spambase", "dry_bean", "ionosphere", "raisin"),
}


def one_hot_mixed(rng, n, d):
    shares = [rng.dirichlet(np.full(rng.integers(2, 6), 3)) for _ in range(max(d // 5, 1))]
    blocks = [rng.multinomial(1, each, n) for each in shares]
    return np.hstack([rng.normal(size=(n, d - len(blocks))), *blocks])


CLOUDS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "log-normal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "correlated and skewed": lambda rng, n, d: rng.gamma(2, size=(n, d)) @ rng.random((d, d)),
    "heavy-tailed": lambda rng, n, d: (
        rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    ),
    "counts": lambda rng, n, d: rng.poisson(rng.uniform(1, 5, d), (n, d)) * 1.0,
    "one-hot and Gaussian": one_hot_mixed,
    "the same, standardised": lambda rng, n, d: scale(one_hot_mixed(rng, n, d)),
}


def cut_clouds(draw, rng, sizes, widths):
    """The labels of the default search's winner, and of its candidates with k = 2, 4 and 8."""
    for n, d in product(sizes, widths):
        X = draw(rng, n, d)
        search = ClusterCountSearch(random_state=0).fit(X)
        yield X, search.labels_
        yield from ((X, search.candidate_labels_[k - 2]) for k in (2, 4, 8))


def blobs(apart, rng):
    """Equal blobs whose nearest centres are so many standard deviations apart."""
    for n, d, k in product((200, 1_000, 10_000), (2, 10, 50), (2, 4, 7)):
        centres = rng.normal(size=(k, d))
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)
        centres *= apart / distances[distances > 0].min()
        X = centres[np.arange(n) % k] + rng.normal(size=(n, d))
        yield X, ClusterCountSearch(k_values=[k], random_state=0).fit_predict(X)


def moons(noise, rng):
    for n, _ in product((100, 300, 1_000, 10_000), range(5)):
        yield datasets.make_moons(n, noise=noise, random_state=rng.integers(2**31))


def coin_flip(rng, n, d):
    """Real segments, of which one or all are cut again by a column of coin flips."""
    k, coin = rng.integers(2, 7), rng.random(n) < rng.uniform(0.3, 0.5)
    labels = np.arange(n) % k
    X = scale(np.c_[rng.normal(size=(n, d)) + 10 * labels[:, None], coin])
    return X, 2 * labels + coin * (labels < rng.choice([1, k]))


def band(rng, n, d):
    """One cloud, cut along a column that holds the band in which another lies."""
    X = rng.choice([rng.normal, rng.uniform, rng.exponential])(size=(n, d))
    bands = X[:, 0].argsort().argsort() * rng.integers(2, 6) // n
    return scale(np.c_[X, np.eye(5)[bands] if rng.random() < 0.5 else bands]), bands


def purchases(rng, n, d):
    """Recency, frequency and spend of one population."""
    orders = 1 + rng.poisson(rng.gamma(rng.uniform(0.3, 2), rng.uniform(1, 6), n))
    X = np.c_[1 + rng.exponential(200 / orders).round(), orders, orders * rng.lognormal(3, 0.5, n)]
    X = TableEncoder().fit_transform(X) if d > 2 else scale(np.log(X))
    return X, ClusterCountSearch(random_state=0).fit_predict(X)


def real_sets(folder, families, is_design):
    for path in sorted(folder.glob("*.npz")):
        family, name = path.stem.split("__")
        if family in families and (name in DESIGN_SETS) == is_design:
            with np.load(path) as data:
                yield data["X"].astype(np.float32), data["y"]


def tally(name, cases):
    # The verdict reads no more rows than these, and the other figures would only take time.
    counts = Counter(cluster_report(*case, sample_size=3_000).verdict for case in cases)
    return name, counts.total(), *(f"{counts[each] / counts.total():.0%}" for each in VERDICTS)


def rows(folder, rng, is_large):
    if is_large:
        for name, draw in CLOUDS.items():
            yield tally(name, cut_clouds(draw, rng, [1_000_000], [2, 10]))
        return
    for name, draw in CLOUDS.items():
        yield tally(name, cut_clouds(draw, rng, (100, 500, 2_000, 20_000), (2, 4, 12, 50)))
    for name, draw in {"coin flip": coin_flip, "band": band, "purchases": purchases}.items():
        shapes = product((200, 1_000, 5_000), (1, 2, 3, 8), range(3))
        yield tally(name, (draw(rng, n, d) for n, d, _ in shapes))
    for apart in (6, 4, 3):
        yield tally(f"blobs {apart} sd apart", blobs(apart, rng))
    for noise in (0.05, 0.1):
        yield tally(f"moons, noise {noise}", moons(noise, rng))
    for families, is_design in product([("signal", "text"), ("table",)], (False, True)):
        if folder:
            name = f"{' and '.join(families)} classes, {'design' if is_design else 'held out'}"
            yield tally(name, real_sets(folder, families, is_design))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--large", action="store_true", help="clouds of a million rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # searches on clouds warn of strays and of the largest k
    generator = np.random.default_rng(options.seed)
    print_table(["data", "cases", *VERDICTS], rows(options.folder, generator, options.large))
