"""How often cluster_drift raises an alarm, with and without a change in the data.

    python examples/benchmarks/drift.py [FOLDER]

Each trial splits a data set at random, fits a model on one part, and checks the other part against
it: as it is, and after each change. FOLDER holds .npz files with `X`, and the classes as `y`
or as the first row of `labels`. Without it, scikit-learn's small data sets are used.
"""

import sys
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import cluster_drift

SIZES = [50, 250, 1000]  # rows in each part


def load(folder):
    if folder:
        files = map(np.load, sorted(Path(folder).glob("*.npz")))
        return [(file["X"], file["y"] if "y" in file else file["labels"][0]) for file in files]
    loaders = datasets.load_digits, datasets.load_wine, datasets.load_breast_cancer
    return [loader(return_X_y=True) for loader in loaders]


def models(n_rows, n_columns, n_classes):
    k = min(n_classes, n_rows // 5)
    yield KMeans(k, random_state=0)
    yield make_pipeline(StandardScaler(), KMeans(n_rows // 10, random_state=0))
    reduce = PCA(min(n_columns, 20), random_state=0)
    yield make_pipeline(
        StandardScaler(), reduce, GaussianMixture(k, reg_covar=1e-3, random_state=0)
    )


def changes(X, y, spreads, rng):
    yield "none", X
    yield "every column moved by 0.01 sd", X + 0.01 * spreads
    tripled = X.copy()
    tripled[:, spreads.argmax()] *= 3
    yield "the widest column tripled", tripled
    yield "half of the classes gone", X[np.isin(y, rng.permutation(np.unique(y))[::2])]
    yield "each column shuffled on its own", rng.permuted(X, axis=0)
    wild = X.copy()
    wild[::50, 0] = 1e9
    yield "2% of a column set to 1e9", wild


def main(folder=None):
    rng, alarms = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    for (X, y), size in product(load(folder), SIZES):
        if len(X) < 2 * size:
            continue
        for model in models(size, X.shape[1], len(set(y))):
            then, now = np.split(rng.permutation(len(X))[: 2 * size], 2)
            reference = X[then].astype(float)
            model.fit(reference)
            for change, new in changes(X[now].astype(float), y[now], reference.std(axis=0), rng):
                alarms[change][size].append(cluster_drift(model, reference, new).drifted)
    print(f"{'change':34}", *(f"{size:>7,} rows" for size in SIZES))
    for change, by_size in alarms.items():
        print(f"{change:34}", *(f"{sum(each):>5} of {len(each):<3}" for each in by_size.values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    main(*sys.argv[1:])
